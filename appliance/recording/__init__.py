"""Validation recordings: scheduled by the service, and written by a separate process."""
