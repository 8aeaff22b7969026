"""A TCP proxy between a browser and a server, which injects latency, stalls and drops."""

import socket
import time
from contextlib import contextmanager, suppress
from threading import Event, Thread

LOOPBACK = "127.0.0.1"
RECEIVE_BUFFER_BYTES = 1 << 20


class FaultyProxy:
    """A context manager that listens on `port`, and delays each request by `latency_s`."""

    def __init__(self, server_port, latency_s=0.1):
        self.server_port = server_port
        self.latency_s = latency_s
        self._listener = socket.create_server((LOOPBACK, 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = []
        self._is_offline = False
        self._is_flowing = Event()
        self._is_flowing.set()
        self._lost_response_path = None

    def __enter__(self):
        Thread(target=self._accept_connections, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._is_flowing.set()
        _shut_down(self._listener, *self._sockets)
        self._listener.close()

    @contextmanager
    def stall(self):
        """Hold all data, and deliver it after the block, even if its sender has timed out."""
        self._is_flowing.clear()
        yield
        self._is_flowing.set()

    @contextmanager
    def go_offline(self):
        """Close all connections, and each new one."""
        self._is_offline = True
        _shut_down(*self._sockets)
        yield
        self._is_offline = False

    def lose_next_response(self, path):
        """Deliver the next POST request for `path`, and close its connection in place of the response."""
        self._lost_response_path = path

    @property
    def has_lost_response(self):
        return self._lost_response_path is None

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                Thread(target=self._relay_connection, args=(client,), daemon=True).start()

    def _relay_connection(self, client):
        with suppress(OSError), client, socket.create_connection((LOOPBACK, self.server_port)) as server:
            self._sockets += [client, server]
            if self._is_offline:
                return
            loses_response = Event()
            responses = Thread(
                target=self._relay_responses, args=(server, client, loses_response), daemon=True
            )
            responses.start()
            while data := client.recv(RECEIVE_BUFFER_BYTES):
                if data.startswith(f"POST {self._lost_response_path} ".encode()):
                    self._lost_response_path = None
                    loses_response.set()
                if data.startswith((b"GET ", b"POST ")):
                    time.sleep(self.latency_s)
                self._is_flowing.wait()
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)
            responses.join()

    def _relay_responses(self, server, client, loses_response):
        with suppress(OSError):
            while (data := server.recv(RECEIVE_BUFFER_BYTES)) and not loses_response.is_set():
                self._is_flowing.wait()
                client.sendall(data)
        _shut_down(client)


def _shut_down(*sockets):
    for connection in sockets:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
