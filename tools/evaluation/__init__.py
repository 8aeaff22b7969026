"""Evaluates a replay against ground truth, against other settings, or track by track."""
