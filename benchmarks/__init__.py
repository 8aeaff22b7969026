"""Benchmarks, which run from a checkout with `python -m`."""
