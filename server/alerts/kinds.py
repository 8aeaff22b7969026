"""The kinds of alert. The values are stored, and are part of the HTTP API."""

from enum import Enum


class Kind(str, Enum):
    OFFLINE = "offline"
    BLIND = "blind"
    MOVED = "moved"
    NEVER_SEEN = "never_seen"
    MISSING_MESSAGES = "missing_messages"
    OVER_CAPACITY = "over_capacity"
    LONG_QUEUE = "long_queue"
    BROKER_OUTAGE = "broker_outage"
