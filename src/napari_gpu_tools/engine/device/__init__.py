"""Finding OpenCL devices, opening one, and pacing the work on its queue."""
