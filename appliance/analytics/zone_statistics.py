"""The statistics of one zone over one interval, in memory that does not grow with the number of visits."""

import math
from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

import msgspec

from transom.common.percentile import compute_percentile_rank
from transom.common.protocol.events import ZoneEnter, ZoneExit

HISTOGRAM_BIN_RATIO = 1.02
"""The ratio between adjacent bins of the dwell histogram. A percentile is therefore accurate to 1%."""
MIN_DWELL_S = 0.01


class DwellStatistics(NamedTuple):
    """The dwell times of the visits that ended, rounded to 0.1 s. All are None if no visit ended."""

    mean_s: float | None = None
    p50_s: float | None = None
    p90_s: float | None = None
    max_s: float | None = None


class ZoneAccumulator(msgspec.Struct, gc=False, omit_defaults=True):
    """Stored as JSON in the outbox: the encoded names must not change, and a new field needs a default.

    Attributes:
        peak: The largest number of people present.
        person_s: The sum of everyone's observed time in the zone.
        dwell_histogram: Visit counts by the exponent of `HISTOGRAM_BIN_RATIO`, a string as JSON keys must be.
        next_revision: The revision of the next `ZoneCounts` event.
    """

    entered: int = msgspec.field(default=0, name="entered")
    left: int = msgspec.field(default=0, name="left")
    peak: int = msgspec.field(default=0, name="peak")
    person_s: float = msgspec.field(default=0.0, name="person_s")
    total_dwell_s: float = msgspec.field(default=0.0, name="dwell_s")
    max_dwell_s: float = msgspec.field(default=0.0, name="longest_s")
    dwell_histogram: dict[str, int] = msgspec.field(default_factory=dict, name="bins")
    next_revision: int = msgspec.field(default=0, name="revision")

    def add_event(self, event: ZoneEnter | ZoneExit) -> None:
        if isinstance(event, ZoneEnter):
            self.entered += 1
            self.peak = max(self.peak, event.count)
            return
        self.left += 1
        self.total_dwell_s += event.dwell_s
        self.max_dwell_s = max(self.max_dwell_s, event.dwell_s)
        exponent = str(round(math.log(max(event.dwell_s, MIN_DWELL_S), HISTOGRAM_BIN_RATIO)))
        self.dwell_histogram[exponent] = self.dwell_histogram.get(exponent, 0) + 1

    def add_presence(self, person_count: int, duration_s: float) -> None:
        """Add time in the zone. A negative `person_count` removes the time counted after a late exit."""
        self.person_s = max(self.person_s + person_count * duration_s, 0.0)
        self.peak = max(self.peak, person_count)

    def compute_dwell_statistics(self) -> DwellStatistics:
        if not self.left:
            return DwellStatistics()
        return DwellStatistics(
            mean_s=round(self.total_dwell_s / self.left, 1),
            p50_s=self._compute_dwell_percentile(50),
            p90_s=self._compute_dwell_percentile(90),
            max_s=round(self.max_dwell_s, 1),
        )

    def _compute_dwell_percentile(self, percent: int) -> float:
        exponents = sorted(int(exponent) for exponent in self.dwell_histogram)
        cumulative_counts = list(accumulate(self.dwell_histogram[str(exponent)] for exponent in exponents))
        exponent = exponents[bisect_left(cumulative_counts, compute_percentile_rank(self.left, percent))]
        return round(min(HISTOGRAM_BIN_RATIO**exponent, self.max_dwell_s), 1)
