"""Detects lines that lie behind another line of the same device, so that one visit is not counted twice.

A person who enters by one door and leaves by another crosses them in opposite directions. A track that
crosses two lines in the same direction therefore shows that they are in series.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from transom.common.protocol.events import Direction
from transom.server.aggregation.calendar import Calendar

MAX_TRANSIT_S = 30
"""The longest time between two crossings of one passage."""


class CrossingRow(NamedTuple):
    time: float
    line: str
    direction: Direction
    epoch_id: int
    track: int
    is_duplicate: int
    """1 if another camera has counted it. It still shows which lines are in series."""


def find_inner_lines(crossings: Sequence[CrossingRow], calendar: Calendar) -> set[tuple[int, str]]:
    """Return each (hour, line) in which most crossings belong to a passage through a line further out.

    The line that is most often the outermost in an hour is never included, so each hour keeps a door.
    """
    if len({crossing.line for crossing in crossings}) < 2:
        return set()
    inner_counts: Counter[tuple[int, str]] = Counter()
    outermost_counts: dict[int, Counter[str]] = defaultdict(Counter)
    for outermost, *inner_crossings in _find_passages(crossings):
        for crossing in inner_crossings:
            hour = calendar.get_hour_start(crossing.time)
            inner_counts[hour, crossing.line] += 1
            outermost_counts[hour][outermost.line] += 1
    totals = Counter((calendar.get_hour_start(crossing.time), crossing.line) for crossing in crossings)
    main_lines = {
        hour: max(sorted(counts), key=counts.__getitem__) for hour, counts in outermost_counts.items()
    }
    return {
        (hour, line)
        for (hour, line), inner_count in inner_counts.items()
        if 2 * inner_count > totals[hour, line] and line != main_lines[hour]
    }


def _find_passages(crossings: Sequence[CrossingRow]) -> Iterator[list[CrossingRow]]:
    """Yield each track's runs of crossings of distinct lines in one direction, the outermost line first."""
    passages_by_track: dict[tuple[int, int], list[list[CrossingRow]]] = defaultdict(list)
    for crossing in sorted(crossings):
        passages = passages_by_track[crossing.epoch_id, crossing.track]
        if passages and _continues_passage(passages[-1], crossing):
            passages[-1].append(crossing)
        else:
            passages.append([crossing])
    for passages in passages_by_track.values():
        for passage in passages:
            is_inward = passage[0].direction == "in"
            # Lines that are crossed at the same instant get the same order in both directions.
            yield sorted(
                passage, key=lambda crossing: (crossing.time if is_inward else -crossing.time, crossing.line)
            )


def _continues_passage(passage: list[CrossingRow], crossing: CrossingRow) -> bool:
    return (
        crossing.direction == passage[0].direction
        and crossing.time - passage[0].time <= MAX_TRANSIT_S
        and all(crossing.line != previous.line for previous in passage)
    )
