"""Image features and descriptors, shared by the detectors and the visual trackers."""
