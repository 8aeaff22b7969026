"""The pages of `transom serve`. They hold no data: their scripts read the HTTP API."""
