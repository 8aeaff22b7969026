"""The central server. It imports nothing of the device."""
