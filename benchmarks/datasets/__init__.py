"""Labelled and simulated input for the benchmarks."""
