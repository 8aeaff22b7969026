"""The `--method` and `--option` arguments of the commands that run one method of the library."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from transom.common.config.scalars import normalize_key
from transom.common.errors import TransomError


def add_method_arguments(parser: argparse.ArgumentParser, default_name: str, description: str) -> None:
    """Add `method`, a normalized name, and `options`, a list of (key, value)."""
    parser.add_argument(
        "--method",
        type=_normalize_method_name,
        default=default_name,
        metavar="NAME",
        help=f"{description} (default: %(default)s)",
    )
    parser.add_argument(
        "--option",
        type=_parse_option,
        action="append",
        default=[],
        dest="options",
        metavar="KEY=VALUE",
        help="an option of the method, as listed by `transom methods`; may be repeated",
    )


@contextmanager
def convert_argument_errors(prefix: str = "") -> Iterator[None]:
    """Raise the library's errors for an invalid argument as `TransomError`, which prints no traceback."""
    try:
        yield
    except (TypeError, ValueError) as error:
        raise TransomError(f"{prefix}{error}") from None


def _normalize_method_name(text: str) -> str:
    return normalize_key(text).replace("_", "-")


def _parse_option(text: str) -> tuple[str, object]:
    key, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, as in seed=1")
    value = value.strip()
    with suppress(ValueError):
        return normalize_key(key), int(value)
    with suppress(ValueError):
        return normalize_key(key), float(value)
    return normalize_key(key), {"true": True, "false": False}.get(value.casefold(), value)
