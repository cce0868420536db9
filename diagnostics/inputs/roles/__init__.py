"""Which column holds what. It gives a Plan, and reads no file."""
