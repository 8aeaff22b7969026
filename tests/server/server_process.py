"""Runs `transom serve` as a process."""

import re
import signal
import subprocess
import tempfile
from pathlib import Path

import httpx2

from tests.server.api.helpers import ServerAccess
from tests.support.commands import TRANSOM
from transom.benchmarks.waiting import wait_until

TIMEOUT_S = 60


class ServerProcess(ServerAccess):
    """A context manager that waits for the server on entry, and expects exit status 0 on exit.

    `arguments` must contain `--db`. The server listens on a free port unless they contain `--listen`.
    """

    def __init__(self, directory, *arguments):
        arguments = [str(argument) for argument in arguments]
        self.target = arguments[arguments.index("--db") + 1]
        self._command = [*TRANSOM, "serve", "--listen", "127.0.0.1:0", *arguments]
        self._directory = Path(tempfile.mkdtemp(prefix="server-", dir=directory))
        self._clients = []

    @property
    def log(self):
        return (self._directory / "stderr").read_text()

    @property
    def setup_url(self):
        return (self._directory / "stdout").read_text().strip()

    def __enter__(self):
        with (
            (self._directory / "stdout").open("w") as stdout,
            (self._directory / "stderr").open("w") as stderr,
        ):
            self.process = subprocess.Popen(self._command, stdout=stdout, stderr=stderr)
        try:
            self.url = re.search(r"serving on (\S+)", self.wait_for_log("serving on"))[1]
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(TIMEOUT_S) == 0, self.log

    def wait_for_log(self, text):
        """Return the log once it contains `text`. The collector logs "collecting from" when ready."""
        wait_until(lambda: text in self.log or self.process.poll() is not None, TIMEOUT_S)
        assert self.process.poll() is None, self.log
        return self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def create_anonymous_client(self, **options):
        self._clients.append(httpx2.Client(base_url=self.url, timeout=TIMEOUT_S, trust_env=False, **options))
        return self._clients[-1]
