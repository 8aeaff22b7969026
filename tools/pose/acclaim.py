"""Reads Acclaim motion capture as CMU publishes it: a skeleton (.asf) and its motions (.amc)."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from transom.algorithms.pose.training_data import SAMPLES_PER_S
from transom.algorithms.types import FloatArray
from transom.common.errors import TransomError
from transom.common.units import MIB

MAX_FILE_BYTES = 64 * MIB
MIN_DURATION_S = 1.0
MAX_COORDINATE_M = 1000
INCH_M = 0.0254
ROTATION_CHANNELS = ("rx", "ry", "rz")
TRANSLATION_CHANNELS = ("tx", "ty", "tz")
_LIMB_BONES = ("hipjoint", "femur", "tibia", "clavicle", "humerus", "radius")
JOINT_BONES = ("root", "thorax", "head", *(side + bone for side in "lr" for bone in _LIMB_BONES))
"""The bone that ends at each of `body.JOINT_NAMES`."""
_Y_UP_TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


class _Bone(NamedTuple):
    offset: FloatArray
    axes: FloatArray
    channel_names: list[str]


class _Skeleton(NamedTuple):
    bones: dict[str, _Bone]
    parent_by_bone: dict[str, str]
    """In file order, in which a parent precedes its children."""
    metres_per_unit: float


def read_motion(path: Path, fps: float) -> FloatArray:
    """Return (frames, joints, 3) positions in metres with z up, resampled to SAMPLES_PER_S.

    Args:
        path: An .amc file. Its .asf skeleton must be in the same directory.
        fps: Frame rate of the file.

    Raises:
        TransomError: The skeleton is missing, or either file is malformed or outside the limits.
        OSError: A file cannot be read.
    """
    motion_text = _read_text(path)
    skeleton_path = _find_skeleton_path(path)
    skeleton = _read_skeleton(skeleton_path)
    try:
        joints = _compute_joints(skeleton, _parse_channels(motion_text))
    except (ValueError, LookupError) as error:
        raise TransomError(
            f"{path}: not a complete Acclaim motion for {skeleton_path.name} ({error!r})"
        ) from None
    if len(joints) < MIN_DURATION_S * fps:
        raise TransomError(
            f"{path}: the duration must be at least {MIN_DURATION_S:g} s, got {len(joints) / fps:.2f} s"
        )
    max_coordinate_m = np.abs(joints).max()
    if not max_coordinate_m < MAX_COORDINATE_M:
        raise TransomError(
            f"{path}: coordinates must be below {MAX_COORDINATE_M} m, got {max_coordinate_m:g} m"
        )
    resampled: FloatArray = joints[np.arange(0, len(joints), fps / SAMPLES_PER_S).astype(int)]
    return resampled


def _find_skeleton_path(motion_path: Path) -> Path:
    """Return the .asf file whose name is a prefix of the motion's, or else the only one in the directory."""
    all_paths = [path for path in motion_path.parent.iterdir() if path.suffix.lower() == ".asf"]
    matching_paths = [
        path
        for path in all_paths
        if re.match(rf"{re.escape(path.stem)}([_.-]|$)", motion_path.stem, re.IGNORECASE)
    ]
    candidates = matching_paths or all_paths
    if len(candidates) != 1:
        raise TransomError(
            f"{motion_path}: expected one skeleton in the same directory, such as 02.asf for 02_01.amc, "
            f"found {len(candidates)}"
        )
    return candidates[0]


def _read_text(path: Path) -> str:
    """Return the file's text in lower case, without comments."""
    size_bytes = path.stat().st_size
    if size_bytes > MAX_FILE_BYTES:
        raise TransomError(
            f"{path}: the size must be at most {MAX_FILE_BYTES // MIB} MiB, got {size_bytes} bytes"
        )
    return re.sub("#.*", "", path.read_text("utf-8-sig", "replace")).lower()


def _read_skeleton(path: Path) -> _Skeleton:
    text = _read_text(path)
    try:
        skeleton = _parse_skeleton(text)
    except (ValueError, LookupError, ZeroDivisionError) as error:
        raise TransomError(f"{path}: not an Acclaim skeleton ({error!r})") from None
    for name in JOINT_BONES[1:]:
        if name not in skeleton.parent_by_bone:
            raise TransomError(f"{path}: the bone {name} is missing; bones must have CMU's names")
    return skeleton


