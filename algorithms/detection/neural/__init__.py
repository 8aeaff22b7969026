"""The `centre-net` detector."""
