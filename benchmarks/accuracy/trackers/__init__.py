"""Benchmarks of the trackers on public data. They produce the tables of docs/trackers.md."""
