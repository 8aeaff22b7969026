"""Zones, occupancy, groups, speed, heat maps, line rules, interval counts and alerts."""
