"""Hourly rollups, site calendars and retention."""
