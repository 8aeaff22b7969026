"""Routes on a floor plan, and the track events that the cameras above them would send."""

import math

import numpy as np

from transom.algorithms.geometry.view import View
from transom.algorithms.types import TimedPoint, Track
from transom.appliance.pipeline.counting_stage import PathEventStage
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.plan import decode_plan
from transom.tools.simulator.camera import Camera

IMAGE_SIZE = (640, 480)
CAMERA_HEIGHT_M = 4.0
LENS_DEGREES = 70
FOCAL_LENGTH_PX = IMAGE_SIZE[0] / 2 / math.tan(math.radians(LENS_DEGREES / 2))
SHOULDER_WIDTH = 0.12
POSITION_NOISE_STD = 0.005
DOOR = {"points": [[-3.2, 0], [3.2, 0]], "inside": [0, 1]}


def build_camera_config(x, y, facing=0, **overrides):
    """Return the plan entry of a camera whose view is 3.8 m by 2.8 m at chest height."""
    config = {
        "at": [x, y],
        "height_m": CAMERA_HEIGHT_M,
        "size": IMAGE_SIZE,
        "lens": LENS_DEGREES,
        "facing": facing,
    }
    return config | overrides


ENTRANCE_PLAN = {
    "site": "shop",
    "cameras": {"left": build_camera_config(-1.3, 0), "right": build_camera_config(1.3, 0, 180)},
    "lines": {"door": DOOR},
}


def build_route(t, x, direction=1, speed_m_s=1.3):
    """Return the (t, x, y) waypoints of a 6 m walk that crosses y = 0 at `t`. Direction 1 is `in`."""
    return [(t - 3 / speed_m_s, x, -3 * direction), (t + 3 / speed_m_s, x, 3 * direction)]


def create_reference_camera(config):
    """Return the simulator's pinhole model of a plan entry, which is independent of the code under test."""
    return Camera(
        IMAGE_SIZE,
        (*config["at"], config["height_m"]),
        FOCAL_LENGTH_PX,
        tilt=math.radians(config.get("tilt", 0)),
        pan=-math.radians(config["facing"]),
    )


def simulate_track_events(camera_config, routes, seed=0):
    """Return one camera's events. Chest heights differ, and each entry into the view starts a new track."""
    events = []
    rng = np.random.default_rng(seed)
    stage = PathEventStage(View(IMAGE_SIZE, SHOULDER_WIDTH))
    camera = create_reference_camera(camera_config)
    for route_index, route in enumerate(routes):
        waypoint_times, xs, ys = np.transpose(route)
        times = np.arange(waypoint_times[0], waypoint_times[-1], 0.1)
        heights_m = np.full(len(times), 1.3 + 0.15 * math.sin(route_index))
        chests = np.column_stack(
            [np.interp(times, waypoint_times, xs), np.interp(times, waypoint_times, ys), heights_m]
        )
        points = rng.normal(camera.project(chests) / IMAGE_SIZE[0], POSITION_NOISE_STD)
        origin = None
        for t, (x, y) in zip(times.tolist(), points.tolist(), strict=True):
            if not (0 < x < 1 and 0 < y < 0.75):
                origin = None
                events += stage.update(t, [])
                continue
            if origin is None:
                origin = TimedPoint(t, x, y)
                track_id = len(events) + 1
            events += stage.update(t, [Track(track_id, t, x, y, SHOULDER_WIDTH, origin)])
        events += stage.finish()
    return events


def simulate_site(plan_config, routes, **clock_offsets_s):
    """Return the plan and the stored events of all its cameras. Keyword names are camera names."""
    events = []
    for seed, (name, camera_config) in enumerate(plan_config["cameras"].items()):
        for seq, event in enumerate(simulate_track_events(camera_config, routes, seed), 1):
            events.append(
                StoredEvent(name, "e", seq, "b", event.t + clock_offsets_s.get(name, 0), True, event)
            )
    return decode_plan(plan_config), events
