"""Frame latency and memory of `transom run`, without and with a validation recording."""

import time
from pathlib import Path
from typing import Any, NamedTuple

from transom.appliance.control.client import ServiceClient
from transom.appliance.recording.store import RecordingStore
from transom.appliance.service.health import METRICS_WINDOW_S
from transom.benchmarks.reliability.footprint import run_service
from transom.benchmarks.waiting import wait_until
from transom.common.units import MIB, MINUTE_S
from transom.hal.memory import read_memory_usage

WINDOW_COUNT = 6
WARM_UP_S = 3.0
RECORDING_ID = "00000001"


class ServiceCost(NamedTuple):
    latency_ms_p99: float
    """The highest of `WINDOW_COUNT` health reports."""
    peak_rss_mb: float
    dropped_frame_count: int


class RecordingCost(NamedTuple):
    control: ServiceCost
    recording: ServiceCost
    recorder_rss_mb: float
    mb_per_minute: float


def measure_recording_cost(control_config_path: Path, config_path: Path) -> RecordingCost:
    """Run two services, of which the second records. Both files must loop the same clip in real time.

    They run together, so that they see the same people and the same load of the machine.
    """
    with run_service(control_config_path) as control_pid, run_service(config_path) as pid:
        control_client = ServiceClient(control_config_path)
        client = ServiceClient(config_path)
        store = RecordingStore(client.state_dir)
        time.sleep(WARM_UP_S)
        control_reports = [control_client.get_status().health]
        reports = [client.get_status().health]
        client.send_request("schedule_recording", id=RECORDING_ID, duration_s=10 * MINUTE_S, user="benchmark")
        wait_until(lambda: store.get_size_bytes(RECORDING_ID))
        for _ in range(WINDOW_COUNT):
            time.sleep(METRICS_WINDOW_S)
            control_reports.append(control_client.get_status().health)
            reports.append(client.get_status().health)
        child_lists = Path(f"/proc/{pid}/task").glob("*/children")
        (recorder_pid,) = (int(child) for path in child_lists for child in path.read_text().split())
        duration_minutes = WINDOW_COUNT * METRICS_WINDOW_S / MINUTE_S
        return RecordingCost(
            control=_summarize_reports(control_reports, control_pid),
            recording=_summarize_reports(reports, pid),
            recorder_rss_mb=read_memory_usage(recorder_pid).peak_rss_mb,
            mb_per_minute=store.get_size_bytes(RECORDING_ID) / MIB / duration_minutes,
        )


def _summarize_reports(health_reports: list[dict[str, Any]], pid: int) -> ServiceCost:
    """The first report is from before the recording, and has the frames that the start-up dropped."""
    initial_report, *reports = health_reports
    return ServiceCost(
        latency_ms_p99=max(report["latency_ms_p99"] for report in reports),
        peak_rss_mb=read_memory_usage(pid).peak_rss_mb,
        dropped_frame_count=reports[-1]["dropped_frames"] - initial_report["dropped_frames"],
    )
