"""The HTTP API of `transom serve`."""