def _split_lines(text: str) -> list[list[str]]:
    """Return the words of each non-empty line."""
    return [line.split() for line in text.splitlines() if line.strip()]


def _parse_fields(text: str) -> dict[str, list[str]]:
    return {name: values for name, *values in _split_lines(text)}


def _parse_skeleton(text: str) -> _Skeleton:
    parts = re.split(r"^\s*:(\w+)", text, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    bones = {"root": _Bone(np.zeros(3), np.eye(3), _parse_fields(sections["root"])["order"])}
    for bone_text in re.split(r"\bbegin\b", sections["bonedata"])[1:]:
        fields = _parse_fields(bone_text)
        axis_degrees = np.array(fields["axis"][:3], float)[:, None]
        bones[fields["name"][0]] = _Bone(
            offset=np.array(fields["direction"], float) * float(fields["length"][0]),
            axes=_compute_rotations(dict(zip(ROTATION_CHANNELS, axis_degrees, strict=True)), 1)[0],
            channel_names=fields.get("dof", []),
        )
    children_by_bone = _parse_fields(sections["hierarchy"])
    parent_by_bone = {child: parent for parent, children in children_by_bone.items() for child in children}
    units_per_inch = float(_parse_fields(sections["units"])["length"][0])
    return _Skeleton(bones, parent_by_bone, INCH_M / units_per_inch)


def _parse_channels(text: str) -> dict[str, FloatArray]:
    """Return each bone's values, as (channels, frames)."""
    rows_by_bone: dict[str, list[list[str]]] = {}
    for name, *values in _split_lines(text):
        if values:
            rows_by_bone.setdefault(name, []).append(values)
    return {name: np.array(rows, float).T for name, rows in rows_by_bone.items()}


def _compute_joints(skeleton: _Skeleton, values_by_bone: dict[str, FloatArray]) -> FloatArray:
    """Apply forward kinematics. Return (frames, joints, 3) positions in metres with z up."""
    frame_count = values_by_bone["root"].shape[1]
    channels: dict[str, dict[str, FloatArray]] = {}
    for name, bone in skeleton.bones.items():
        values = values_by_bone[name] if bone.channel_names else ()
        channels[name] = dict(zip(bone.channel_names, values, strict=True))
    rotations = {"root": _compute_rotations(channels["root"], frame_count)}
    positions = {"root": np.column_stack([channels["root"][name] for name in TRANSLATION_CHANNELS])}
    for name, parent in skeleton.parent_by_bone.items():
        bone = skeleton.bones[name]
        local_rotations = _compute_rotations(channels[name], frame_count)
        rotations[name] = rotations[parent] @ bone.axes @ local_rotations @ bone.axes.T
        positions[name] = positions[parent] + rotations[name] @ bone.offset
    joints = np.stack([positions[name] for name in JOINT_BONES], axis=1)
    joints_m: FloatArray = joints * skeleton.metres_per_unit @ _Y_UP_TO_Z_UP
    return joints_m


def _compute_rotations(degrees_by_channel: dict[str, FloatArray], frame_count: int) -> FloatArray:
    """Return (frames, 3, 3) rotations about x, then y, then z. A missing channel is 0."""
    rotations = np.tile(np.eye(3), (frame_count, 1, 1))
    for axis, name in enumerate(ROTATION_CHANNELS):
        angles = degrees_by_channel.get(name, 0) * math.pi / 180
        first_axis = (axis + 1) % 3
        second_axis = (axis + 2) % 3
        axis_rotations = np.tile(np.eye(3), (frame_count, 1, 1))
        axis_rotations[:, first_axis, first_axis] = np.cos(angles)
        axis_rotations[:, first_axis, second_axis] = -np.sin(angles)
        axis_rotations[:, second_axis, first_axis] = np.sin(angles)
        axis_rotations[:, second_axis, second_axis] = np.cos(angles)
        rotations = axis_rotations @ rotations
    return rotations
