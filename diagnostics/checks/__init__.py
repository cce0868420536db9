"""The checks. Each turns a run into numbers and findings, and draws nothing."""
