"""Serve the dashboard, the HTTP API and alerts.

With --mqtt it also stores the devices' messages, like `transom collect`. While no user exists, it prints a
one-time link with which the first admin is created.
"""

import argparse
import logging
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from transom.common.errors import SettingsError, TransomError
from transom.tools.commands import collect

if TYPE_CHECKING:
    from transom.common.mqtt.settings import MqttSettings
    from transom.server.aggregation.sites import CollectorConfig
    from transom.server.api.supervisor import Service

log = logging.getLogger(__name__)

DEFAULT_LISTEN_ADDRESS = "127.0.0.1:8080"


class ListenAddress(NamedTuple):
    host: str
    port: int


def add_arguments(parser: argparse.ArgumentParser) -> None:
    collect.add_collector_arguments(parser, is_mqtt_required=False)
    parser.add_argument(
        "--listen",
        type=parse_listen_address,
        default=DEFAULT_LISTEN_ADDRESS,
        metavar="HOST:PORT",
        help="default: %(default)s; port 0 selects a free port",
    )
    parser.add_argument("--alerts", type=Path, metavar="FILE", help="YAML that says where notifications go")
    parser.add_argument(
        "--releases", type=Path, metavar="DIRECTORY", help="holds the bundles of `transom fleet update`"
    )
    parser.add_argument("--tls-cert", type=Path, metavar="FILE", help="serve HTTPS with this PEM certificate")
    parser.add_argument("--tls-key", type=Path, metavar="FILE", help="the key of --tls-cert")


def parse_listen_address(text: str) -> ListenAddress:
    error = argparse.ArgumentTypeError(
        f"expected HOST:PORT, such as 0.0.0.0:8080 or [::1]:8080, got {text!r}"
    )
    try:
        url = urlsplit(f"//{text}")
        port = url.port
    except ValueError:
        raise error from None
    if not url.hostname or port is None or url.netloc != text:
        raise error
    return ListenAddress(url.hostname, port)


def run(arguments: argparse.Namespace) -> int:
    try:
        from transom.server.api.app import create_app
    except ModuleNotFoundError as error:
        raise TransomError(f"{error}; in the checkout, run pip install '.[server]'") from None
    from transom.server.access.setup_tokens import create_setup_token
    from transom.server.aggregation.site_config import apply_sites_file
    from transom.server.api.connection_pool import ConnectionPool
    from transom.server.api.http_service import HttpService
    from transom.server.api.supervisor import run_services
    from transom.server.db.base import open_database
    from transom.server.fleet.release_store import ReleaseStore

    if arguments.tls_key and not arguments.tls_cert:
        raise SettingsError("--tls-key needs --tls-cert")
    mqtt = collect.build_mqtt_settings(arguments) if arguments.mqtt else None
    config = collect.build_collector_config(arguments)
    with closing(ConnectionPool(arguments.db)) as pool:
        host, port = arguments.listen
        app = create_app(pool, ReleaseStore(arguments.releases) if arguments.releases else None)
        http_service = HttpService(app, host, port, arguments.tls_cert, arguments.tls_key)
        services = _create_services(arguments, config, mqtt)
        with open_database(arguments.db, write=True) as database:
            apply_sites_file(database, config)
        with pool.open_transaction() as database:
            setup_token = create_setup_token(database, time.time())
        if setup_token:
            log.info("no user exists; open this one-time link to create the first admin:")
            print(f"{http_service.url}/setup#{setup_token}", flush=True)
        run_services([http_service, *services])
    return 0


def _create_services(
    arguments: argparse.Namespace, config: "CollectorConfig", mqtt: "MqttSettings | None"
) -> list["Service"]:
    from transom.server.alerts.services import create_alert_services
    from transom.server.alerts.settings import AlertSettings, load_alert_settings
    from transom.server.fleet.relay import FleetRelay
    from transom.server.ingest.service import Collector
    from transom.server.ingest.sites_watcher import SitesFileWatcher
    from transom.server.occupancy.publisher import OccupancyPublisher

    alert_settings = load_alert_settings(arguments.alerts) if arguments.alerts else AlertSettings()
    services: list[Service] = [*create_alert_services(arguments.db, alert_settings)]
    services += collect.create_fusion_services(arguments)
    if mqtt:
        services.append(Collector(mqtt, arguments.db, config, arguments.client_id))
        services.append(OccupancyPublisher(mqtt, arguments.db, config.site_filter))
        services.append(FleetRelay(mqtt, arguments.db, config.site_filter))
    elif config.sites_path:
        services.append(SitesFileWatcher(arguments.db, config))
    return services
