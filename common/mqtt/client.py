"""Construction of a paho client from the settings, and classification of connection errors."""

import os
import socket
import ssl
import time
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from transom.common.errors import TransomError
from transom.common.files import read_password_file
from transom.common.mqtt.settings import BrokerAddress, MqttSettings
from transom.common.units import MIB

PROTOCOL_VERSIONS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
X509_V_ERR_CERT_NOT_YET_VALID = 9
X509_V_ERR_CERT_HAS_EXPIRED = 10
DEFAULT_MAX_INBOUND_BYTES = MIB
MAX_READ_BYTES = 64 * 1024


class MqttError(TransomError):
    """Messages cannot be delivered. `alert_name` names the alert, and the message gives the fix."""

    def __init__(self, alert_name: str, message: str) -> None:
        super().__init__(message)
        self.alert_name = alert_name


class _BoundedClient(Client):
    """A client that discards the middle of a packet longer than `max_inbound_bytes` while reading it.

    paho buffers a packet of up to 256 MiB and has no option to limit that. An MQTT 3.1.1 client cannot
    tell the broker a limit, and to disconnect would never get past a retained or queued message.
    """

    max_inbound_bytes = DEFAULT_MAX_INBOUND_BYTES

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][self.max_inbound_bytes :]
        return super()._sock_recv(min(bufsize, MAX_READ_BYTES))


def create_client(
    settings: MqttSettings, client_id: str, *, max_inbound_bytes: int = DEFAULT_MAX_INBOUND_BYTES
) -> Client:
    """Return a client that is ready to connect to `settings.address`.

    Args:
        settings: The password and certificate files are read on every call.
        client_id: The MQTT client identifier.
        max_inbound_bytes: A longer packet is truncated to between this length and `MAX_READ_BYTES` more.
            The caller must reject payloads of nearly this length. With MQTT 5 it must also connect
            with this `MaximumPacketSize`, because truncated properties cannot be parsed.

    Raises:
        MqttError: The password or a certificate cannot be read.
    """
    protocol = PROTOCOL_VERSIONS[settings.protocol]
    client = _BoundedClient(CallbackAPIVersion.VERSION2, client_id, protocol=protocol)
    client.max_inbound_bytes = max_inbound_bytes
    configure_credentials(client, settings)
    return client


def configure_credentials(client: Client, settings: MqttSettings) -> None:
    """Set the login and TLS options. Raises `MqttError` if the password or a certificate cannot be read."""
    if settings.username:
        client.username_pw_set(settings.username, _read_password(settings))
    if settings.address.is_tls:
        client.tls_set_context(_create_tls_context(settings))


def _read_password(settings: MqttSettings) -> str | None:
    path = settings.password_file
    if settings.password_credential:
        if "CREDENTIALS_DIRECTORY" not in os.environ:
            fix = f"add LoadCredential={settings.password_credential}:FILE to the unit"
            raise MqttError("login_unreadable", f"systemd passed no credentials; {fix}")
        path = Path(os.environ["CREDENTIALS_DIRECTORY"], settings.password_credential)
    if path is None:
        return None
    try:
        return read_password_file(path)
    except OSError as error:
        raise MqttError("login_unreadable", f"cannot read the password in {path}: {error.strerror}") from None


def _create_tls_context(settings: MqttSettings) -> ssl.SSLContext:
    current_file = f"mqtt.ca_file {settings.ca_file}"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.ca_file:
            # Python 3.13 sets this flag, which rejects a CA made as Mosquitto's manual describes.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            current_file = f"mqtt.cert_file {settings.cert_file} with its key"
            # Without `password`, OpenSSL prompts for the passphrase of an encrypted key.
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    except OSError as error:
        cause = "use PEM files with no passphrase" if isinstance(error, ssl.SSLError) else error.strerror
        raise MqttError("login_unreadable", f"cannot read {current_file}: {cause}") from None
    return context


def classify_connect_error(error: OSError, address: BrokerAddress) -> MqttError:
    """Return the `MqttError` for an exception raised by `Client.connect`."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return _classify_certificate_error(error, address)
    if address.is_tls and isinstance(error, ssl.SSLError | ConnectionResetError):
        fix = "check that this is its TLS port, and whether it requires a client certificate"
        return MqttError("tls_failed", f"TLS with {address} failed; {fix}")
    cause = "its name does not resolve" if isinstance(error, socket.gaierror) else error.strerror or error
    return MqttError("broker_unreachable", f"cannot reach the broker at {address}: {cause}")


def _classify_certificate_error(error: ssl.SSLCertVerificationError, address: BrokerAddress) -> MqttError:
    if error.verify_code in (X509_V_ERR_CERT_NOT_YET_VALID, X509_V_ERR_CERT_HAS_EXPIRED):
        local_time = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime())
        return MqttError(
            "clock_or_certificate_date",
            f"{address}: {error.verify_message} at the system time {local_time}; "
            "set the clock or, if it is correct, renew the broker's certificate",
        )
    return MqttError(
        "certificate_untrusted",
        f"the certificate of {address} is not trusted ({error.verify_message}); "
        "set `ca_file` to its certificate authority, and use the host name in the certificate",
    )


def classify_connack_failure(reason: ReasonCode, address: BrokerAddress) -> MqttError:
    """Return the `MqttError` for the reason code of a connection that the broker rejected."""
    message = f"the broker at {address} refused the connection ({reason})"
    if str(reason) in ("Not authorized", "Bad user name or password"):
        return MqttError("login_refused", f"{message}; check the username and password")
    if str(reason) == "Unsupported protocol version":
        return MqttError("broker_refused", f"{message}; try `protocol: 3.1.1`")
    return MqttError("broker_refused", message)


def create_no_response_error(address: BrokerAddress) -> MqttError:
    """Return the `MqttError` for a connection that closed or timed out before the CONNACK."""
    if address.is_tls:
        fix = "check whether it requires a client certificate"
    else:
        fix = "if that is its TLS port, use mqtts://"
    return MqttError("broker_unreachable", f"{address} did not answer as an MQTT broker; {fix}")
