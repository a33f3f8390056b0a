"""Arrays on the device, and moving them to and from the host."""
