"""Moving, resampling, projecting and picking pixels."""
