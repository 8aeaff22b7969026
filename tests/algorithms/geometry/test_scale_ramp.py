import numpy as np
import pytest

from tests.support.commands import build_settings
from transom.common.errors import SettingsError

FAR = {"position": [0.5, 0.2], "shoulder_width": 0.04}
NEAR = {"position": [0.5, 0.8], "shoulder_width": 0.1}


@pytest.mark.parametrize(
    ("point", "expected_width"),
    [((0.5, 0.2), 0.04), ((0.1, 0.5), 0.07), ((0.9, 0.8), 0.1), ((0.5, 0), 0.04), ((0, 1), 0.1)],
)
def test_width_is_linear_between_scale_points_and_constant_beyond(point, expected_width):
    view = build_settings(scene={"scale_points": [FAR, NEAR]}).scene.create_view((640, 360))
    position = view.from_fractions([point])
    assert view.compute_shoulder_widths(position) == pytest.approx(np.array([expected_width]))
    assert view.lookup_shoulder_width(*position[0]) == pytest.approx(expected_width, abs=0.001)


@pytest.mark.parametrize(
    ("scene", "expected_error"),
    [
        ({"scale_points": [FAR, FAR]}, "at least 0.05 apart"),
        ({"scale_points": [FAR]}, "at least 2"),
        ({"scale_points": [FAR, NEAR], "shoulder_width": 0.1}, "keep one"),
    ],
)
def test_invalid_scale_points_are_rejected(scene, expected_error):
    with pytest.raises(SettingsError, match=expected_error):
        build_settings(scene=scene)
