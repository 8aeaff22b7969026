"""Restore a backup into the server's database.

The server can keep running. It then requests from the devices what the backup lacks.
"""

import argparse
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("backup", type=Path, metavar="FILE", help="a file from `transom backup`")
    parser.add_argument(
        "--db", required=True, metavar="FILE_OR_URL", help="the SQLite file or PostgreSQL URL"
    )
    parser.add_argument("--replace", action="store_true", help="overwrite a database that is not empty")


def run(arguments: argparse.Namespace) -> int:
    from transom.server.db.backup import restore_backup

    restore_backup(arguments.backup, arguments.db, may_replace=arguments.replace)
    log.info("restored %s", arguments.backup)
    return 0
