"""Segments the largest person in each frame of a recording, and tracks their pose."""

import argparse
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from importlib.util import find_spec
from itertools import chain

import cv2
import numpy as np

from transom.algorithms.detection.background.base import SHOULDER_WIDTH_PIXELS
from transom.algorithms.detection.background.blob_detector import BlobDetector
from transom.algorithms.geometry.floor import MountedLens
from transom.algorithms.geometry.view import View
from transom.algorithms.pose.base import PoseTracker
from transom.algorithms.pose.body import JOINT_NAMES
from transom.algorithms.pose.initial_search import search_initial_poses
from transom.algorithms.pose.silhouette import Silhouette
from transom.algorithms.pose.training_data import TrainingData
from transom.algorithms.registry import Setup, choose_method, list_methods
from transom.algorithms.types import FloatArray, Frame, Image
from transom.appliance.service.camera_factory import open_oriented_recording
from transom.appliance.settings.schema import Settings
from transom.common.config.decoder import ConfigDecoder
from transom.common.config.yaml_loader import read_document
from transom.common.errors import TransomError
from transom.hal.camera.base import Capture
from transom.tools.outputs import VideoOutput, check_output_paths
from transom.tools.pose.acclaim import read_motion
from transom.tools.pose.drawing import draw_skeleton

MASK_WIDTH_PIXELS = 480
MIN_AREA_FRACTION = 0.002
"""A blob that covers no more of the image than this is ignored."""
FPS = 30
SEED = 0


class _PoseSettings(Settings, frozen=True):
    def __post_init__(self) -> None:
        """Skip the checks for counting: pose tracking needs no line or zone."""


def track_pose(arguments: argparse.Namespace) -> None:
    """Print the joint positions of each frame that shows a person, as JSON Lines.

    Raises:
        TransomError: An argument or the configuration is invalid, or no frame shows a whole person.
    """
    method_names = [method.name for method in list_methods("pose")]
    if arguments.method not in method_names:
        raise TransomError(f"--method must be {' or '.join(method_names)}, got {arguments.method}")
    if not find_spec("sklearn"):
        raise TransomError("training on motion capture requires scikit-learn: pip install scikit-learn")
    settings = ConfigDecoder(arguments.config).decode(read_document(arguments.config), _PoseSettings)
    check_output_paths([arguments.recording, arguments.config, *arguments.motion], [arguments.render])
    captures = open_oriented_recording(arguments.recording, settings.camera).read_captures(FPS)
    first_capture = next(captures)
    height, width = first_capture.image.shape[:2]
    size = (width, height)
    lens = settings.scene.create_view(size).floor
    if not isinstance(lens, MountedLens):
        raise TransomError(
            f"{arguments.config}: pose tracking requires a lens model; set scene.height_m, lens and tilt"
        )
    training_data = TrainingData.from_clips(
        [read_motion(path, arguments.motion_fps) for path in arguments.motion]
    )
    create_tracker = choose_method("pose", arguments.method).build(
        Setup(View(size, floor=lens), max_tracks=1)
    )
    tracker = create_tracker(training_data, arguments.evaluations, SEED)
    masks = _segment_captures(chain([first_capture], captures), size)
    pose_count = 0
    with ExitStack() as stack:
        video = stack.enter_context(closing(VideoOutput(arguments.render, FPS))) if arguments.render else None
        for capture, joints in _estimate_joints(masks, tracker, training_data, lens):
            image = capture.image.copy()
            if joints is not None:
                pose_count += 1
                positions = dict(zip(JOINT_NAMES, joints.round(3).tolist(), strict=True))
                print(json.dumps({"t": round(capture.t, 3), **positions}))
                draw_skeleton(image, lens, joints)
            if video:
                video.write_frame(capture.t, image)
    if pose_count == 0:
        raise TransomError(f"{arguments.recording}: no frame shows a whole person clear of the image border")


def _segment_captures(
    captures: Iterable[Capture], size: tuple[int, int]
) -> Iterator[tuple[Capture, Image | None]]:
    """Yield each capture with the mask of its person, or with None."""
    # The detector scales the image to a fixed shoulder width, so this view sets the width of the mask.
    view = View(size, SHOULDER_WIDTH_PIXELS / MASK_WIDTH_PIXELS)
    detector: BlobDetector = choose_method("detector", "gaussian-mixture").build(Setup(view, max_tracks=1))
    for capture in captures:
        detector.detect_motion(Frame(capture.t, capture.image))
        person_mask = _select_largest_blob(detector.segmenter.compute_mask(slice(0, None)))
        for _ in detector.segmenter.update_background():
            pass
        yield capture, person_mask


def _select_largest_blob(foreground: Image) -> Image | None:
    """Return the mask of the largest connected component, or None if it is small or touches the border."""
    label_count, labels, stats, _ = cv2.connectedComponentsWithStats(foreground)
    if label_count == 1:
        return None
    label = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    left, top, width, height, area = stats[label].tolist()
    image_height, image_width = labels.shape
    touches_border = left == 0 or top == 0 or left + width == image_width or top + height == image_height
    if touches_border or area <= MIN_AREA_FRACTION * labels.size:
        return None
    mask: Image = 255 * (labels == label).view(np.uint8)
    return mask


def _estimate_joints(
    masks: Iterable[tuple[Capture, Image | None]],
    tracker: PoseTracker,
    training_data: TrainingData,
    lens: MountedLens,
) -> Iterator[tuple[Capture, FloatArray | None]]:
    """Yield each capture with its joint positions. The tracker restarts after a frame without a mask."""
    rng = np.random.default_rng(SEED)
    previous_t = None
    for capture, mask in masks:
        if mask is None:
            previous_t = None
            yield capture, None
            continue
        silhouette = Silhouette(mask, lens, training_data.body)
        if previous_t is None:
            tracker.initialize_pose(*search_initial_poses(silhouette, training_data.poses, rng))
            elapsed_s = 1 / FPS
        else:
            elapsed_s = capture.t - previous_t
        root, pose = tracker.update(silhouette, elapsed_s)
        previous_t = capture.t
        yield capture, training_data.body.compute_joints(root[None], pose[None])[0]
