"""Device memory: the pool of buffers, and the dtypes that they hold."""
