"""Trains the second stage of `centre-net`."""
