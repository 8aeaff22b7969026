"""Runs `transom site`: reads the track events, analyses them, and writes the results."""

import argparse
import logging
import math
import sys
from pathlib import Path

import msgspec

from transom.server.db.base import open_database
from transom.server.db.queries.sites import get_sites
from transom.server.db.site_filter import SiteFilter
from transom.server.multicamera.database_input import read_business_day
from transom.server.multicamera.journeys import analyse_site
from transom.server.multicamera.plan import SitePlan, load_plan
from transom.server.multicamera.recording_input import read_recordings
from transom.server.multicamera.results import build_records, format_summary
from transom.server.multicamera.window_fusion import WindowFusion, list_windows

STDOUT_PATH = Path("-")

logger = logging.getLogger(__name__)


def run_site(arguments: argparse.Namespace) -> None:
    """Run the command with the `arguments` that `tools.commands.site` has parsed and checked."""
    plan = load_plan(arguments.plan)
    if arguments.db:
        site, day, start_time, end_time, events = read_business_day(arguments.db, plan, arguments.day)
        title = f"{plan.site}, {day}"
        if arguments.store:
            _store_fusion(arguments.db, plan, site, list_windows(start_time, end_time))
    else:
        events = read_recordings(plan, arguments.recordings, dict(arguments.began))
        start_time = -math.inf
        end_time = math.inf
        title = plan.site
    active_cameras = {event.device.casefold() for event in events if start_time <= event.time < end_time}
    for camera in plan.cameras:
        if camera.casefold() not in active_cameras:
            logger.warning("%s: no tracks; people outside the other cameras' views are not counted", camera)

    records = build_records(analyse_site(plan, events).journeys, start_time, end_time)
    summary_stream = sys.stdout
    if arguments.events == STDOUT_PATH:
        sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(records))
        summary_stream = sys.stderr
    elif arguments.events:
        arguments.events.write_bytes(msgspec.json.Encoder().encode_lines(records))
    print(title, *format_summary(records, plan.lines), sep="\n", file=summary_stream)


def _store_fusion(target: str, plan: SitePlan, site_name: str, window_starts_s: range) -> None:
    with open_database(target, write=True, create=False) as database:
        [site] = get_sites(database, SiteFilter((site_name,)))
        fusion = WindowFusion(database, plan, site)
        for start_s in window_starts_s:
            fusion.fuse_window(start_s)
