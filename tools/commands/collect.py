"""Store the devices' messages in SQLite or PostgreSQL.

Each message is stored once, and acknowledged only after the commit. Missing messages are requested again.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from transom.common.errors import SettingsError
from transom.tools.arguments import parse_positive_number

if TYPE_CHECKING:
    from transom.common.mqtt.settings import MqttSettings
    from transom.server.aggregation.sites import CollectorConfig
    from transom.server.api.supervisor import Service

LOGIN_KEYS = ("username", "password_file", "ca_file", "cert_file", "key_file")
TOPIC_SPECIAL_CHARACTERS = frozenset("/+#")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_collector_arguments(parser, is_mqtt_required=True)


def add_collector_arguments(parser: argparse.ArgumentParser, *, is_mqtt_required: bool) -> None:
    parser.add_argument(
        "--mqtt",
        required=is_mqtt_required,
        metavar="URL",
        help="mqtts://HOST:PORT, or mqtt://HOST:PORT without TLS",
    )
    parser.add_argument(
        "--db", required=True, metavar="FILE_OR_URL", help="a SQLite file, or postgresql://USER@HOST/NAME"
    )
    parser.add_argument("--username", help="the username for the broker")
    parser.add_argument("--password-file", type=Path, metavar="FILE", help="contains the broker password")
    parser.add_argument("--ca-file", type=Path, metavar="FILE", help="the broker's CA certificate")
    parser.add_argument("--cert-file", type=Path, metavar="FILE", help="a client certificate")
    parser.add_argument("--key-file", type=Path, metavar="FILE", help="the key of the client certificate")
    parser.add_argument("--client-id", help="default: derived from the database, the host name and --only")
    parser.add_argument(
        "--only", action="append", default=[], metavar="SITE", help="collect only this site; can be repeated"
    )
    parser.add_argument(
        "--sites", type=Path, metavar="FILE", help="YAML with each site's settings; reloaded when it changes"
    )
    parser.add_argument(
        "--plan",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a site plan whose overlapping cameras count each person once; can be repeated",
    )
    parser.add_argument(
        "--day-starts", default="00:00", metavar="HOUR", help="the start of a business day (default: 00:00)"
    )
    parser.add_argument(
        "--keep-tracks",
        type=_parse_retention_days,
        metavar="DAYS",
        help="delete older track detail, or `forever` (default: 30; forever in a database from 0.1.0)",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.server.api.supervisor import run_services
    from transom.server.ingest.service import Collector

    mqtt = build_mqtt_settings(arguments)
    collector = Collector(mqtt, arguments.db, build_collector_config(arguments), arguments.client_id)
    run_services([collector, *create_fusion_services(arguments)])
    return 0


def create_fusion_services(arguments: argparse.Namespace) -> list["Service"]:
    """Return the service for --plan. Without a plan, numpy and OpenCV are not loaded."""
    if not arguments.plan:
        return []
    from transom.server.db.base import open_database
    from transom.server.multicamera.service import create_fusion_service, load_plans

    plans = load_plans(arguments.plan)
    open_database(arguments.db, write=True).close()
    return [create_fusion_service(arguments.db, plans)]


def build_mqtt_settings(arguments: argparse.Namespace) -> "MqttSettings":
    from transom.common.mqtt.settings import MqttSettings

    with _name_flags_in_errors():
        return MqttSettings(arguments.mqtt, **{key: getattr(arguments, key) for key in LOGIN_KEYS})


def build_collector_config(arguments: argparse.Namespace) -> "CollectorConfig":
    from transom.server.aggregation.sites import CollectorConfig, load_sites, parse_hour
    from transom.server.db.site_filter import SiteFilter

    with _name_flags_in_errors():
        day_starts = parse_hour(arguments.day_starts)
    for site in arguments.only:
        if not site or TOPIC_SPECIAL_CHARACTERS.intersection(site):
            raise SettingsError(
                f"--only: {site!r} is not the name of a site; repeat the option for each site"
            )
    return CollectorConfig(
        site_filter=SiteFilter(tuple(arguments.only)),
        sites=load_sites(arguments.sites) if arguments.sites else None,
        day_starts=day_starts,
        keep_tracks_days=arguments.keep_tracks,
        sites_path=arguments.sites,
    )


def _parse_retention_days(text: str) -> float:
    return math.inf if text.casefold() == "forever" else parse_positive_number(text)


@contextmanager
def _name_flags_in_errors() -> Iterator[None]:
    """Rewrite an error about YAML keys so that it names the command-line flags."""
    from transom.common.config.section import ConfigValidationError

    try:
        yield
    except ConfigValidationError as error:
        message = f"`{error.key[0]}`: {error}".replace("`url`", "--mqtt")
        for key in (*LOGIN_KEYS, "day_starts"):
            message = message.replace(f"`{key}`", f"--{key.replace('_', '-')}")
        raise SettingsError(message) from None
