"""The frame pipeline, its factory and its scheduler."""
