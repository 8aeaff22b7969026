"""Proposes the scale, a line and masks from a short recording of people walking."""
