"""Sliding-window detectors: trained classifiers that decide whether a window is centred on a person."""
