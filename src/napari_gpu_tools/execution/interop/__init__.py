"""Arrays of dask and xarray."""
