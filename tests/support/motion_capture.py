"""Locates the CMU motion capture that the pose tests use."""

from tests.support.commands import SHARED, require_or_skip


def require_motion_directory():
    directory = SHARED / "benchmarks/mocap"
    require_or_skip(directory.exists(), "the motion capture in ../shared")
    return directory
