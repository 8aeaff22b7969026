"""Converts the seven views of WILDTRACK (Chavdarova et al. 2018) to a site plan and device track events.

The data set has boxes at 2 Hz. They are interpolated, degraded with noise and misses, and given without their
identities to the device's tracker.
"""

import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np

from transom.algorithms.geometry.floor import CHEST_HEIGHT_M
from transom.algorithms.types import FloatArray
from transom.benchmarks.datasets.camera_events import collect_track_events, generate_blank_captures
from transom.server.db.queries.events import StoredEvent
from transom.server.multicamera.plan import SitePlan, decode_plan

CAMERA_NAMES = ("CVLab1", "CVLab2", "CVLab3", "CVLab4", "IDIAP1", "IDIAP2", "IDIAP3")
IMAGE_SIZE = (1920, 1080)
DEVICE_IMAGE_SIZE = (160, 90)
LABEL_INTERVAL_S = 0.5
FRAMES_PER_LABEL = 5
FPS = FRAMES_PER_LABEL / LABEL_INTERVAL_S
BOX_HEIGHT_M = 1.8
INVISIBLE_BOX = [-1, -1, -1, -1]
GRID_COLUMN_COUNT = 480
GRID_SPACING_M = 0.025
GRID_ORIGIN_M = (-3, -9)
CENTIMETRES_PER_METRE = 100
MIN_DEVICE_HEIGHT_M = 1.9
FLOOR_MARK_FRACTIONS = np.array([[0.1, 0.6], [0.9, 0.6], [0.9, 0.95], [0.1, 0.95]])
NOISE_STD_BOX_HEIGHTS = 0.02
MISS_PROBABILITY = 0.1
OCCLUSION_S = 2.0
OCCLUSION_PROBABILITY = 0.05
"""Probability that a camera misses a person throughout an interval of `OCCLUSION_S`."""
MAX_CLOCK_OFFSET_S = 0.5


@dataclass(frozen=True)
class WildtrackDataset:
    plan: SitePlan
    events_by_camera: dict[str, list[StoredEvent]]
    clock_offsets_s: dict[str, float]
    ground_truth: list[dict[int, FloatArray]]
    """For each labelled frame, the floor position in metres by person ID."""

    @property
    def all_events(self) -> list[StoredEvent]:
        return [event for events in self.events_by_camera.values() for event in events]


def load_wildtrack(directory: Path, seed: int = 0, label_frame_count: int | None = None) -> WildtrackDataset:
    """Load the first `label_frame_count` labelled frames, or all. `seed` selects the noise and clocks."""
    with zipfile.ZipFile(directory / "annotations_positions.zip") as archive:
        labels = [json.loads(archive.read(name)) for name in sorted(archive.namelist())[:label_frame_count]]
    ground_truth = [
        {person["personID"]: _decode_position(person["positionID"]) for person in frame} for frame in labels
    ]
    cameras = {name: _build_camera_config(directory / "calibrations", name) for name in CAMERA_NAMES}
    rng = np.random.default_rng(seed)
    offsets_s = rng.uniform(-MAX_CLOCK_OFFSET_S, MAX_CLOCK_OFFSET_S, len(CAMERA_NAMES))
    clock_offsets_s = dict(zip(CAMERA_NAMES, (offsets_s - offsets_s.mean()).tolist(), strict=True))
    events_by_camera = {}
    for view_index, name in enumerate(CAMERA_NAMES):
        detections = _simulate_detections(labels, view_index, rng)
        events_by_camera[name] = _track_detections(name, cameras[name], detections, clock_offsets_s[name])
    plan = decode_plan({"site": "wildtrack", "cameras": cameras})
    return WildtrackDataset(plan, events_by_camera, clock_offsets_s, ground_truth)


def _decode_position(position_id: int) -> FloatArray:
    row, column = divmod(position_id, GRID_COLUMN_COUNT)
    return np.array([GRID_ORIGIN_M[0] + column * GRID_SPACING_M, GRID_ORIGIN_M[1] + row * GRID_SPACING_M])


