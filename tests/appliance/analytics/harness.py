"""Runs counting and analytics on scripted tracks, without a detector or a tracker."""

import math

import numpy as np

from tests.support.commands import build_settings
from tests.support.scripted_detector import IMAGE_SIZE, RouteDetector, interpolate_position
from transom.algorithms.types import TimedPoint, Track
from transom.appliance.analytics.aggregator import AnalyticsAggregator
from transom.appliance.analytics.alerts import AlertRegistry
from transom.appliance.analytics.reset_clock import UtcMapping
from transom.appliance.pipeline.factory import create_pipeline

SHOULDER_WIDTH = 0.12
TRAILING_DURATION_S = 12
"""Longer than every timeout, so that all events are reported before the input ends."""


def make_rectangle_zone(left, top, right, bottom, **options):
    return {"points": [[left, top], [right, top], [right, bottom], [left, bottom]]} | options


def run_tracks(routes, *, fps=15, jitter=0.0, seed=0, utc_offset_s=0.0, **sections):
    """Feed each route to the pipeline as one track, with IDs from 1. Return the events and the final status.

    `jitter` is the maximum position error along each axis, in shoulder widths.
    """
    settings = build_settings(**sections)
    aggregator = AnalyticsAggregator(settings, AlertRegistry(), utc_mapping=UtcMapping(utc_offset_s, True))
    unused_detector = RouteDetector([], settings.scene.create_view(IMAGE_SIZE))
    pipeline = create_pipeline(settings, IMAGE_SIZE, detector=unused_detector, aggregator=aggregator)
    rng = np.random.default_rng(seed)
    duration_s = max(route[-1][0] for route in routes) + TRAILING_DURATION_S
    origins = {}
    events = []
    for frame_index in range(math.ceil(duration_s * fps)):
        t = frame_index / fps
        tracks = []
        for track_id, route in enumerate(routes, 1):
            if route[0][0] <= t <= route[-1][0]:
                error = rng.uniform(-jitter, jitter, 2) * SHOULDER_WIDTH
                x, y = (interpolate_position(route, t) + error).tolist()
                origin = origins.setdefault(track_id, TimedPoint(t, x, y))
                tracks.append(Track(track_id, t, x, y, SHOULDER_WIDTH, origin))
        events += pipeline.process_tracks(t, tracks)
    return events + pipeline.finish(), aggregator.get_status()


def select_events(event_type, events):
    return [event for event in events if isinstance(event, event_type)]


def fragment_route(route, seed, max_gap_s):
    """Split `route` into fragments of 4 to 8 s with gaps, as a tracker that keeps losing the person does."""
    rng = np.random.default_rng(seed)
    route_end_t = route[-1][0]
    fragments = []
    start_t = route[0][0]
    while start_t < route_end_t:
        end_t = min(start_t + rng.uniform(4, 8), route_end_t)
        times = [start_t, *(t for t, _, _ in route if start_t < t < end_t), end_t]
        fragments.append([(t, *interpolate_position(route, t)) for t in times])
        start_t = end_t + rng.uniform(0.1, max_gap_s)
    return fragments
