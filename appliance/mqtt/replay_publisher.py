"""Publishes the events of a replay or the demo in the service's format, without using its state."""

import math
import time

import msgspec

from transom.appliance.analytics.counts_only import select_sendable_events
from transom.appliance.mqtt.connection import CONNACK_TIMEOUT_S, Connection
from transom.appliance.mqtt.payloads import build_state
from transom.appliance.mqtt.uplink import BrokerTarget, MqttUplink
from transom.appliance.settings.schema import Settings
from transom.appliance.storage.epoch_state import ClockState, DeviceIdentity, DeviceName
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import TEMPORARY_FILE
from transom.common.config.section import ConfigValidationError
from transom.common.errors import TransomError
from transom.common.mqtt.client import MqttError
from transom.common.mqtt.settings import MqttSettings, parse_broker_url
from transom.common.protocol.events import TIME_DECIMALS, Event
from transom.common.protocol.messages import REPLAY_EPOCH_PREFIX, ClockReading, format_topic
from transom.hal.identity import generate_random_id

ACK_TIMEOUT_S = 2 * CONNACK_TIMEOUT_S
POLL_INTERVAL_S = 0.005


class ReplayPublisher:
    """A context manager that publishes every event passed to `emit`.

    The messages have their own epoch, and times as if the recording started now. On exit the totals are
    published on `state`, not retained.

    Raises:
        TransomError: On entry, the broker is unreachable or a device uses the configured name. On exit,
            the broker has not acknowledged every message.
    """

    def __init__(self, settings: Settings, url: str) -> None:
        self._settings = settings
        self._target = BrokerTarget(_select_mqtt_settings(settings.mqtt, url))
        self._clock_state = ClockState(generate_random_id(), round(time.time(), TIME_DECIMALS), synced=True)
        self._latest_t = 0.0
        identity = DeviceIdentity(settings.device.site, settings.device.id, generate_random_id())
        self._outbox = Outbox(TEMPORARY_FILE, identity, epoch_prefix=REPLAY_EPOCH_PREFIX)
        self._uplink = MqttUplink(self._outbox, {"state": self._encode_state}, is_publish_only=True)

    def __enter__(self) -> "ReplayPublisher":
        try:
            _check_name_unused(self._target.settings, self._outbox.current_epoch.identity.name)
            self._connect()
        except BaseException:
            self._close()
            raise
        self.emit(ClockReading(0.0, self._clock_state.offset_s))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is not KeyboardInterrupt and not self._flush() and error_type is None:
                cause = next(iter(self._uplink.problems.values()), "the broker does not respond")
                raise TransomError(f"not all messages were published: {cause}")
        finally:
            self._close()

    def emit(self, event: Event) -> None:
        self._latest_t = max(self._latest_t, event.t)
        for sendable_event in select_sendable_events([event], self._settings.privacy):
            self._outbox.append([(sendable_event, self._clock_state)])
            self._uplink.wake()

    def _connect(self) -> None:
        self._uplink.set_target(self._target)
        while not self._uplink.is_connected:
            problems = self._uplink.problems
            if problems:
                raise MqttError(*problems.popitem())
            time.sleep(POLL_INTERVAL_S)

    def _flush(self) -> bool:
        """Return whether all messages are acknowledged, waiting through an outage of `ACK_TIMEOUT_S`."""
        start_time_s = time.monotonic()
        while not self._uplink.flush(math.inf, ACK_TIMEOUT_S):
            time_since_ack_s = time.monotonic() - max(start_time_s, self._uplink.last_ack_time_s)
            if "topic_refused" in self._uplink.problems or time_since_ack_s > ACK_TIMEOUT_S:
                return False
            time.sleep(POLL_INTERVAL_S)
        return "message_too_large" not in self._uplink.problems

    def _encode_state(self) -> bytes:
        state = build_state(self._outbox, self._clock_state, self._latest_t, self._settings)
        return msgspec.json.encode(state)

    def _close(self) -> None:
        self._uplink.close()
        self._outbox.close()


def _check_name_unused(settings: MqttSettings, name: DeviceName) -> None:
    """Raise `TransomError` if the broker retains `health` or `status`, which only a service publishes."""
    connection = Connection(settings, f"transom-replay-{generate_random_id()}", will=None)
    try:
        # Retained messages follow the SUBACK, so a second round trip is needed to receive them.
        for _ in range(2):
            connection.subscribe(format_topic(name.site, name.device, "health"))
            connection.subscribe(format_topic(name.site, name.device, "status"))
            connection.wait_until_subscribed()
    finally:
        connection.close(send_disconnect=True)
    if connection.received_messages:
        raise TransomError(
            f"a device publishes as {name} on this broker, and the replay would add to its counts; "
            "set another device.id in the replay's settings"
        )


def _select_mqtt_settings(configured: MqttSettings | None, url: str) -> MqttSettings:
    """Return the settings for `url`. The configured credentials are sent only to the configured broker."""
    try:
        address = parse_broker_url(url)
    except ConfigValidationError as error:
        raise TransomError(f"the URL to publish to: {error}") from None
    return configured if configured and configured.address == address else MqttSettings(url)
