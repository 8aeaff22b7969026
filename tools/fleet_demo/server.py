"""Runs `transom serve` as a child process, and sets it up through its HTTP API."""

import json
import secrets
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from transom.common.errors import TransomError
from transom.tools.local_broker import LOOPBACK

USERNAME = "demo"
PASSWORD_BYTES = 8
REQUEST_TIMEOUT_S = 120


class DemoServer:
    """A server without users. The constructor creates the admin `USERNAME`, with a random password."""

    def __init__(self, process: subprocess.Popen[str], log_path: Path) -> None:
        self._process = process
        self._log_path = log_path
        assert process.stdout is not None
        setup_url = urlsplit(process.stdout.readline().strip())
        if not setup_url.fragment:
            raise self._create_exit_error()
        self.url = f"{setup_url.scheme}://{setup_url.netloc}"
        self.password = secrets.token_hex(PASSWORD_BYTES)
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())
        credentials = {"token": setup_url.fragment, "username": USERNAME, "password": self.password}
        session = self._post_json("setup", credentials)
        self._opener.addheaders.append(("X-CSRF-Token", session["csrf_token"]))

    def check_running(self) -> None:
        """Raise `TransomError` with the server's log if it has exited."""
        if self._process.poll() is not None:
            raise self._create_exit_error()

    def create_sign_url(self, site: str) -> str:
        token = self._post_json("tokens", {"name": "Entrance sign", "role": "sign", "sites": [site]})
        return f"{self.url}/sign#{token['token']}"

    def import_file(self, kind: str, content: bytes) -> None:
        query = urlencode({"kind": kind, "file_name": f"{kind}.csv", "preview": "false"})
        self._post_bytes(f"imports?{query}", content, "text/csv")

    def _post_json(self, path: str, fields: Mapping[str, object]) -> Any:
        return self._post_bytes(path, json.dumps(fields).encode(), "application/json")

    def _post_bytes(self, path: str, body: bytes, content_type: str) -> Any:
        request = Request(f"{self.url}/api/v1/{path}", body, {"Content-Type": content_type})
        with self._opener.open(request, timeout=REQUEST_TIMEOUT_S) as response:
            return json.load(response)

    def _create_exit_error(self) -> TransomError:
        exit_status = self._process.wait()
        return TransomError(f"transom serve exited with status {exit_status}:\n{self._log_path.read_text()}")


@contextmanager
def run_server(arguments: Sequence[object], log_path: Path) -> Iterator[DemoServer]:
    """Yield a server on a free port of loopback. `arguments` are further flags of `transom serve`."""
    command = [sys.executable, "-m", "transom", "serve", "--listen", f"{LOOPBACK}:0", *map(str, arguments)]
    with (
        log_path.open("w") as log_file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log_file, text=True) as process,
    ):
        try:
            yield DemoServer(process, log_path)
        finally:
            process.terminate()