def _read_xml_array(path: Path, element: str) -> FloatArray:
    return np.array(ElementTree.parse(path).findtext(element, "").split(), np.float64)


def _build_camera_config(calibration_directory: Path, name: str) -> dict[str, Any]:
    """Return only what an installer could measure: the camera's position, and four floor marks."""
    intrinsics_path = calibration_directory / "intrinsic_zero" / f"intr_{name}.xml"
    extrinsics_path = calibration_directory / "extrinsic" / f"extr_{name}.xml"
    camera_matrix = _read_xml_array(intrinsics_path, "camera_matrix/data").reshape(3, 3)
    rotation, _ = cv2.Rodrigues(_read_xml_array(extrinsics_path, "rvec"))
    position_m = -rotation.T @ _read_xml_array(extrinsics_path, "tvec") / CENTIMETRES_PER_METRE
    homogeneous_pixels = np.column_stack(
        [FLOOR_MARK_FRACTIONS * IMAGE_SIZE, np.ones(len(FLOOR_MARK_FRACTIONS))]
    )
    rays = homogeneous_pixels @ np.linalg.inv(camera_matrix).T @ rotation
    floor_points_m = position_m[:2] - rays[:, :2] / rays[:, 2:] * position_m[2]
    pairs = zip(FLOOR_MARK_FRACTIONS.tolist(), floor_points_m.tolist(), strict=True)
    marks = [{"picture": image_point, "metres": floor_point} for image_point, floor_point in pairs]
    return {
        "at": position_m[:2].tolist(),
        "height_m": float(position_m[2]),
        "size": IMAGE_SIZE,
        "floor": marks,
    }


def _simulate_detections(labels: list[Any], view_index: int, rng: np.random.Generator) -> list[FloatArray]:
    """Return each frame's (n, 2) chest points in fractions of the image, in random order."""
    boxes_by_person: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for label_index, frame in enumerate(labels):
        for person in frame:
            box = [person["views"][view_index][key] for key in ("xmin", "ymin", "xmax", "ymax")]
            if box != INVISIBLE_BOX:
                boxes_by_person[person["personID"]][label_index] = box
    frames: list[list[FloatArray]] = [[] for _ in range((len(labels) - 1) * FRAMES_PER_LABEL + 1)]
    for boxes in boxes_by_person.values():
        is_occluded = rng.random(len(frames)) < OCCLUSION_PROBABILITY
        for frame_index, (left, top, right, bottom) in _interpolate_boxes(boxes):
            chest = ((left + right) / 2, bottom + (top - bottom) * CHEST_HEIGHT_M / BOX_HEIGHT_M)
            point = rng.normal(chest, NOISE_STD_BOX_HEIGHTS * abs(bottom - top)) / IMAGE_SIZE
            is_missed = rng.random() < MISS_PROBABILITY or is_occluded[int(frame_index / FPS / OCCLUSION_S)]
            if not is_missed and point.min() >= 0 and point.max() <= 1:
                frames[frame_index].append(point)
    return [rng.permutation(np.reshape(points, (-1, 2))) for points in frames]


def _interpolate_boxes(boxes: dict[int, list[int]]) -> Iterator[tuple[int, FloatArray]]:
    """Yield (frame index, box) for each label, and for the frames between consecutive labels."""
    for label_index, box in boxes.items():
        change = np.subtract(boxes.get(label_index + 1, box), box)
        for step in range(FRAMES_PER_LABEL if label_index + 1 in boxes else 1):
            yield label_index * FRAMES_PER_LABEL + step, box + change * step / FRAMES_PER_LABEL


def _track_detections(
    name: str, camera_config: dict[str, Any], detections: list[FloatArray], clock_offset_s: float
) -> list[StoredEvent]:
    scene_config = {
        "floor": camera_config["floor"],
        "height_m": max(camera_config["height_m"], MIN_DEVICE_HEIGHT_M),
    }
    captures = generate_blank_captures(DEVICE_IMAGE_SIZE, len(detections) / FPS, FPS)
    return collect_track_events(
        name, scene_config, DEVICE_IMAGE_SIZE, captures, clock_offset_s, lambda t: detections[round(t * FPS)]
    )
