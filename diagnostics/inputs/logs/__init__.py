"""From a training log to its curves: a table, its runs, the roles of its names, one axis."""
