"""Cutting work into tiles: runs of frames, or boxes of one frame."""
