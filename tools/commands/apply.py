"""Apply new settings, and roll back if the service does not stay healthy.

The sections in DRAFT replace those of the configuration; the others stay. With --merge, only the keys in
DRAFT change. Without DRAFT, the configuration file is applied as edited. Every changed key is printed. The
earlier settings are saved beside the file, with the suffix `.previous`.
"""

import argparse
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from transom.common.errors import SettingsError
from transom.tools.arguments import add_config_argument, parse_positive_number

if TYPE_CHECKING:
    from transom.tools.commissioning.drafts import Draft

STANDARD_INPUT_PATH = Path("-")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "draft",
        type=Path,
        nargs="?",
        metavar="DRAFT",
        help="a YAML file of new settings; - is standard input",
    )
    source.add_argument(
        "--rollback", action="store_true", help="return to the settings before the last change"
    )
    add_config_argument(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--merge", action="store_true", help="change only the keys in DRAFT; null removes a key"
    )
    mode.add_argument("--whole", action="store_true", help="remove the sections that DRAFT omits")
    parser.add_argument("--dry-run", action="store_true", help="print the difference, and change nothing")
    parser.add_argument(
        "--trial",
        type=parse_positive_number,
        default=10,
        metavar="SECONDS",
        help="how long the service must stay healthy (default: %(default)s)",
    )
    parser.add_argument(
        "--wait",
        type=parse_positive_number,
        default=30,
        metavar="SECONDS",
        help="timeout for it to become healthy (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.appliance.control.trial import TrialLimits
    from transom.tools.commissioning.apply import apply_settings, describe_changes

    draft = _read_draft(arguments)
    if arguments.dry_run:
        print(describe_changes(arguments.config, draft))
        return 0
    # A dropped SSH connection must not interrupt the trial, and SIGTERM must trigger the rollback.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    limits = TrialLimits(healthy_duration_s=arguments.trial, timeout_s=arguments.wait)
    print(apply_settings(arguments.config, draft, limits))
    return 0


def _read_draft(arguments: argparse.Namespace) -> "Draft | None":
    from transom.common.config.yaml_loader import read_document, read_stream
    from transom.tools.commissioning.apply import read_rollback_draft
    from transom.tools.commissioning.drafts import Draft, DraftMode

    if arguments.merge and arguments.draft is None:
        raise SettingsError("--merge needs DRAFT: a file, or - for standard input")
    if arguments.rollback:
        return read_rollback_draft(arguments.config)
    if arguments.draft is None:
        return None
    mode: DraftMode = "sections"
    if arguments.merge:
        mode = "keys"
    if arguments.whole:
        mode = "whole"
    if arguments.draft == STANDARD_INPUT_PATH:
        path = Path("<stdin>")
        return Draft(read_stream(sys.stdin.buffer, path), path, mode)
    return Draft(read_document(arguments.draft), arguments.draft, mode)
