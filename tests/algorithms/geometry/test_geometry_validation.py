"""The lens and line checks."""

import pytest

from transom.algorithms.geometry.validation import InvalidGeometryError, validate_lens, validate_line


@pytest.mark.parametrize(("degrees", "is_fisheye"), [(None, False), (150, False), (220, True)])
def test_validate_lens_accepts_supported_field_of_view(degrees, is_fisheye):
    assert validate_lens(degrees, is_fisheye=is_fisheye) is None


def test_validate_lens_rejects_rectilinear_lens_over_150_degrees():
    with pytest.raises(InvalidGeometryError, match=r"over 150 degrees .* got 151") as raised:
        validate_lens(151, is_fisheye=False)
    assert raised.value.parameter == "lens"


def test_validate_line_accepts_line_with_corner():
    assert validate_line([(0, 0), (1, 0), (1, 1)], inside=(0.5, 0.5)) is None


@pytest.mark.parametrize(
    ("points", "inside", "parameter", "message"),
    [
        ([(0, 0), (0, 0)], (1, 1), "points", "no length"),
        ([(0, 0), (1, 1), (1, 0), (0, 1)], (0.5, 0.1), "points", "crosses itself"),
        ([(0, 0), (1, 0)], (0.5, 0.001), "inside", r"\[0.5, 0.001\] must be at least 0.002"),
        ([(0, 0), (1, 0)], (2, 0), "inside", "extension"),
    ],
)
def test_validate_line_names_invalid_parameter(points, inside, parameter, message):
    with pytest.raises(InvalidGeometryError, match=message) as raised:
        validate_line(points, inside)
    assert raised.value.parameter == parameter
