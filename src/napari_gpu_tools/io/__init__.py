"""Calibrated image files."""

from .formats import read, write

__all__ = ["read", "write"]
