"""Method names and keyword arguments."""

import msgspec
import numpy as np
import pytest

from tests.algorithms.tracking.visual.synthetic_scenes import (
    IMAGE_SIZE,
    TARGET_TEXTURE,
    create_red_texture,
    draw_target,
    get_target_position,
)
from tests.support.video_helpers import add_sensor_noise, create_texture
from transom import create_background_subtractor, create_visual_tracker, list_visual_trackers
from transom.algorithms.registry import find_method
from transom.common.config.type_info import TypeInfo


@pytest.mark.parametrize(
    ("create_method", "name", "options", "error_type", "expected_message"),
    [
        (create_background_subtractor, "centre-net", {}, ValueError, "not a known method"),
        (create_background_subtractor, "gaussian-mixure", {}, ValueError, "did you mean `gaussian-mixture`"),
        (create_background_subtractor, "gaussian-mixture", {"components": 0}, ValueError, "components must"),
        (create_background_subtractor, "gaussian-mixture", {"history": 9}, TypeError, "no option 'history'"),
        (create_background_subtractor, "wallflower", {"fps": 0}, ValueError, "at least 0.1 and at most 240"),
        (create_background_subtractor, "wallflower", {"memory_s": np.nan}, ValueError, "got nan"),
        (create_background_subtractor, "wallflower", {"shadows": "no"}, ValueError, "True or False"),
        (create_background_subtractor, "wallflower", {"working_width": 9999}, ValueError, "at most 480"),
        (create_visual_tracker, "none", {}, ValueError, "not a known method"),
        (create_visual_tracker, None, {}, ValueError, "not a known method"),
        (create_visual_tracker, "ivt", {"particles": 50.5}, ValueError, "an integer"),
        (create_visual_tracker, "ivt", {"pool": 2}, TypeError, "no option 'pool'"),
    ],
)
def test_invalid_name_or_option_is_rejected(create_method, name, options, error_type, expected_message):
    with pytest.raises(error_type, match=expected_message):
        create_method(name, **options)


@pytest.fixture(scope="module")
def images():
    """A target whose texture changes, on a floor that has some of its colours."""
    floor = create_texture(1, IMAGE_SIZE, 6)
    textures = [TARGET_TEXTURE + index / 8 * (create_red_texture(3) - TARGET_TEXTURE) for index in range(11)]
    scenes = [
        draw_target(floor, texture, get_target_position(index)) for index, texture in enumerate(textures)
    ]
    return [add_sensor_noise(scene, index) for index, scene in enumerate(scenes)]


@pytest.mark.slow
@pytest.mark.parametrize("name", list_visual_trackers())
def test_each_visual_tracker_option_has_an_effect_and_works_at_its_limits(name, images):
    def track_images(**options):
        tracker = create_visual_tracker(name, **options)
        tracker.init(images[0], (19, 32, 32, 32))
        return np.array([(*result.box, result.confidence) for result in map(tracker.update, images[1:])])

    for field in msgspec.structs.fields(find_method("follower", name).options):
        if field.name not in ("pool", "seed"):
            type_info = TypeInfo.from_annotation(field.type)
            limits = np.array([type_info.get_meta_attribute(bound) for bound in ("ge", "le")])
            lower_result, upper_result = (track_images(**{field.name: limit}) for limit in limits)
            assert np.isfinite([lower_result, upper_result]).all(), field.name
            assert not np.array_equal(lower_result, upper_result), field.name
