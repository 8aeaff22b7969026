"""Trains `centre-net` on rendered scenes. See docs/centre-net.md."""
