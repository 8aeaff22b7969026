"""Live cameras and recordings."""
