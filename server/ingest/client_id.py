"""Chooses an MQTT client ID that is stable across restarts and that no other local collector uses.

A broker disconnects a client when another one connects with its ID, so two collectors with one ID would
evict each other continuously.
"""

import errno
import hashlib
import itertools
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from transom.common.errors import TransomError
from transom.common.mqtt.settings import BrokerAddress
from transom.server.db.site_filter import SiteFilter


def generate_default_client_ids(database_id: str, site_filter: SiteFilter) -> Iterator[str]:
    """Yield the ID for the first collector of this database on this host, then those for standbys."""
    identity = (database_id, socket.gethostname(), sorted(site_filter.names))
    client_id = f"transom-collector-{_hash_value(identity)}"
    yield client_id
    yield from (f"{client_id}-{number}" for number in itertools.count(2))


@contextmanager
def reserve_client_id(address: BrokerAddress, candidates: Iterator[str]) -> Iterator[str]:
    """Yield the first of `candidates` that no other process on this host has reserved for the broker.

    The reservation is a socket in Linux's abstract namespace. It needs no file, it is shared by all users,
    and the kernel releases it when the process is killed.

    Raises:
        TransomError: All candidates are reserved.
    """
    client_id = ""
    with socket.socket(socket.AF_UNIX) as reservation:
        for client_id in candidates:
            # The host is left out, because one broker can have several names.
            if _try_bind(reservation, f"\0transom-client-{_hash_value((address.port, client_id))}"):
                yield client_id
                return
    raise TransomError(f"--client-id: another collector on this host uses {client_id!r}; give each its own")


def _try_bind(reservation: socket.socket, name: str) -> bool:
    try:
        reservation.bind(name)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True


def _hash_value(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
