"""Rows that stand in sequences: each has a document, and a position in it."""
