"""The `mqtt` section of the settings: the broker's address and the credentials."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta

from transom.common.config.section import ConfigValidationError, Section

DEFAULT_PORTS = {"mqtts": 8883, "mqtt": 1883}
URL_FORMAT_HINT = "write mqtts://HOST:PORT, or mqtt://HOST:PORT without TLS"


class BrokerAddress(NamedTuple):
    host: str
    port: int
    is_tls: bool

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_broker_url(url: str) -> BrokerAddress:
    """Return the address in `url`.

    Raises:
        ConfigValidationError: `url` is invalid. The message omits `url`, which may contain a password.
    """
    if "@" in url:
        raise ConfigValidationError(
            "a URL is shown in logs; set the credentials with `username` and `password_file`", "url"
        )
    try:
        parts = urlsplit(url.strip())
        port = parts.port
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise ConfigValidationError(f"its host or port is not valid; {URL_FORMAT_HINT}", "url") from None
    if parts.scheme not in DEFAULT_PORTS or not host or " " in host or port == 0:
        raise ConfigValidationError(f"is not a broker's address; {URL_FORMAT_HINT}", "url")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ConfigValidationError(f"nothing may follow the port; {URL_FORMAT_HINT}", "url")
    return BrokerAddress(host, port or DEFAULT_PORTS[parts.scheme], parts.scheme == "mqtts")


class MqttSettings(Section, frozen=True):
    url: Annotated[str, Meta(description="`mqtts://HOST:PORT`, or `mqtt://HOST:PORT` without TLS.")]
    username: Annotated[str | None, Meta(description="The username at the broker.")] = None
    password_file: Annotated[Path | None, Meta(description="A file that contains the password.")] = None
    password_credential: Annotated[
        str | None, Meta(description="Instead of `password_file`: the name of a systemd credential.")
    ] = None
    ca_file: Annotated[
        Path | None, Meta(description="The CA certificate, if the broker's certificate is privately signed.")
    ] = None
    cert_file: Annotated[Path | None, Meta(description="The client certificate, in PEM format.")] = None
    key_file: Annotated[Path | None, Meta(description="Its private key, unless `cert_file` contains it.")] = (
        None
    )
    protocol: Annotated[
        Literal["5", "3.1.1"],
        Meta(description="The MQTT version. With 3.1.1 the broker does not report a rejected topic."),
    ] = "5"
    client_id: Annotated[
        Annotated[str, Meta(min_length=1, max_length=128)] | None,
        Meta(description="The service's client ID, if the broker requires one. It must be unique there."),
    ] = None
    max_messages_per_s: Annotated[
        Annotated[float, Meta(ge=10, le=100_000)] | None,
        Meta(description="The highest publish rate, for a broker that throttles clients. Default: no limit."),
    ] = None

    def __post_init__(self) -> None:
        if not self.address.is_tls and (self.ca_file or self.cert_file):
            raise ConfigValidationError("certificates require TLS; use an mqtts:// URL", "url")
        if self.password_file and self.password_credential:
            raise ConfigValidationError(
                "`password_file` is also set; remove one of them", "password_credential"
            )
        if (self.password_file or self.password_credential) and not self.username:
            raise ConfigValidationError("is missing; a password requires a username", "username")
        if self.key_file and not self.cert_file:
            raise ConfigValidationError("is missing; `key_file` requires a certificate", "cert_file")

    @property
    def address(self) -> BrokerAddress:
        return parse_broker_url(self.url)
