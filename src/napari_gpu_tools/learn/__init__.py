"""Models that learn from the user's own images, and the operations that apply them."""
