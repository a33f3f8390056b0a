"""The operations, one module for each family. The top-level package exports their functions."""
