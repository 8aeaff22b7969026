"""The output of `transom site`. Times are Unix seconds, or seconds from the start of the recordings."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import median

import msgspec
import numpy as np

from transom.common.protocol.events import Direction
from transom.server.multicamera.journeys import Journey

FORMAT_VERSION = 1
MAX_SUMMARY_ROUTES = 10


class SiteRecord(msgspec.Struct, frozen=True, tag_field="type"):
    """One line of `--events`. The field names and tags are the documented JSON format."""

    v: int
    t: float
    journey: int


class CrossingRecord(SiteRecord, frozen=True, tag="site_crossing"):
    line: str
    dir: Direction
    x_m: float
    y_m: float


class JourneyRecord(SiteRecord, frozen=True, tag="journey"):
    seconds: float
    cameras: tuple[str, ...]
    visit_s: float | None
    confidence: float


def build_records(journeys: Sequence[Journey], start_time: float, end_time: float) -> list[SiteRecord]:
    """Return the records with `start_time <= t < end_time`, sorted by `t`. A journey's `t` is its start."""
    records: list[SiteRecord] = []
    for journey_id, journey in enumerate(journeys, 1):
        records += _convert_journey(journey_id, journey)
    return sorted(
        (record for record in records if start_time <= record.t < end_time), key=lambda record: record.t
    )


def format_summary(records: Sequence[SiteRecord], line_names: Iterable[str]) -> Iterator[str]:
    """Yield the text lines for entrance totals, visit durations and the most frequent routes."""
    totals = Counter((record.line, record.dir) for record in records if isinstance(record, CrossingRecord))
    for name in line_names:
        yield f"{name}: {totals[name, 'in']} in, {totals[name, 'out']} out"
    journeys = [record for record in records if isinstance(record, JourneyRecord)]
    visits_s = [journey.visit_s for journey in journeys if journey.visit_s is not None]
    if visits_s:
        median_s, p90_s = np.percentile(visits_s, [50, 90])
        durations = f"median {median_s:.0f} s, 90% within {p90_s:.0f} s"
        yield f"visits followed from in to out: {len(visits_s)}, {durations}"
    yield f"journeys: {len(journeys)}"
    durations_by_route: dict[tuple[str, ...], list[float]] = defaultdict(list)
    for journey in journeys:
        durations_by_route[journey.cameras].append(journey.seconds)
    routes = sorted(durations_by_route, key=lambda route: -len(durations_by_route[route]))
    for route in routes[:MAX_SUMMARY_ROUTES]:
        durations_s = durations_by_route[route]
        yield f"{len(durations_s):6}  {' > '.join(route)}, median {median(durations_s):.0f} s"


def _convert_journey(journey_id: int, journey: Journey) -> Iterator[SiteRecord]:
    visit_s = journey.visit_duration_s
    yield JourneyRecord(
        v=FORMAT_VERSION,
        t=round(journey.start_time, 2),
        journey=journey_id,
        seconds=round(journey.duration_s, 2),
        cameras=journey.camera_names,
        visit_s=None if visit_s is None else round(visit_s, 2),
        confidence=round(journey.confidence, 2),
    )
    for crossing in journey.crossings:
        x_m, y_m = crossing.point
        yield CrossingRecord(
            v=FORMAT_VERSION,
            t=round(crossing.t, 3),
            journey=journey_id,
            line=crossing.line_name,
            dir=crossing.direction,
            x_m=round(x_m, 2) + 0.0,  # The addition turns -0.0 into 0.0.
            y_m=round(y_m, 2) + 0.0,
        )
