"""Service state notifications for systemd."""

import os
import socket
from contextlib import suppress


def notify_systemd(message: str) -> None:
    """Send an sd_notify(3) `message`, such as `READY=1`, without blocking. Does nothing outside systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    if address.startswith("@"):  # Linux abstract namespace
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify_socket:
        notify_socket.sendto(message.encode(), socket.MSG_DONTWAIT, address)
