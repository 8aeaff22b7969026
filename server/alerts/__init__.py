"""Alerts, health history and the delivery of notifications."""
