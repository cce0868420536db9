"""Speed, memory and error rates. Run `python -m benchmarks --help`."""
