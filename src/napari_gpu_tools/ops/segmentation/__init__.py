"""From intensities to masks and labels."""
