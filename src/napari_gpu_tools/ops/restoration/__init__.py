"""Denoising, deconvolution and point spread functions."""
