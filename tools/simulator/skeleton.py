"""Poses a skeleton, and transforms the parts that are attached to it."""

import math
from typing import NamedTuple

import numpy as np

from transom.algorithms.jit import kernel
from transom.tools.simulator.camera import Floats
from transom.tools.simulator.primitives import (
    AXES,
    CENTRE,
    CHEST,
    ELBOW,
    FOOT,
    HALF_LENGTH,
    HAND,
    HEAD,
    HIP,
    HIPS,
    JOINT_A,
    JOINT_B,
    KNEE,
    NECK,
    OFFSET_A,
    OFFSET_B,
    RADII,
    SHOULDER,
)

THIGH_M = 0.43
SHIN_M = 0.42
ANKLE_M = 0.07
UPPER_ARM_M = 0.29
FOREARM_M = 0.29
CHEST_ABOVE_HIPS_M = 0.38
NECK_ABOVE_HIPS_M = 0.54
SEAT_M = 0.54


class Arm(NamedTuple):
    """Joint angles in radians, and the relative amplitude of the swing while walking."""

    flexion: float = 0.0
    elbow_flexion: float = 0.25
    abduction: float = 0.12
    swing: float = 1.0


class Posture(NamedTuple):
    """The static pose of a body that is 1.72 m tall. Angles are radians."""

    half_shoulder_width_m: float = 0.18
    lean: float = 0.05
    head_pitch: float = 0.1
    head_yaw: float = 0.0
    seated: float = 0.0
    left: Arm = Arm()
    right: Arm = Arm()

    def as_array(self) -> Floats:
        return np.array([*self[:5], *self.left, *self.right], np.float32)

    @property
    def chest_height_m(self) -> float:
        hips = SEAT_M if self.seated else THIGH_M + SHIN_M + ANKLE_M
        return hips + CHEST_ABOVE_HIPS_M * math.cos(self.lean)


@kernel
def _set_joint(joints: Floats, joint: int, parent: int, x: float, y: float, z: float) -> None:
    """Set a joint's position, row 3, relative to its parent. Rows 0 to 2 are its axes."""
    for axis, offset in enumerate((np.float32(x), np.float32(y), np.float32(z))):
        joints[joint, 3, axis] = joints[parent, 3, axis] + offset


@kernel
def _set_frame(joints: Floats, joint: int, yaw: float, pitch: float) -> None:
    cos_yaw = math.cos(yaw)
    sin_yaw = math.sin(yaw)
    cos_pitch = math.cos(pitch)
    sin_pitch = math.sin(pitch)
    right = joints[joint, 0]
    forward = joints[joint, 1]
    up = joints[joint, 2]
    right[0] = cos_yaw
    right[1] = sin_yaw
    right[2] = 0.0
    forward[0] = -sin_yaw * cos_pitch
    forward[1] = cos_yaw * cos_pitch
    forward[2] = -sin_pitch
    up[0] = -sin_yaw * sin_pitch
    up[1] = cos_yaw * sin_pitch
    up[2] = cos_pitch


