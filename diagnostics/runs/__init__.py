"""A run: labels beside scores, with their meaning settled."""
