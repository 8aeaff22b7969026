"""The `centre-net` model and its training loop."""
