"""Presents the collector's data as one HTML page or as CSV."""
