"""Open pipelines that the benchmarks compare with."""
