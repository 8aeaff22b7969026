"""Run the whole product on a simulated doorway, or on a simulated chain of shops.

Counts rendered people, prints the counts beside the true values, and writes an annotated video. Shows the
MQTT messages through a local Mosquitto or, if Mosquitto is not installed, prints the events.
With --fleet, serves the dashboard of a simulated chain on loopback instead, until it is interrupted.
"""

import argparse
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from transom.common.errors import SettingsError
from transom.tools.arguments import parse_positive_number

if TYPE_CHECKING:
    from transom.tools.fleet_demo.command import HistoryBatch

DEFAULT_DURATION_S = 30
DEFAULT_VIDEO_PATH = Path("transom-demo.mp4")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seconds", type=parse_positive_number, help=f"the duration (default: {DEFAULT_DURATION_S})"
    )
    parser.add_argument("--seed", type=int, default=1, help="the scene's random seed (default: %(default)s)")
    parser.add_argument(
        "--render", type=Path, metavar="OUT.mp4", help=f"the annotated video (default: {DEFAULT_VIDEO_PATH})"
    )
    parser.add_argument("--fleet", action="store_true", help="serve the dashboard of a simulated chain")
    parser.add_argument("--open", action="store_true", help="with --fleet, open the dashboard in a browser")


def run(arguments: argparse.Namespace) -> int:
    if arguments.fleet:
        _run_fleet(arguments)
    else:
        _run_doorway(arguments)
    return 0


def _run_doorway(arguments: argparse.Namespace) -> None:
    from transom.tools.demo import run_demo

    if arguments.open:
        raise SettingsError("--open needs --fleet")
    run_demo(arguments.seed, arguments.seconds or DEFAULT_DURATION_S, arguments.render or DEFAULT_VIDEO_PATH)


def _run_fleet(arguments: argparse.Namespace) -> None:
    from transom.tools.fleet_demo.command import run_fleet_demo

    if arguments.seconds or arguments.render:
        raise SettingsError("--seconds and --render do not apply to --fleet, which runs until interrupted")
    with suppress(KeyboardInterrupt):
        run_fleet_demo(arguments.seed, _store_history, opens_browser=arguments.open)


def _store_history(database_path: Path, sites_path: Path, batches: Iterable["HistoryBatch"]) -> None:
    """Store each batch as if it had arrived at its time."""
    from transom.server.aggregation.rollups import update_rollups
    from transom.server.aggregation.sites import CollectorConfig, load_sites
    from transom.server.alerts.devices import get_device_conditions
    from transom.server.alerts.health_history import record_health
    from transom.server.db.base import open_database
    from transom.server.db.schema import write_transaction
    from transom.server.ingest.decoder import RawMessage
    from transom.server.ingest.store import MessageStore

    logging.getLogger("transom.server").setLevel(logging.WARNING)
    with open_database(str(database_path), write=True) as database:
        store = MessageStore(database)
        for batch in batches:
            store.store_batch([RawMessage(*message) for message in batch.messages], batch.time_s)
            with write_transaction(database):
                record_health(database, get_device_conditions(database, batch.time_s), {}, batch.time_s)
        list(update_rollups(database, CollectorConfig(sites=load_sites(sites_path))))
