"""Measure the tables of docs/trackers.md."""

from transom.benchmarks.accuracy.trackers import assignment, mot, poses, reidentification, single_object
from transom.benchmarks.tables import run_tables

if __name__ == "__main__":
    run_tables(
        __doc__,
        {
            "mot": lambda data: mot.create_table(data / "benchmarks/mot"),
            "assignment": lambda data: assignment.create_table(),
            "followers": lambda data: single_object.create_otb_table(data / "benchmarks/sot"),
            "miltrack": lambda data: single_object.create_miltrack_table(data / "benchmarks/sot"),
            "recognition": lambda data: reidentification.create_table(data / "benchmarks/mot/PETS09-S2L1"),
            "pose": lambda data: poses.create_table(data / "benchmarks/mocap"),
        },
    )
