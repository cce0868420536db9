"""Sections as terminal text and HTML, and tables as files."""
