"""The outbox: durable storage of numbered messages until they are delivered, and for resending."""
