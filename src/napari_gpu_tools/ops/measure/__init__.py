"""Histograms, distances and tables of objects."""
