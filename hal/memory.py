"""Memory use of a process, read from /proc."""

from pathlib import Path
from typing import Literal, NamedTuple

KIB_PER_MIB = 1024


class MemoryUsage(NamedTuple):
    """Resident memory in MiB.

    Attributes:
        rss_mb: Current resident set size.
        peak_rss_mb: Maximum since the program started. Unlike `getrusage`, it excludes the parent's peak.
        anonymous_mb: The part of `rss_mb` that no file backs.
    """

    rss_mb: float
    peak_rss_mb: float
    anonymous_mb: float


def read_memory_usage(pid: int | Literal["self"] = "self") -> MemoryUsage:
    """Return the memory use of the running process `pid`."""
    status = Path(f"/proc/{pid}/status").read_bytes()
    return MemoryUsage(
        rss_mb=_parse_field_mb(status, b"VmRSS"),
        peak_rss_mb=_parse_field_mb(status, b"VmHWM"),
        anonymous_mb=_parse_field_mb(status, b"RssAnon"),
    )


def _parse_field_mb(status: bytes, name: bytes) -> float:
    _, _, remainder = status.partition(b"\n" + name + b":")
    return int(remainder.split(maxsplit=1)[0]) / KIB_PER_MIB
