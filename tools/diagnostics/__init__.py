"""`transom doctor` and `transom bench`: checks and measurements of this device."""
