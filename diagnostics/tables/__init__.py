"""Arrow tables: their cells, column names, ids and rows. Inputs and checks share these."""
