"""From files, tables and saved models to a run."""
