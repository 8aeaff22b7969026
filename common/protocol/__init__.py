"""The MQTT contract: events, messages and topics."""
