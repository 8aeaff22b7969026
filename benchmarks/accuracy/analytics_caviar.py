"""Dwell times on the labelled tracks of the CAVIAR lobby, against direct calculations from the labels."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np

from transom.algorithms.counting.line_crossing import DEAD_BAND_SHOULDERS
from transom.algorithms.types import FloatArray, TimedPoint, Track
from transom.appliance.analytics.zones import DEAD_BAND_TIMEOUT_S
from transom.appliance.pipeline.counting_stage import CountingStage
from transom.appliance.settings.load import settings_from_dict
from transom.benchmarks.accuracy.dwell_score import DwellScore
from transom.common.protocol.events import Event, ZoneExit

IMAGE_SIZE = (384, 288)
FPS = 25
SHOULDER_WIDTH = 0.04
DEAD_BAND_PX = DEAD_BAND_SHOULDERS * SHOULDER_WIDTH * IMAGE_SIZE[0]
GRID_SIDE = 3
"""The zones are the cells of a grid over the image, with this many rows and columns."""
ZONE_CELLS = {f"{column}-{row}": (column, row) for column, row in product(range(GRID_SIDE), repeat=2)}
UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
ZONES = {name: {"points": ((UNIT_SQUARE + cell) / GRID_SIDE).tolist()} for name, cell in ZONE_CELLS.items()}
SETTINGS = settings_from_dict({"scene": {"shoulder_width": SHOULDER_WIDTH}, "zones": ZONES})


def read_clips(archive_path: Path) -> Iterator[list[FloatArray]]:
    """Yield each clip's labelled tracks, as (n, 3) arrays of frame number and box centre in pixels."""
    with ZipFile(archive_path) as archive:
        for name in archive.namelist():
            rows_by_person = defaultdict(list)
            for frame in ElementTree.fromstring(archive.read(name)):
                for person in frame.iterfind("objectlist/object"):
                    box = person.findall("box")[0].attrib
                    centre = np.minimum([int(box["xc"]), int(box["yc"])], np.subtract(IMAGE_SIZE, 1)) + 0.5
                    rows_by_person[person.attrib["id"]].append((int(frame.attrib["number"]), *centre))
            yield [np.array(rows) for rows in rows_by_person.values()]


def measure_dwell_times(labelled_tracks: Sequence[FloatArray]) -> dict[str, list[float]]:
    """Return the dwell times that the pipeline's counting stage reports, by zone."""
    tracks_by_time: dict[float, list[Track]] = defaultdict(list)
    for track_id, labels in enumerate(labelled_tracks):
        points = [TimedPoint(*row) for row in (labels / (FPS, IMAGE_SIZE[0], IMAGE_SIZE[0])).tolist()]
        for point in points:
            tracks_by_time[point.t].append(
                Track(track_id, point.t, point.x, point.y, SHOULDER_WIDTH, points[0])
            )
    stage = CountingStage(SETTINGS, SETTINGS.scene.create_view(IMAGE_SIZE))
    events: list[Event] = []
    for t in sorted(tracks_by_time):
        events += stage.update(t, tracks_by_time[t])
    events += stage.finish()
    dwell_times_s = defaultdict(list)
    for event in events:
        if isinstance(event, ZoneExit):
            dwell_times_s[event.zone].append(event.dwell_s)
    return dwell_times_s


def compute_zone_distances(labels: FloatArray, zone: str) -> FloatArray:
    """Return the distance in pixels of each label from `zone`, which is 0 inside it."""
    cell_size = np.divide(IMAGE_SIZE, GRID_SIDE)
    centre = (np.array(ZONE_CELLS[zone]) + 0.5) * cell_size
    dx, dy = np.maximum(np.abs(labels[:, 1:] - centre) - cell_size / 2, 0).T
    distances_px: FloatArray = np.hypot(dx, dy)
    return distances_px


def compute_expected_dwell_times(labels: FloatArray, zone: str) -> list[float]:
    """Apply the definition of a zone visit to a complete track."""
    distances_px = compute_zone_distances(labels, zone)
    is_inside = distances_px == 0
    frame_numbers = labels[is_inside, 0]
    has_left_dead_band = np.diff(np.cumsum(distances_px >= DEAD_BAND_PX)[is_inside]) > 0
    has_timed_out = np.diff(frame_numbers) > DEAD_BAND_TIMEOUT_S * FPS
    visits = np.split(frame_numbers, np.flatnonzero(has_left_dead_band | has_timed_out) + 1)
    min_frame_count = SETTINGS.zones[zone].min_stay_s * FPS
    return [float(np.ptp(visit)) / FPS for visit in visits if (np.diff(visit) == 1).sum() >= min_frame_count]


def compare_dwell_times(archive_path: Path) -> tuple[DwellScore, DwellScore]:
    """Return the scores of single visits, with each person alone, and of the total time per clip and zone."""
    visit_score = DwellScore()
    total_score = DwellScore()
    for labelled_tracks in read_clips(archive_path):
        for labels in labelled_tracks:
            dwell_times_s = measure_dwell_times([labels])
            for zone in ZONES:
                visit_score.add_visits(compute_expected_dwell_times(labels, zone), dwell_times_s[zone])
        dwell_times_s = measure_dwell_times(labelled_tracks)
        for zone in ZONES:
            label_count = sum(
                int((compute_zone_distances(labels, zone) == 0).sum()) for labels in labelled_tracks
            )
            if label_count:
                total_score.add_visits([label_count / FPS], [sum(dwell_times_s[zone])])
    return visit_score, total_score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path, help="a zip file of CAVIAR's XML labels")
    visit_score, total_score = compare_dwell_times(parser.parse_args().archive)
    print(f"zone visits: {visit_score}; maximum error {visit_score.max_error_s:.3f} s")
    print(f"total time per clip and zone: {total_score}")


if __name__ == "__main__":
    main()
