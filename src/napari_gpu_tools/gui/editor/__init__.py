"""The form for one operation."""
