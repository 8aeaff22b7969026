"""Inference back ends. Each imports its runtime lazily."""
