import cv2
import numpy as np
import pytest

from tests.support.commands import build_settings
from tests.support.scripted_detector import RouteDetector, interpolate_position, select_crossings
from tests.support.seeds import for_each_seed
from tests.support.video_helpers import add_sensor_noise
from transom.appliance.pipeline.factory import create_pipeline
from transom.common.protocol.events import TrackEnd, TrackStart
from transom.hal.camera.base import Capture

pytestmark = [pytest.mark.slow, for_each_seed]

IMAGE_SIDE = 100
FPS = 10
RED = (40, 40, 200)
BLUE = (200, 80, 30)
AMBIGUOUS_RED = (90, 60, 170)
EXIT_ROUTE = [(0, 0.5, 0.1), (2, 0.5, 1)]


def create_return_route(start_t):
    return [(start_t, 0.5, 1), (start_t + 2, 0.5, 0.1)]


def run_pipeline(people, seed, association="optimal", **options):
    """Return the events for `people`, each a route and a colour."""
    recognition = {"method": "manifold-recognition", **options}
    settings = build_settings(tracker={"association": association, "recognition": recognition})
    size = (IMAGE_SIDE, IMAGE_SIDE)
    routes = [route for route, _ in people]
    pipeline = create_pipeline(
        settings, size, detector=RouteDetector(routes, settings.scene.create_view(size))
    )
    end_t = max(route[-1][0] for route in routes)
    events = []
    for index in range(round(FPS * end_t) + 1):
        image = np.full((*size, 3), 128, np.uint8)
        for route, colour in people:
            position = interpolate_position(route, index / FPS)
            if position:
                centre = [round(IMAGE_SIDE * coordinate) for coordinate in position]
                cv2.circle(image, centre, 7, colour, cv2.FILLED)
        events += pipeline.process_frame(
            Capture(index / FPS, add_sensor_noise(image, 1000 * seed + index), 0.0)
        )
    return events + pipeline.finish()


def list_directions(events):
    return [crossing.dir for crossing in select_crossings(events)]


def count_track_ids(events):
    return len({event.track for event in events})


@pytest.mark.parametrize("association", ["optimal", "mht"])
@pytest.mark.parametrize(("colour", "expected_id_count"), [(RED, 1), (BLUE, 2)])
def test_track_id_is_restored_only_for_matching_colour(association, colour, expected_id_count, seed):
    events = run_pipeline([(EXIT_ROUTE, RED), (create_return_route(6), colour)], seed, association)
    assert list_directions(events) == ["out", "in"]
    assert count_track_ids(select_crossings(events)) == expected_id_count


def test_restored_track_starts_after_previous_track_ends(seed):
    first_route = [(0, 0.5, 0.1), (3, 0.5, 0.4)]
    overlapping_route = [(2.9, 0.63, 0.4), (6, 0.9, 0.4)]
    events = run_pipeline([(first_route, RED), (overlapping_route, RED)], seed)
    boundaries = [event for event in events if isinstance(event, TrackStart | TrackEnd)]
    assert [event.track for event in boundaries] == [1, 1, 1, 1]
    assert boundaries[1].t < boundaries[2].t


def test_identity_expires_after_memory_s(seed):
    events = run_pipeline([(EXIT_ROUTE, RED), (create_return_route(6), RED)], seed, memory_s=2)
    assert count_track_ids(select_crossings(events)) == 2


def test_full_gallery_evicts_oldest_identity(seed):
    second_exit_route = [(t + 3, x - 0.3, y) for t, x, y in EXIT_ROUTE]
    people = [(EXIT_ROUTE, RED), (second_exit_route, BLUE), (create_return_route(7), RED)]
    events = run_pipeline(people, seed, gallery=1)
    assert count_track_ids(event for event in events if isinstance(event, TrackStart)) == 3


def test_crossing_is_counted_when_recording_ends_during_query(seed):
    short_route = [(5, 0.5, 0.58), (5.3, 0.5, 0.4)]
    assert list_directions(run_pipeline([(EXIT_ROUTE, RED), (short_route, AMBIGUOUS_RED)], seed)) == [
        "out",
        "in",
    ]


def test_similar_person_across_line_causes_no_crossing(seed):
    inside_route = [(0, 0.2, 0.2), (2, 0.5, 0.2)]
    outside_route = [(2.5, 0.5, 0.8), (4, 0.9, 0.8)]
    assert list_directions(run_pipeline([(inside_route, RED), (outside_route, RED)], seed)) == []


def test_unobserved_crossing_is_counted_when_query_delays_track(seed):
    route_before_gap = [(0, 0.5, 0.9), (2, 0.5, 0.6)]
    route_after_gap = [(3.8, 0.5, 0.35), (5.5, 0.5, 0.1)]
    events = run_pipeline([(route_before_gap, RED), (route_after_gap, AMBIGUOUS_RED)], seed)
    assert list_directions(events) == ["in"]
