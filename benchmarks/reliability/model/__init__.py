"""The model-based test of delivery: the real service and collector in one thread, on a virtual clock."""
