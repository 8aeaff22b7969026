"""The time and memory goals. Each is an upper limit, and the benchmark that measures it fails above it."""

from collections.abc import Mapping
from enum import Enum

from transom.benchmarks.tables import CheckedTable, format_table


class Goal(Enum):
    CPU_RATIO = ("CPU time, as a fraction of the MOG2 baseline's", 1 / 3, "")
    CPU_RATIO_WITH_ZONE = ("The same, with a zone over the whole image", 1 / 3, "")
    STARTUP_TIME = ("Time from process start to the first processed frame", 1, "s")
    SERVICE_MEMORY = ("Peak resident memory of the service", 110, "MiB")
    DAILY_MEMORY_GROWTH = ("Memory growth from hour 1 to hour 24", 1, "MiB")
    CROSSING_MESSAGE_SIZE = ("Largest crossing message", 200, "bytes")
    DAILY_DISK_WRITES = ("Disk writes in one day", 200, "MB")
    LATENCY_WITHOUT_BROKER = ("Increase in p99 frame latency while the broker is down", 5, "ms")
    LATENCY_WITH_STALLED_DISK = ("Increase in p99 frame latency while the disk stalls", 5, "ms")
    LATENCY_WITH_BACKLOG = ("Increase in p99 frame latency while a backlog is sent", 5, "ms")
    LATENCY_WITH_RECORDING = ("Increase in p99 frame latency during a validation recording", 5, "ms")
    FRAMES_DROPPED_BY_RECORDING = ("Frames not counted during a validation recording", 0, "")
    BACKLOG_SEND_TIME = ("Time to send a backlog of 30 days", 300, "s")
    ANALYTICS_FRAME_TIME = ("Time per frame for 99 lines and 99 zones, with 50 people", 0.5, "ms")

    def __init__(self, description: str, limit: float, unit: str) -> None:
        self.description = description
        self.limit = limit
        self.unit = unit

    def format_value(self, value: float) -> str:
        return f"{round(value, 2):.4g} {self.unit}".rstrip()


def check_goals(measurements: Mapping[Goal, float], note: str = "") -> CheckedTable:
    """Return a table of `measurements` and their limits, followed by `note`, and the missed goals."""
    rows = []
    missed_goals = []
    for goal, value in measurements.items():
        rows.append([goal.description, goal.format_value(value), goal.format_value(goal.limit)])
        if not value <= goal.limit:
            missed_goals.append(
                f"{goal.name} is {value:g}, above the limit of {goal.format_value(goal.limit)}"
            )
    table = format_table(["Measure", "Result", "Limit"], rows)
    return CheckedTable(f"{table}\n\n{note}".rstrip(), missed_goals)
