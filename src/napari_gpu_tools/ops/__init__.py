"""The operations, by topic. Each has a file of its own name; helpers begin with an underscore."""
