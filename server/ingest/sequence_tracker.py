"""Tracks which sequence numbers of each epoch are stored, missing or dropped."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, fields
from operator import attrgetter

from transom.server.db.base import Database, format_integers

SeqRange = tuple[int, int]
"""The first and the last sequence number, both included."""


@dataclass(slots=True)
class EpochSequenceState:
    """A row of the table `epochs`. The field names are the column names."""

    id: int
    device_id: int
    name: str
    last_seq: int
    """Each sequence number up to this one is stored, missing or dropped."""
    announced_seq: int
    """The highest sequence number that the device has used."""
    first_on_hand: int
    """The lowest sequence number that the device can still resend."""
    missing: int
    dropped: int
    longest_span_s: int
    """The longest interval count of the epoch."""


EPOCH_COLUMNS = [field.name for field in fields(EpochSequenceState)]


class SequenceTracker:
    """Holds the epochs of one transaction. It reads gaps on demand, because there can be millions."""

    def __init__(self, database: Database, epoch_ids: Iterable[int]) -> None:
        self._database = database
        sql = f"SELECT {', '.join(EPOCH_COLUMNS)} FROM epochs WHERE id IN {format_integers(epoch_ids)}"
        self.epochs = {epoch.id: epoch for epoch in database.fetch_rows(EpochSequenceState, sql)}
        self._unsaved_gaps: list[tuple[int, int, int]] = []

    def record_received(self, epoch_id: int, sorted_seqs: list[int]) -> set[int]:
        """Record the arrival of distinct sequence numbers, and return those that were new or missing."""
        epoch = self.epochs[epoch_id]
        split_index = bisect_left(sorted_seqs, epoch.last_seq + 1)
        earlier_seqs = sorted_seqs[:split_index]
        later_seqs = sorted_seqs[split_index:]
        new_seqs = set(later_seqs)
        if earlier_seqs and epoch.missing:
            filled_ranges = self._remove_from_gaps(epoch, [(seq, seq) for seq in earlier_seqs])
            new_seqs.update(first for first, _ in filled_ranges)
        for seq in later_seqs:
            if seq > epoch.last_seq + 1:
                self._add_gap_up_to(epoch, seq - 1)
            epoch.last_seq = seq
        epoch.announced_seq = max(epoch.announced_seq, epoch.last_seq)
        return new_seqs

    def record_announced(self, epoch_id: int, last_seq: int, first_available_seq: int) -> None:
        """Record the range of messages that the device says it holds."""
        epoch = self.epochs[epoch_id]
        epoch.announced_seq = max(epoch.announced_seq, last_seq)
        epoch.first_on_hand = max(epoch.first_on_hand, first_available_seq)

    def record_dropped(self, epoch_id: int, ranges: Iterable[SeqRange]) -> None:
        """Mark the sequence numbers in `ranges` that have not arrived as dropped."""
        epoch = self.epochs[epoch_id]
        sorted_ranges = sorted((first, last) for first, last in ranges if first <= last)
        if sorted_ranges:
            self._add_gap_up_to(epoch, max(last for _, last in sorted_ranges))
            epoch.announced_seq = max(epoch.announced_seq, epoch.last_seq)
            epoch.dropped += _count_seqs(self._remove_from_gaps(epoch, sorted_ranges))

    def save_changes(self) -> None:
        self._save_gaps()
        rows = list(map(attrgetter(*EPOCH_COLUMNS), self.epochs.values()))
        self._database.upsert_rows("epochs", EPOCH_COLUMNS, rows, key_columns=("id",))

    def _add_gap_up_to(self, epoch: EpochSequenceState, last_seq: int) -> None:
        if last_seq > epoch.last_seq:
            self._unsaved_gaps.append((epoch.id, epoch.last_seq + 1, last_seq))
            epoch.missing += last_seq - epoch.last_seq
            epoch.last_seq = last_seq

    def _remove_from_gaps(self, epoch: EpochSequenceState, sorted_ranges: list[SeqRange]) -> list[SeqRange]:
        """Remove `sorted_ranges` from the epoch's gaps, and return the parts that were in a gap."""
        self._save_gaps()
        gaps = self._database.fetch_all(
            """DELETE FROM gaps WHERE epoch_id = ? AND last_seq >= ? AND first_seq <= ?
            RETURNING first_seq, last_seq""",
            epoch.id,
            min(first for first, _ in sorted_ranges),
            max(last for _, last in sorted_ranges),
        )
        remaining_gaps, removed_ranges = subtract_ranges(sorted(gaps), sorted_ranges)
        self._unsaved_gaps += [(epoch.id, first, last) for first, last in remaining_gaps]
        epoch.missing -= _count_seqs(removed_ranges)
        return removed_ranges

    def _save_gaps(self) -> None:
        self._database.insert_rows("gaps", ("epoch_id", "first_seq", "last_seq"), self._unsaved_gaps)
        self._unsaved_gaps = []


def subtract_ranges(gaps: list[SeqRange], ranges: list[SeqRange]) -> tuple[list[SeqRange], list[SeqRange]]:
    """Return the difference and the intersection of `gaps` and `ranges`.

    Both must be sorted. The elements of `ranges` may overlap each other; those of `gaps` may not.
    """
    difference = []
    intersection = []
    range_index = 0
    for gap_first, gap_last in gaps:
        next_seq = gap_first
        while next_seq <= gap_last and range_index < len(ranges):
            range_first, range_last = ranges[range_index]
            if range_first > gap_last:
                break
            if range_last >= next_seq:
                if range_first > next_seq:
                    difference.append((next_seq, range_first - 1))
                intersection.append((max(next_seq, range_first), min(gap_last, range_last)))
                next_seq = range_last + 1
            if range_last <= gap_last:
                range_index += 1
        if next_seq <= gap_last:
            difference.append((next_seq, gap_last))
    return difference, intersection


def _count_seqs(ranges: Iterable[SeqRange]) -> int:
    return sum(last - first + 1 for first, last in ranges)
