"""What operations gather over whole frames: extents, histograms and thresholds."""
