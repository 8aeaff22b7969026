"""Serves the application with uvicorn."""

import logging
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from transom.common.errors import SettingsError, TransomError
from transom.server.api.live_feed import LiveFeed

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 2000
SHUTDOWN_TIMEOUT_S = 10


class HttpService:
    """Listens as soon as it is constructed, and answers while `run` runs.

    Args:
        port: 0 selects a free port.
        cert_file: A PEM certificate chain, which enables TLS.
        key_file: The private key, unless `cert_file` contains it.

    Raises:
        TransomError: The address is unavailable, or the certificate is invalid.
    """

    def __init__(
        self, app: FastAPI, host: str, port: int, cert_file: Path | None, key_file: Path | None
    ) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_S,
            ssl_certfile=cert_file,
            ssl_keyfile=key_file,
        )
        try:
            config.load()
        except OSError as error:
            raise SettingsError(f"--tls-cert {cert_file}, --tls-key {key_file}: {error.strerror}") from None
        self._live_feed: LiveFeed = app.state.live_feed
        self._server = uvicorn.Server(config)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        url_host = f"[{host}]" if family == socket.AF_INET6 else host
        try:
            self._listener = socket.create_server((host, port), family=family, backlog=config.backlog)
        except OSError as error:
            raise TransomError(f"--listen {url_host}:{port}: {error.strerror}") from None
        # Accepted sockets inherit this. asyncio sets it only on sockets that it has created itself.
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"{'https' if cert_file else 'http'}://{url_host}:{self._listener.getsockname()[1]}"

    def run(self) -> None:
        log.info("serving on %s", self.url)
        self._server.run([self._listener])

    def stop(self) -> None:
        self._live_feed.close()
        self._server.should_exit = True
