"""MQTT settings and client construction."""
