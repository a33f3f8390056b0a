"""Graphs of steps: live evaluation, saving and script export. Nothing here uses Qt."""
