from random import Random

import pytest
import yaml
from msgspec.structs import replace

from tests.support.commands import DOOR, build_settings, write_config
from transom.appliance.control.client import StreamedFrame
from transom.appliance.control.frame_broadcaster import FrameSnapshot
from transom.appliance.control.trial import TrialLimits
from transom.appliance.pipeline.factory import create_pipeline
from transom.appliance.settings.load import load_settings
from transom.hal.camera.recording import open_recording
from transom.tools.commissioning.apply import apply_settings
from transom.tools.commissioning.drafts import create_draft
from transom.tools.commissioning.preview.editor import DraftUpdate, Editor
from transom.tools.commissioning.preview.job import Job
from transom.tools.commissioning.preview.layout import Layout, Ring, Shape, create_layout
from transom.tools.commissioning.preview.live_view import LiveView
from transom.tools.commissioning.preview.review import review_layout

POINTS = ((0, 0.3), (1, 0.3))
TRIANGLE = ((0, 0), (0.2, 0), (0, 0.2))
RINGS = (Ring((0.5, 0.5), 0.12),)
DOOR_SHAPE = Shape("door", "line", ((0, 0.5), (1, 0.5)), "door", -1, "door")
BACK_SHAPE = Shape("back", "line", ((0, 0.5), (1, 0.5)), "back", -1, "back")
MASK_SHAPE = Shape("mask", "mask", TRIANGLE)
NO_TRIAL = TrialLimits(0, 0)


@pytest.fixture
def config_path(tmp_path):
    return write_config(
        tmp_path,
        scene={"shoulder_width": 0.12, "ignore": [TRIANGLE]},
        lines={"door": DOOR | {"one_way": "in"}, "back": DOOR},
        occupancy={"shop": {"lines": ["door"], "reversed": ["back"]}, "store": {"lines": ["back"]}},
    )


def review_shapes(config_path, *shapes, rings=RINGS):
    return review_layout(Layout((*shapes, MASK_SHAPE), rings), config_path)


def test_moved_line_keeps_its_other_keys(config_path):
    review = review_shapes(config_path, replace(DOOR_SHAPE, points=POINTS, inside_sign=1), BACK_SHAPE)
    assert list(review.sections) == ["lines"]
    assert review.sections["lines"]["door"] == {"points": POINTS, "inside": (0.5, 0.4), "one_way": "in"}


def test_swapped_names_keep_each_area_on_its_line(config_path):
    review = review_shapes(config_path, replace(DOOR_SHAPE, name="back"), replace(BACK_SHAPE, name="door"))
    shop = review.settings.occupancy["shop"]
    assert (shop.lines, shop.reversed) == (("back",), ("door",))
    assert "stay with the line that is now called `door`" in review.notes[0]


def test_removed_line_leaves_its_areas_and_removes_an_empty_one(config_path):
    review = review_shapes(config_path, DOOR_SHAPE)
    assert list(review.settings.occupancy) == ["shop"]
    assert review.settings.occupancy["shop"].reversed == ()
    assert review.notes == ["The occupancy area `store` is removed, because none of its lines remains."]


@pytest.mark.parametrize(
    ("shape", "field", "expected_error"),
    [
        (Shape("new", "line", POINTS, "Door"), "name", "another line is called 'Door'"),
        (Shape("new", "line", POINTS, "a/b"), "name", "cannot be used"),
        (Shape("new", "zone", TRIANGLE, "shop"), "name", "occupancy area"),
        (Shape("new", "line", ((0, 0), (1, 0)), "top", -1), "points", "outside the image"),
        (Shape("new", "line", ((0, 0), (0, 0)), "dot"), "points", "no length"),
        (Shape("new", "zone", ((0, 0), (1, 1), (1, 0), (0, 1)), "bow"), "points", "edges cross"),
        (Shape("new", "mask", POINTS), "points", "needs 3 corners"),
    ],
)
def test_invalid_shape_gets_error_and_does_not_block_other_edit(config_path, shape, field, expected_error):
    review = review_shapes(config_path, shape, replace(DOOR_SHAPE, points=POINTS), BACK_SHAPE)
    (error,) = review.errors
    assert (error.shape_id, error.field) == ("new", field)
    assert expected_error in error.message
    assert review.settings.lines["door"].points == POINTS


def test_layout_without_line_or_zone_is_an_error(config_path):
    review = review_shapes(config_path)
    assert [error.field for error in review.errors] == ["layout"]
    assert review.changes == []


def test_delayed_update_is_ignored(config_path):
    editor = Editor(config_path, NO_TRIAL)
    for name, revision, is_stored in (("new", 2, True), ("old", 1, False)):
        layout = Layout((replace(DOOR_SHAPE, name=name),), RINGS)
        assert editor.update_draft(DraftUpdate(layout, revision))["isStored"] == is_stored
    assert list(yaml.safe_load(editor.format_draft())["lines"]) == ["new"]


def test_repeated_start_request_runs_job_once():
    job = Job()
    runs = []
    for _ in range(2):
        job.start("request", lambda: runs.append("run"))
        job.wait_until_ended()
    assert runs == ["run"]


def create_random_layout(rng, settings):
    def create_points(count):
        return tuple((round(rng.random(), 3), round(rng.random(), 3)) for _ in range(count))

    names = ["door", "back", "Back", "shop", "no", "12", " x ", "", "a/b", "Tür 1"]
    shapes = [shape for shape in create_layout(settings).shapes if rng.random() < 0.7]
    shapes = [replace(shape, name=rng.choice([shape.name, *names])) for shape in shapes]
    for index in range(rng.randrange(4)):
        kind = rng.choice(["line", "zone", "mask"])
        shapes.append(Shape(str(index), kind, create_points(rng.randint(2, 4)), rng.choice(names)))
    rings = tuple(Ring(point, rng.choice([0.05, 0.2])) for point in create_points(rng.randrange(3)))
    return Layout(tuple(shapes), rings)


@pytest.mark.parametrize("seed", range(15))
def test_draft_of_any_layout_applies_as_reviewed(config_path, seed):
    review = review_layout(create_random_layout(Random(seed), load_settings(config_path)), config_path)
    apply_settings(config_path, create_draft(review.sections, config_path), NO_TRIAL)
    assert load_settings(config_path) == review.settings
    assert review_layout(create_layout(review.settings), config_path).changes == []


@pytest.mark.slow
def test_live_view_counts_streamed_tracks_with_draft_line(doorway_frames):
    pipeline = create_pipeline(build_settings(), (256, 192))
    live_view = LiveView(build_settings(lines={"new": {"points": POINTS, "inside": (0.5, 0.4)}}))
    for capture in open_recording(doorway_frames, 15).read_captures(15):
        pipeline.process_frame(capture)
        snapshot = FrameSnapshot.from_pipeline(capture, pipeline, include_image=False)
        live_view.process_frame(StreamedFrame(snapshot.to_message([]), b""))
    assert live_view.get_counts()["line"] == {"new": "4 in, 4 out"}
