"""An SMTP server and a webhook on loopback that record what they receive."""

import email
import email.policy
import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from transom.tools.local_broker import LOOPBACK, find_free_port


class SmtpServer:
    def __init__(self):
        self.messages = []
        self.rejected_recipients = set()
        self._controller = Controller(self, hostname=LOOPBACK, port=find_free_port(), server_hostname="test")

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @property
    def titles(self):
        return [message["Subject"] for message in self.messages]

    def format_url(self, recipients="ops@example.org"):
        return f"mailto://{LOOPBACK}:{self._controller.port}?from=transom@example.org&to={recipients}"

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
        if address in self.rejected_recipients:
            return "450 mailbox unavailable"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Webhook:
    """Answers with `status`, and records a payload only if that is OK. `on_request` runs before the reply."""

    def __init__(self):
        self.payloads = []
        self.status = HTTPStatus.OK
        self.on_request = lambda: None
        self._server = ThreadingHTTPServer((LOOPBACK, 0), _WebhookHandler)
        self._server.webhook = self
        self.url = f"json://{LOOPBACK}:{self._server.server_port}/hook"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def titles(self):
        return [payload["title"] for payload in self.payloads]


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        webhook = self.server.webhook
        payload = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if webhook.status == HTTPStatus.OK:
            webhook.payloads.append(payload)
        webhook.on_request()
        self.send_response(webhook.status)
        self.end_headers()

    def log_message(self, *_):
        pass
