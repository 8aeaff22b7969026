"""Write a backup of the server's database to one file.

The server can keep running. The backup is a SQLite file, also of a PostgreSQL database.
"""

import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--db", required=True, metavar="FILE_OR_URL", help="the SQLite file or PostgreSQL URL"
    )
    parser.add_argument(
        "--output", "-o", required=True, type=Path, metavar="FILE", help="the new backup file"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.server.db.backup import create_backup

    create_backup(arguments.db, arguments.output)
    log.info("wrote %s", arguments.output)
    return 0
