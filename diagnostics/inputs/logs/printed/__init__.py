"""From the lines that a training script printed to a log's table."""
