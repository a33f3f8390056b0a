"""Calibrated image files."""

from .formats import read, read_optics, series, write

__all__ = ["read", "read_optics", "series", "write"]
