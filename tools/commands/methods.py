"""List the detectors and tracker components, with their options."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def run(arguments: argparse.Namespace) -> int:
    import msgspec

    from transom.tools.reference import describe_methods, format_method

    methods = describe_methods()
    if arguments.json:
        print(json.dumps(msgspec.to_builtins(methods), indent=2))
    else:
        print(*map(format_method, methods), sep="\n")
    return 0
