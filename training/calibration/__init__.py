"""Fits the detectors' calibration and the track score on simulated clips."""
