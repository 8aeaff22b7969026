"""Decoding of YAML files into typed settings, with line numbers in errors."""
