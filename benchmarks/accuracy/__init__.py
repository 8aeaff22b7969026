"""Accuracy benchmarks. Each runs with `python -m`."""
