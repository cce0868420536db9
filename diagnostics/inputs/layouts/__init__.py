"""Steps from a table to a table that roles can be found in. They know no file format."""
