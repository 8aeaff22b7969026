"""The address of an RTSP camera. Only host and port are printed, because the path can hold a password."""

from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

DEFAULT_RTSP_PORT = 554
EXAMPLE_RTSP_URL = "rtsp://HOST:554/PATH"


@dataclass(frozen=True)
class RtspAddress:
    host: str
    port: int
    path: str = field(repr=False)
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, url: str) -> "RtspAddress":
        """Parse `url`.

        Raises:
            ValueError: `url` is invalid. The message contains no part of it.
        """
        scheme, _, remainder = url.partition("://")
        if scheme.lower() != "rtsp":
            raise ValueError(f"must start with rtsp://, as in {EXAMPLE_RTSP_URL}")
        # `urlsplit` cannot split the credentials, because pasted passwords have unescaped `@`, `#` and `?`.
        credentials, _, location = remainder.rpartition("@")
        if "/" in credentials:
            raise ValueError(
                "has a `/` before an `@`, so it reads in two ways; move the credentials to `username` and "
                "`password_file`, or write an `@` in the path as %40"
            )
        username, _, password = credentials.partition(":")
        try:
            parts = urlsplit(f"//{location}", allow_fragments=False)
            host = parts.hostname
            port = parts.port
            if not host or port == 0 or " " in host or not location.isprintable():
                raise ValueError
            host.encode("idna")
        except ValueError:
            raise ValueError(f"has no valid host and port; write it as {EXAMPLE_RTSP_URL}") from None
        path = location.removeprefix(parts.netloc).replace(" ", "%20")
        return cls(host, port or DEFAULT_RTSP_PORT, path, unquote(username), unquote(password))

    def __str__(self) -> str:
        is_ipv6 = ":" in self.host
        return f"[{self.host}]:{self.port}" if is_ipv6 else f"{self.host}:{self.port}"

    def build_secret_url(self) -> str:
        """Return the full URL, with credentials. Never log it."""
        credentials = ""
        if self.username:
            credentials = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}@"
        return f"rtsp://{credentials}{self}{self.path}"
