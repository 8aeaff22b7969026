"""Receives the devices' messages and stores each of them exactly once."""
