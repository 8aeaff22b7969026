"""The result of one evaluation of the alert rules."""

from dataclasses import dataclass, field
from typing import NamedTuple

from transom.server.alerts.kinds import Kind


class Condition(NamedTuple):
    """Identifies what an alert is about. `rule` is a `Kind` value; a long queue is `over_capacity`."""

    rule: str
    site: str | None = None
    device: str | None = None
    location: str | None = None
    """A zone, an area or an epoch."""


class Fault(NamedTuple):
    kind: Kind
    message: str
    missing_count: int | None = None


@dataclass
class Findings:
    """A condition is a fault, unknown or clear. An unknown one neither raises nor resolves an alert."""

    faults: dict[Condition, Fault] = field(default_factory=dict)
    unknown: set[Condition] = field(default_factory=set)
    """Without `location`."""
    subjects: set[tuple[str | None, str | None]] = field(default_factory=set)
    """(site, device) of everything that is monitored. (None, None) is the fleet."""
    open_sites: set[str | None] = field(default_factory=set)
    """The sites that may be notified now. None stands for the fleet."""
    data_times_s: dict[str | None, float] = field(default_factory=dict)
    """For each site, the time up to which its messages have certainly been received."""

    def add_fault(self, kind: Kind, site: str | None, device: str | None, message: str) -> None:
        self.faults[Condition(kind.value, site, device)] = Fault(kind, message)

    def mark_unknown(self, site: str, device: str | None, *kinds: Kind) -> None:
        self.unknown.update(Condition(kind.value, site, device) for kind in kinds)

    def is_unknown(self, condition: Condition) -> bool:
        return condition._replace(location=None) in self.unknown
