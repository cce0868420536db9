"""Scores from a saved or a stock model, for a table of features."""
