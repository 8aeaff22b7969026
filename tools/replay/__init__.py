"""Runs a recording through the frame pipeline, and writes events, statistics, tracks and video."""
