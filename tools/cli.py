"""Entry point of the `transom` command."""

import argparse
import importlib
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence

from transom.common.errors import TransomError
from transom.hal.camera.base import CameraError
from transom.tools import commands
from transom.tools.command_groups import format_command_groups

EXIT_FAILURE = 1
EXIT_INTERRUPTED = 130
EXIT_BROKEN_PIPE = 141


class _VersionAction(argparse.Action):
    """Like argparse's `version` action, but reads the package metadata only when invoked."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"transom {version('transom')}")
        parser.exit()


def build_parser(selected_command: str | None = None) -> argparse.ArgumentParser:
    """Return a parser with one subcommand for each module in `transom.tools.commands`.

    If `selected_command` names one of them, the others are omitted, which saves the service memory.
    """
    parser = argparse.ArgumentParser(
        prog="transom",
        description="Count people under a ceiling camera.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_VersionAction, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(
        metavar="COMMAND", required=True, help="one of those below; `transom COMMAND --help` describes it"
    )
    summaries = {}
    command_names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    is_selected = selected_command in command_names
    for command_name in [selected_command] if selected_command and is_selected else command_names:
        module = importlib.import_module(f"{commands.__name__}.{command_name.replace('-', '_')}")
        summaries[command_name] = (module.__doc__ or "").partition("\n")[0]
        subparser = subparsers.add_parser(command_name, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    if not is_selected:
        parser.epilog = format_command_groups(summaries)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. Expected errors are printed without a traceback."""
    _limit_native_library_resources()
    argv = sys.argv[1:] if argv is None else argv
    arguments = build_parser(argv[0] if argv else None).parse_args(argv)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("transom").setLevel(logging.INFO)
    try:
        exit_status: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again at exit, which would raise a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_BROKEN_PIPE
    except (TransomError, CameraError) as error:
        print(error, file=sys.stderr)
        return error.exit_status if isinstance(error, TransomError) else EXIT_FAILURE
    except OSError as error:
        print(f"{error.filename}: {error.strerror}" if error.filename else error, file=sys.stderr)
        return EXIT_FAILURE
    return exit_status


def _limit_native_library_resources() -> None:
    """For arrays this small, thread pools and Intel IPP cost more CPU time and memory than they save."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    os.environ.setdefault("OPENCV_IPP", "disabled")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
