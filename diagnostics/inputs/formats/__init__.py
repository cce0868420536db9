"""Each file format as a source of tables. It knows no roles."""
