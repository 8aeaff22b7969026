"""Rendering, augmentation and batching of training samples."""
