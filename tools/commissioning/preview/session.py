"""Runs one preview, from opening its port until it ends."""

import errno
import getpass
import logging
import os
import socket
import time
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from transom.appliance.control.client import ServiceClient
from transom.appliance.control.trial import TrialLimits
from transom.appliance.settings.load import load_settings
from transom.common.errors import TransomError
from transom.common.units import MINUTE_S
from transom.tools.commissioning.preview.editor import Editor
from transom.tools.commissioning.preview.page_list import create_pages
from transom.tools.commissioning.preview.server import LISTEN_HOST, PreviewServer

MAX_DURATION_MINUTES = 120
MAX_PORT = 65535
SHUTDOWN_POLL_INTERVAL_S = 0.1
INSTRUCTIONS_TEMPLATE = """\
On your laptop, or in your phone's SSH app, forward the port:
    ssh -N -L {port}:{host}:{port} {user}@{hostname}
Then open this address. It works once, and the preview ends within {minutes:g} minutes:
    {url}"""

log = logging.getLogger(__name__)


class PreviewLimits(NamedTuple):
    duration_minutes: float
    idle_minutes: float
    """Without a request from the page. Browsers throttle a hidden tab to one request per minute."""
    trial: TrialLimits = TrialLimits(healthy_duration_s=10, timeout_s=30)


class Preview:
    """Opens the port. `run` must follow, which closes it.

    Raises:
        TransomError: A limit or `port` is invalid, images are forbidden, or the service is not running.
    """

    def __init__(self, config_path: Path, port: int, limits: PreviewLimits) -> None:
        if limits.duration_minutes > MAX_DURATION_MINUTES:
            raise TransomError(
                f"--minutes must be at most {MAX_DURATION_MINUTES}, got {limits.duration_minutes:g}"
            )
        if not 0 <= port <= MAX_PORT:
            raise TransomError(f"--port must be from 0 to {MAX_PORT}, got {port}")
        load_settings(config_path).privacy.require_images_allowed()
        self._limits = limits
        self._editor = Editor(config_path, limits.trial)
        self._client = ServiceClient(config_path)
        # Fail before printing a URL if the service is not running.
        self._client.get_status()
        pages = create_pages(config_path, self._editor)
        try:
            self.server = PreviewServer(port, pages, limits.duration_minutes * MINUTE_S)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            raise TransomError(f"port {port} is in use; choose another with --port") from None

    def run(self) -> str:
        """Serve the pages until the preview ends for any reason, and return the valid part of the draft."""
        with self.server, suppress(KeyboardInterrupt):
            Thread(
                target=self.server.serve_forever,
                args=(SHUTDOWN_POLL_INTERVAL_S,),
                name="preview",
                daemon=True,
            ).start()
            try:
                log.info(self._format_instructions())
                log.info("The preview has ended: %s.", self._forward_frames())
            finally:
                self.server.shutdown()
        # A trial must end with its verdict, because a failed one rolls the settings back.
        self._editor.apply_job.wait_until_ended()
        return self._editor.format_draft()

    def _format_instructions(self) -> str:
        port = self.server.server_address[1]
        return INSTRUCTIONS_TEMPLATE.format(
            host=LISTEN_HOST,
            port=port,
            user=os.environ.get("SUDO_USER") or getpass.getuser(),
            hostname=socket.gethostname(),
            minutes=self._limits.duration_minutes,
            url=f"http://{LISTEN_HOST}:{port}/#{self.server.guard.token}",
        )

    def _forward_frames(self) -> str:
        """Pass the service's frames to the editor until the preview ends, and return the reason."""
        try:
            with closing(self._client.stream_frames(image_purpose="preview")) as frames:
                while (end_reason := self._get_end_reason()) is None:
                    if frame := next(frames):
                        self._editor.live_view.process_frame(frame)
        except TransomError as error:
            return str(error)
        return end_reason

    def _get_end_reason(self) -> str | None:
        now_s = time.monotonic()
        last_request_s = self.server.last_request_s
        if self.server.finished.is_set():
            return "finished"
        if now_s > self.server.deadline_s:
            return "the time limit was reached"
        if last_request_s and now_s - last_request_s > self._limits.idle_minutes * MINUTE_S:
            return "the page was closed"
        return None
