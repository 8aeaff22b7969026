"""Set up a door and measure its accuracy, in a browser.

The pages are served on loopback only, for an SSH tunnel, and their address works once. They change the
settings only when you press Apply. At the end, the draft for `transom apply` goes to standard output.
"""

import argparse
import signal

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    parser.add_argument("--port", type=int, default=8787, help="0 picks a free one (default: %(default)s)")
    parser.add_argument(
        "--minutes", type=parse_positive_number, default=15, help="end after this long (default: %(default)s)"
    )
    parser.add_argument(
        "--idle-minutes",
        type=parse_positive_number,
        default=1.5,
        metavar="MINUTES",
        help="end when the page has been closed or offline for this long (default: %(default)s)",
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.commissioning.preview.session import Preview, PreviewLimits

    preview = Preview(
        arguments.config, arguments.port, PreviewLimits(arguments.minutes, arguments.idle_minutes)
    )
    # A dropped SSH connection must not interrupt a trial. The page can reconnect until the idle timeout.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print(preview.run(), end="")
    return 0
