"""Exits with 1 unless two replays of the trials' clip have the same crossings.

Usage: python compare_crossings.py ACTUAL.jsonl EXPECTED.jsonl
"""

import json
import sys
from pathlib import Path

MAX_TIME_DIFFERENCE_S = 0.1


def read_crossings(path):
    events = map(json.loads, Path(path).read_text().splitlines())
    return [event for event in events if event["type"] == "crossing"]


def compare_crossings(actual, expected):
    assert expected, "the reference replay has no crossing"
    assert [event["dir"] for event in actual] == [event["dir"] for event in expected], (actual, expected)
    difference_s = max(abs(first["t"] - second["t"]) for first, second in zip(actual, expected, strict=True))
    assert difference_s < MAX_TIME_DIFFERENCE_S, (actual, expected)
    print(f"The same {len(actual)} crossings as on the host, within {difference_s:.3f} s")


if __name__ == "__main__":
    compare_crossings(*map(read_crossings, sys.argv[1:]))
