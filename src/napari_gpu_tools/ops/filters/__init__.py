"""Smoothing, convolution and arithmetic."""
