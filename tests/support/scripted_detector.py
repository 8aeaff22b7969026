"""A detector that follows scripted routes, to test tracking and counting without images.

A route is a list of (t, x, y) waypoints, with constant velocity between them.
"""

import math

import numpy as np

from tests.support.commands import build_settings
from transom.algorithms.types import Detections
from transom.appliance.pipeline.factory import create_pipeline
from transom.common.protocol.events import Crossing
from transom.hal.camera.base import Capture

IMAGE_SIZE = (32, 32)
"""Square, so that image fractions equal image widths."""
BLANK_IMAGE = np.zeros((*IMAGE_SIZE, 3), dtype=np.uint8)
DETECTION_SCORE = 0.9


def interpolate_position(route, t):
    """Return the route's (x, y) at time `t`, or None before its start and after its end."""
    times, xs, ys = zip(*route, strict=True)
    if not times[0] <= t <= times[-1]:
        return None
    return np.interp(t, times, xs), np.interp(t, times, ys)


def make_detections(points, shoulder_width=0.1):
    points = np.array(points, dtype=float).reshape(-1, 2)
    boxes = np.hstack([points - shoulder_width / 2, points + shoulder_width / 2])
    return Detections(points, boxes, np.full(len(points), DETECTION_SCORE))


class RouteDetector:
    """Detects the people on `routes` in the cells that it is given, except while `is_hidden(t)`.

    `noise` is the standard deviation of the position error, in shoulder widths.
    """

    def __init__(self, routes, view, noise=0.0, is_hidden=lambda t: False, seed=0):
        self.routes = routes
        self.view = view
        self.noise = noise
        self.is_hidden = is_hidden
        self.rng = np.random.default_rng(seed)

    def detect_motion(self, frame):
        return self.view.create_full_cell_mask()

    def detect(self, frame, cells):
        visible_routes = [] if self.is_hidden(frame.t) else self.routes
        positions = [interpolate_position(route, frame.t) for route in visible_routes]
        points = np.array([position for position in positions if position is not None]).reshape(-1, 2)
        points = points[cells[self.view.locate_cells(points)]]
        points += self.rng.normal(0, self.noise * self.view.centre_shoulder_width, points.shape)
        return make_detections(points, self.view.centre_shoulder_width)

    def update_background(self, frame, occupied):
        yield


def run_routes(routes, *, fps=15, noise=0.0, is_hidden=lambda t: False, seed=0, after_s=4, **sections):
    """Run the pipeline until `after_s` after the last route ends. Return its events and the pipeline."""
    settings = build_settings(**sections)
    detector = RouteDetector(routes, settings.scene.create_view(IMAGE_SIZE), noise, is_hidden, seed)
    pipeline = create_pipeline(settings, IMAGE_SIZE, detector=detector)
    duration_s = max(route[-1][0] for route in routes) + after_s
    events = []
    for frame_index in range(math.ceil(duration_s * fps)):
        events += pipeline.process_frame(Capture(frame_index / fps, BLANK_IMAGE, 0.0))
    return events + pipeline.finish(), pipeline


def select_crossings(events):
    """Return the crossings among `events`, sorted by time."""
    return sorted((event for event in events if isinstance(event, Crossing)), key=lambda event: event.t)


def count_directions(routes, **options):
    """Return the direction of each crossing that `run_routes` counts, sorted by time."""
    events, _ = run_routes(routes, **options)
    return [crossing.dir for crossing in select_crossings(events)]


def generate_traffic(seed, person_count, interval_s=0.8):
    """Return the routes of people who walk up or down in five lanes, and their true directions."""
    rng = np.random.default_rng(seed)
    routes = []
    true_directions = []
    for index in range(person_count):
        start_t = index * interval_s + rng.uniform(0, interval_s / 4)
        end_t = start_t + rng.uniform(2, 3)
        start_x = 0.1 + 0.2 * (index % 5)
        is_entering = rng.random() < 0.5
        end_x = start_x + rng.uniform(-0.03, 0.03)
        start_y = 1.0 if is_entering else 0.0
        routes.append([(start_t, start_x, start_y), (end_t, end_x, 1.0 - start_y)])
        true_directions.append("in" if is_entering else "out")
    return routes, true_directions
