"""Stores different messages that have the same epoch and sequence number.

A device of release 0.1.0 continues its epoch after a restore from a backup, and reuses sequence numbers for
new events. The n-th distinct message with one number is stored in the branch `EPOCH~n`. A branch has no
gaps: its `last_seq` and `announced_seq` are its number of messages.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator

import msgspec

from transom.server.db.base import Database, format_integers
from transom.server.ingest.identifiers import resolve_epoch_ids
from transom.server.ingest.probes import EpochName, Probe

BRANCH_SEPARATOR = "~"
PROBE_LENGTH = 250


def has_same_content(first_json: str, second_json: str) -> bool:
    """Compare two payloads, ignoring white space and key order, which an MQTT bridge can change."""
    return first_json == second_json or msgspec.json.decode(first_json) == msgspec.json.decode(second_json)


def fetch_stored_bodies(
    database: Database, device_id: int, epoch: str, seqs: Collection[int]
) -> dict[int, dict[str, str]]:
    """Return the payloads stored in `epoch` and its branches, by sequence number and epoch name."""
    prefix = epoch + BRANCH_SEPARATOR
    sql = f"""SELECT m.seq, e.name, m.body
        FROM epochs e {database.dialect.ordered_join} messages m ON m.epoch_id = e.id
        WHERE e.device_id = ? AND (e.name = ? OR substr(e.name, 1, ?) = ?)
        AND m.seq IN {format_integers(seqs)}"""
    bodies: dict[int, dict[str, str]] = defaultdict(dict)
    for seq, name, body in database.fetch_all(sql, device_id, epoch, len(prefix), prefix):
        bodies[seq][name] = body
    return bodies


def find_free_branch(epoch: str, occupied_names: Collection[str]) -> str:
    names = (f"{epoch}{BRANCH_SEPARATOR}{number}" for number in itertools.count(2))
    return next(name for name in names if name not in occupied_names)


def grow_branch(database: Database, device_id: int, branch: str, message_count: int) -> int:
    """Account for `message_count` new messages in `branch`, and return its epoch ID."""
    [branch_id] = resolve_epoch_ids(database, [(device_id, branch)]).values()
    sql = "UPDATE epochs SET last_seq = last_seq + ?, announced_seq = announced_seq + ? WHERE id = ?"
    database.execute(sql, message_count, message_count, branch_id)
    return branch_id


def build_neighbour_probes(
    database: Database, name: EpochName, branch_id: int, seqs: Collection[int], last_seq: int
) -> Iterator[Probe]:
    """Yield probes for the neighbours of `seqs` that the branch lacks.

    Reused numbers form one run. If one of its messages is lost, the older message with that number hides the
    gap. The run is therefore extended in both directions, until the device resends a message that is stored.
    """
    neighbours = {seq + step for seq in seqs for step in (-1, 1) if 1 <= seq + step <= last_seq}
    sql = f"SELECT seq FROM messages WHERE epoch_id = ? AND seq IN {format_integers(neighbours)}"
    for seq in neighbours - set(database.fetch_column(sql, branch_id)):
        if seq + 1 in seqs:
            yield Probe(*name, seq, first_seq=max(1, seq - PROBE_LENGTH), last_seq=seq)
        else:
            yield Probe(*name, seq, first_seq=seq, last_seq=seq + PROBE_LENGTH)
