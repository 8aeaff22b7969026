"""Delivery of the outbox and the retained reports to the MQTT broker."""
