"""Checks of the connection to the MQTT broker: TLS first, then the login."""

import ssl
import time
from collections.abc import Iterator
from typing import Any

from transom.appliance.mqtt.connection import Connection
from transom.common.mqtt.client import MqttError, classify_connect_error, create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import DAY_S
from transom.hal.identity import generate_random_id
from transom.tools.diagnostics.result import CheckResult

MIN_CERTIFICATE_VALIDITY_DAYS = 14
TLS_ALERT_NAMES = ("certificate_untrusted", "clock_or_certificate_date", "tls_failed")
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")


def check_broker(settings: MqttSettings | None) -> Iterator[CheckResult]:
    """Connect as the service would, without publishing anything."""
    if settings is None:
        yield CheckResult(
            "warn", "broker", "none is set, so counts stay on this device; add `mqtt: {url: ...}`"
        )
        return
    address = settings.address
    # With the service's client ID, the broker would disconnect the service.
    client_id = f"transom-doctor-{generate_random_id()}"
    try:
        if address.is_tls:
            yield _check_certificate(settings, client_id)
        elif address.host not in LOOPBACK_HOSTS:
            yield CheckResult(
                "warn", "TLS", "is off, so counts and the password are sent in clear text; use mqtts://"
            )
        Connection(settings, client_id, will=None).close(send_disconnect=True)
    except MqttError as error:
        if settings.client_id and error.alert_name in ("login_refused", "broker_refused"):
            detail = "it may accept only `mqtt.client_id`, which this check cannot use beside the service"
            yield CheckResult("warn", "broker", f"{error}; {detail}")
            return
        yield CheckResult("FAIL", "TLS" if error.alert_name in TLS_ALERT_NAMES else "broker", str(error))
    else:
        yield CheckResult("ok", "broker", f"{address} accepts {settings.username or 'this device'}")


def _check_certificate(settings: MqttSettings, client_id: str) -> CheckResult:
    client = create_client(settings, client_id)
    try:
        client.connect(settings.address.host, settings.address.port)
    except OSError as error:
        raise classify_connect_error(error, settings.address) from None
    tls_socket: Any = client.socket()
    if tls_socket is None:
        # The broker closed the connection after the handshake. The login check reports why.
        return CheckResult("ok", "TLS", "the broker's certificate is trusted")
    with tls_socket:
        expiry_time_s = ssl.cert_time_to_seconds(tls_socket.getpeercert()["notAfter"])
    remaining_days = int(expiry_time_s - time.time()) // DAY_S
    if remaining_days < MIN_CERTIFICATE_VALIDITY_DAYS:
        return CheckResult(
            "warn", "TLS", f"the broker's certificate expires within {remaining_days + 1} days; renew it"
        )
    return CheckResult("ok", "TLS", f"the broker's certificate is trusted, for {remaining_days} more days")
