"""Polylines and their grid index."""

from itertools import pairwise

import numpy as np
import pytest

from transom.algorithms.geometry.polyline import Polyline
from transom.algorithms.geometry.shape_index import PolylineIndex

ACUTE_CORNER = Polyline([(0.1, 0.4), (0.8, 0.5), (0.1, 0.6)])


def test_signed_distance_has_one_sign_outside_acute_corner():
    assert all(ACUTE_CORNER.compute_signed_distance((0.9, y)) < 0 for y in np.linspace(0.05, 0.95, 19))


def test_signed_distance_has_opposite_sign_inside_acute_corner():
    assert ACUTE_CORNER.compute_signed_distance((0.4, 0.5)) > 0


def test_crossing_sides_sum_to_one_when_route_touches_segments_and_vertices():
    line = Polyline([(-1, 2), (1, 2), (2, 3), (3, 1), (5, 1)])
    rng = np.random.default_rng(0)
    for _ in range(300):
        waypoints = [(x, y) for x, y in rng.integers(0, 5, (6, 2)).tolist()]
        route = [(2, -1), *waypoints, (2, 6)]
        sides = [crossing.side for step in pairwise(route) for crossing in line.find_crossings(*step)]
        assert sum(sides) == 1, route


@pytest.mark.slow
def test_polyline_index_returns_every_crossed_polyline():
    rng = np.random.default_rng(1)
    polylines = [Polyline(rng.random((3, 2))) for _ in range(30)]
    polyline_index = PolylineIndex(polylines)
    for start in rng.uniform(-0.05, 1.05, (500, 2)):
        step = (tuple(start), tuple(start + rng.normal(0, 0.04, 2)))
        crossed_indices = {index for index, line in enumerate(polylines) if line.find_crossings(*step)}
        assert crossed_indices <= set(polyline_index.find_candidates(*step))
