"""Delete a site and all of its data from the server's database.

First stop the site's devices and delete their retained messages at the broker, or the site returns.
"""

import argparse
import logging

from transom.common.errors import TransomError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db", required=True, metavar="FILE_OR_URL", help="the SQLite file or PostgreSQL URL"
    )
    parser.add_argument("--site", required=True, help="the exact name of the site")
    parser.add_argument("--yes", action="store_true", help="confirm the deletion, which cannot be undone")


def run(arguments: argparse.Namespace) -> int:
    from transom.server.db.base import open_database
    from transom.server.db.erase import erase_site, get_site_id

    with open_database(arguments.db) as database:
        get_site_id(database, arguments.site)
    if not arguments.yes:
        raise TransomError(f"nothing was deleted; add --yes to erase all data of site {arguments.site!r}")
    with open_database(arguments.db, write=True, create=False) as database:
        message_count = erase_site(database, arguments.site)
    log.info(
        "erased site %r with %d messages; backups and devices keep their copies",
        arguments.site,
        message_count,
    )
    return 0
