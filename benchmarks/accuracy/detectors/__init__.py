"""Benchmarks of every detector on public data sets, real footage and simulated doorways."""
