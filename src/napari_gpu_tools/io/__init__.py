"""Calibrated image files."""

from .formats import read, series, write

__all__ = ["read", "series", "write"]
