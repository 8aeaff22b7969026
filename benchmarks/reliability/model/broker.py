"""An in-memory MQTT broker with the behaviour of Mosquitto that delivery depends on."""

from collections import deque
from functools import cache
from typing import NamedTuple

from paho.mqtt.client import topic_matches_sub

from transom.common.mqtt.client import MqttError

MAX_QUEUED_MESSAGES = 20
"""For a disconnected session; further messages are discarded. Mosquitto's default is 1,000."""

_is_topic_match = cache(topic_matches_sub)


class BrokerMessage(NamedTuple):
    topic: str
    payload: bytes
    is_retained: bool = False


class Session:
    def __init__(self) -> None:
        self.topic_filters: set[str] = set()
        self.unacknowledged_messages: deque[BrokerMessage] = deque()
        self.connection: BrokerConnection | None = None


class BrokerConnection:
    """One client's connection. After it has closed, its methods raise `MqttError`."""

    def __init__(
        self, broker: "Broker", session: Session, will: BrokerMessage | None, is_persistent: bool
    ) -> None:
        self.session = session
        self._broker = broker
        self._will = will
        self._is_persistent = is_persistent

    @property
    def is_open(self) -> bool:
        return self.session.connection is self

    def require_open(self) -> None:
        if not self.is_open:
            raise MqttError("broker_unreachable", "the connection to the broker was lost")

    def subscribe(self, topic_filter: str) -> None:
        self.require_open()
        self.session.topic_filters.add(topic_filter)
        for message in self._broker.retained_messages.values():
            if _is_topic_match(topic_filter, message.topic):
                self.session.unacknowledged_messages.append(message)

    def publish(self, message: BrokerMessage) -> None:
        self.require_open()
        self._broker.route_message(message)

    def close(self, *, send_will: bool) -> None:
        if not self.is_open:
            return
        self.session.connection = None
        if not self._is_persistent:
            self.session.topic_filters.clear()
            self.session.unacknowledged_messages.clear()
        if send_will and self._will:
            self._broker.route_message(self._will)


class Broker:
    """Keeps nothing across a restart, like Mosquitto without `persistence`."""

    def __init__(self) -> None:
        self.is_running = True
        self.retained_messages: dict[str, BrokerMessage] = {}
        self._sessions: dict[str, Session] = {}

    def connect(self, client_id: str, will: BrokerMessage | None, *, is_persistent: bool) -> BrokerConnection:
        """Open a connection, and close any other with the same `client_id`."""
        if not self.is_running:
            raise MqttError("broker_unreachable", "the broker refused the connection")
        session = self._sessions.setdefault(client_id, Session())
        if session.connection:
            session.connection.close(send_will=True)
        session.connection = BrokerConnection(self, session, will, is_persistent)
        return session.connection

    def route_message(self, message: BrokerMessage) -> None:
        if "+" in message.topic or "#" in message.topic:
            raise ValueError(f"a published topic cannot contain a wildcard, got {message.topic!r}")
        if message.is_retained:
            self.retained_messages[message.topic] = message
        for session in self._sessions.values():
            has_capacity = session.connection or len(session.unacknowledged_messages) < MAX_QUEUED_MESSAGES
            if has_capacity and any(
                _is_topic_match(pattern, message.topic) for pattern in session.topic_filters
            ):
                session.unacknowledged_messages.append(message._replace(is_retained=False))

    def stop(self) -> None:
        """Close all connections, and lose the sessions, the queued messages and the retained messages."""
        self.is_running = False
        for session in self._sessions.values():
            session.connection = None
        self._sessions.clear()
        self.retained_messages.clear()
