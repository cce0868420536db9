"""What each check's result shows."""
