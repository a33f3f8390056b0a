"""Distances, and tables of objects and spots."""
