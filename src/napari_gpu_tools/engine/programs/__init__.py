"""Reading, building and launching kernels."""
