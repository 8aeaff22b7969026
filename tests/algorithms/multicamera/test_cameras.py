import numpy as np
import pytest

from tests.support.floor_plans import IMAGE_SIZE, build_camera_config, create_reference_camera
from transom.server.multicamera.plan import decode_plan

PIXELS = np.array([[100, 100], [540, 120], [560, 400], [80, 420], [300, 200]])


def project_to_floor(camera_config, image_fractions):
    plan = decode_plan({"site": "shop", "cameras": {"front": camera_config}})
    return plan.cameras["front"].create_calibrated_camera().project_to_floor(image_fractions)


def convert_to_floor_marks(lens_config):
    floor_points = create_reference_camera(lens_config).unproject(PIXELS, 0)
    pairs = zip((PIXELS / IMAGE_SIZE).tolist(), floor_points.tolist(), strict=True)
    marks = [{"picture": image_point, "metres": floor_point} for image_point, floor_point in pairs]
    return {key: lens_config[key] for key in ("at", "height_m", "size")} | {"floor": marks}


@pytest.mark.parametrize("facing", [0, 90, 180, -35])
@pytest.mark.parametrize("tilt", [0, 30])
@pytest.mark.parametrize("calibration", ["lens", "floor"])
@pytest.mark.parametrize("chest_height_m", [1.3, 1.6])
def test_position_and_ray_slope_match_pinhole_model(facing, tilt, calibration, chest_height_m):
    lens_config = build_camera_config(3, -2, facing, tilt=tilt)
    config = lens_config if calibration == "lens" else convert_to_floor_marks(lens_config)
    positions, ray_slopes = project_to_floor(config, PIXELS / IMAGE_SIZE)
    expected = create_reference_camera(lens_config).unproject(PIXELS, chest_height_m)
    assert positions - (chest_height_m - 1.3) * ray_slopes == pytest.approx(expected, abs=0.005)


def test_top_of_image_maps_to_positive_x_when_facing_is_90():
    positions, _ = project_to_floor(build_camera_config(0, 0, 90), np.array([[0.5, 0.0]]))
    assert positions[0] == pytest.approx((1.42, 0), abs=0.01)
