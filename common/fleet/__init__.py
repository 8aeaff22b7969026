"""What the operator's commands, the server and a device's agent share for fleet management."""
