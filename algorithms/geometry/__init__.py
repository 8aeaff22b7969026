"""Geometry of the image, the lens and the floor."""
