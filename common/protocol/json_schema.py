"""The JSON Schema of the messages, derived from their types. Run the module to print it."""

import json
from typing import Any

import msgspec

from transom.common.protocol import messages
from transom.common.protocol.event_types import EVENT_TYPES

UNSTORED_PAYLOAD_TYPES = {"state": messages.State, "health": messages.Health, "command": messages.Resend}


def build_message_schema() -> dict[str, Any]:
    """Return the schema. The payload of each channel is in `$defs`, under the channel's name."""
    payload_types = [messages.Envelope, *UNSTORED_PAYLOAD_TYPES.values(), *EVENT_TYPES.values()]
    _, type_schemas = msgspec.json.schema_components(payload_types)
    channel_schemas: dict[str, Any] = {}
    for name, payload_type in UNSTORED_PAYLOAD_TYPES.items():
        channel_schemas[name] = _create_reference(payload_type.__name__)
    for channel in messages.STORED_CHANNELS:
        alternatives = [
            _create_reference(event_class.__name__)
            for event_type, event_class in EVENT_TYPES.items()
            if messages.get_channel(event_type) == channel
        ]
        channel_schemas[channel] = _create_reference("Envelope") | {"oneOf": alternatives}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Transom's MQTT messages, format {messages.PROTOCOL_VERSION}",
        "anyOf": [_create_reference(channel) for channel in channel_schemas],
        "$defs": channel_schemas | type_schemas,
    }


def _create_reference(name: str) -> dict[str, str]:
    return {"$ref": f"#/$defs/{name}"}


if __name__ == "__main__":
    print(json.dumps(build_message_schema(), indent=1))
