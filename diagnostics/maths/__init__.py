"""Arithmetic on arrays. It knows nothing of tables, files or runs."""