@kernel
def pose_joints(joints: Floats, posture: Floats, phase: float, stride: float, idle_phase: float) -> None:
    """Fill `joints` (JOINT_COUNT, 4, 3), with the chest above the origin. `stride` is 1 at walking speed."""
    half_width_m = posture[0]
    lean = posture[1]
    head_pitch = posture[2]
    head_yaw = posture[3]
    seated = posture[4]
    stride *= 1 - seated
    joints[:] = 0
    for joint in range(len(joints)):
        _set_frame(joints, joint, 0.0, 0.0)
    twist = 0.13 * stride * math.sin(phase) + 0.12 * math.sin(idle_phase * 0.7)
    _set_frame(joints, CHEST, twist, lean)
    _set_frame(joints, NECK, twist, lean)
    _set_frame(
        joints,
        HEAD,
        head_yaw + 0.3 * math.sin(idle_phase),
        lean + head_pitch + 0.1 * math.sin(idle_phase * 1.3),
    )
    hip_height_m = THIGH_M + SHIN_M + ANKLE_M - 0.04 * stride * math.sin(phase) ** 2
    lean_sin = math.sin(lean)
    lean_cos = math.cos(lean)
    _set_joint(joints, HIPS, 0, 0.0, -CHEST_ABOVE_HIPS_M * lean_sin, SEAT_M if seated else hip_height_m)
    _set_joint(joints, CHEST, HIPS, 0.0, CHEST_ABOVE_HIPS_M * lean_sin, CHEST_ABOVE_HIPS_M * lean_cos)
    _set_joint(joints, NECK, HIPS, 0.0, NECK_ABOVE_HIPS_M * lean_sin, NECK_ABOVE_HIPS_M * lean_cos)
    neck_pitch = lean + 0.6 * head_pitch + 0.15
    _set_joint(
        joints,
        HEAD,
        NECK,
        0.02 * math.sin(idle_phase),
        0.15 * math.sin(neck_pitch),
        0.15 * math.cos(neck_pitch),
    )
    for side in range(2):
        sign = 2.0 * side - 1
        cycle = phase + math.pi * side
        thigh = 1.5 if seated else stride * (0.4 * math.sin(cycle) + 0.08)
        shin = 0.1 if seated else thigh - stride * (0.12 + 0.85 * max(0.0, math.cos(cycle + 0.6)) ** 2)
        _set_joint(joints, HIP + side, HIPS, sign * 0.09, 0.0, 0.0)
        _set_joint(
            joints, KNEE + side, HIP + side, 0.0, THIGH_M * math.sin(thigh), -THIGH_M * math.cos(thigh)
        )
        _set_joint(joints, FOOT + side, KNEE + side, 0.0, SHIN_M * math.sin(shin), -SHIN_M * math.cos(shin))
        _set_frame(joints, FOOT + side, -0.15 * sign, -0.6 * shin)

        arm = posture[5 + 4 * side :]
        upper_arm = (
            arm[0] - 0.36 * arm[3] * stride * math.sin(cycle) + 0.06 * math.sin(idle_phase * 1.7 + side)
        )
        forearm = upper_arm + arm[1] + 0.3 * max(upper_arm, 0.0) * arm[3]
        shoulder_x = sign * half_width_m
        _set_joint(
            joints, SHOULDER + side, NECK, shoulder_x * math.cos(twist), shoulder_x * math.sin(twist), -0.075
        )
        lateral_m = sign * UPPER_ARM_M * math.sin(arm[2])
        length = UPPER_ARM_M * math.cos(arm[2])
        _set_joint(
            joints,
            ELBOW + side,
            SHOULDER + side,
            lateral_m,
            length * math.sin(upper_arm),
            -length * math.cos(upper_arm),
        )
        lateral_m = 0.5 * lateral_m - sign * 0.07 * arm[1]
        _set_joint(
            joints,
            HAND + side,
            ELBOW + side,
            lateral_m,
            FOREARM_M * math.sin(forearm),
            -FOREARM_M * math.cos(forearm),
        )


@kernel
def _get_endpoint(joints: Floats, part: Floats, joint_column: int, offset_column: int, axis: int) -> float:
    joint = int(part[joint_column])
    total = joints[joint, 3, axis]
    for row in range(3):
        total += part[offset_column + row] * joints[joint, row, axis]
    return float(total)


@kernel
def transform_parts(
    parts: Floats, joints: Floats, x: float, y: float, heading: float, scale: float
) -> Floats:
    """Return the solids of a posed model that stands at (x, y) and faces `heading`."""
    solids = parts.copy()
    # A model's forward axis is y.
    cos = math.sin(heading)
    sin = -math.cos(heading)
    frame = np.empty((4, 3), np.float32)
    for index in range(len(parts)):
        part = parts[index]
        solid = solids[index]
        joint = joints[int(part[JOINT_A])]
        for axis in range(3):
            start = _get_endpoint(joints, part, JOINT_A, OFFSET_A, axis)
            end = _get_endpoint(joints, part, JOINT_B, OFFSET_B, axis)
            frame[2, axis] = end - start
            frame[3, axis] = scale * (start + end) / 2
        length = math.sqrt(frame[2, 0] ** 2 + frame[2, 1] ** 2 + frame[2, 2] ** 2)
        for axis in range(3):
            frame[2, axis] = frame[2, axis] / length if length > 1e-4 else joint[2, axis]
        # The first axis is the joint's right axis, or its forward axis if the part lies along the right one.
        for row in range(2):
            along = joint[row, 0] * frame[2, 0] + joint[row, 1] * frame[2, 1] + joint[row, 2] * frame[2, 2]
            if abs(along) < 0.8:
                for axis in range(3):
                    frame[0, axis] = (joint[row, axis] - along * frame[2, axis]) / math.sqrt(1 - along**2)
                break
        for axis in range(3):
            second = (axis + 1) % 3
            third = (axis + 2) % 3
            frame[1, axis] = frame[2, second] * frame[0, third] - frame[2, third] * frame[0, second]
        for row in range(4):
            column = CENTRE if row == 3 else AXES + 3 * row
            solid[column] = cos * frame[row, 0] - sin * frame[row, 1]
            solid[column + 1] = sin * frame[row, 0] + cos * frame[row, 1]
            solid[column + 2] = frame[row, 2]
        solid[CENTRE] += x
        solid[CENTRE + 1] += y
        solid[HALF_LENGTH] = length / 2 / part[RADII + 2]
        for axis in range(3):
            solid[RADII + axis] *= scale
    return solids
