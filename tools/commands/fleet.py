"""Provision, change, update and roll back many devices, without SSH.

Changes are signed on this machine, and reach the devices through `transom serve` and the broker.
"""

import argparse
from pathlib import Path

HELP_BY_ACTION = {
    "provision": "add a CSV file's devices, and write the broker's files, the sites file and the bundles",
    "status": "show each device's version, settings digest and drift; exit status 3 unless all are in sync",
    "plan": "show how each device differs from the fleet file",
    "apply": "roll out the fleet file's settings in stages",
    "update": "roll out a release bundle in stages",
    "rollback": "return from the latest change or update",
    "adopt": "copy the changes that were made on devices into the fleet file",
    "replace": "write a bundle for a new board, with a device's last settings and a new password",
    "build": "make a release bundle for boards like this machine",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    parsers = {name: subparsers.add_parser(name, help=text) for name, text in HELP_BY_ACTION.items()}
    for name in HELP_BY_ACTION.keys() - {"build"}:
        parsers[name].add_argument(
            "--file", type=Path, default=Path("fleet.yaml"), help="the fleet file (default: %(default)s)"
        )
    for name in ("status", "plan", "apply", "update", "rollback", "adopt"):
        parsers[name].add_argument(
            "--only",
            action="append",
            default=[],
            metavar="NAME",
            help="a SITE/DEVICE, site or group; repeatable",
        )
    for name in ("apply", "rollback"):
        parsers[name].add_argument(
            "--overwrite-drift", action="store_true", help="also undo changes that were made on devices"
        )
    provision = parsers["provision"]
    provision.add_argument(
        "table", type=Path, nargs="?", metavar="CSV", help="columns: site, door, timezone, group"
    )
    provision.add_argument("--mqtt", metavar="URL", help="for a new fleet file: the broker")
    provision.add_argument(
        "--server", metavar="URL", help="for a new fleet file: the address of `transom serve`"
    )
    provision.add_argument("--ca-file", type=Path, metavar="FILE", help="their private certificate authority")
    parsers["status"].add_argument("--json", action="store_true", help="print a JSON list")
    parsers["update"].add_argument("bundle", type=Path, metavar="BUNDLE", help="from `transom fleet build`")
    parsers["rollback"].add_argument(
        "--dry-run", action="store_true", help="print the plan, and send nothing"
    )
    parsers["replace"].add_argument("device", metavar="SITE/DEVICE")
    parsers["build"].add_argument("output", type=Path, metavar="BUNDLE", help="the ZIP file to write")
    parsers["build"].add_argument(
        "--checkout", type=Path, default=Path(), help="a clone of Transom (default: .)"
    )


def run(arguments: argparse.Namespace) -> int:
    from transom.tools.fleet.build import build_release_bundle
    from transom.tools.fleet.provision import NewFleetOptions, provision_fleet

    if arguments.action == "build":
        print(build_release_bundle(arguments.checkout, arguments.output))
        return 0
    if arguments.action == "provision":
        options = NewFleetOptions(arguments.mqtt, arguments.server, arguments.ca_file)
        print(provision_fleet(arguments.file, arguments.table, options))
        return 0
    return _run_server_action(arguments)


def _run_server_action(arguments: argparse.Namespace) -> int:
    from transom.tools.fleet.operations import FleetOperations

    selectors = [arguments.device] if arguments.action == "replace" else arguments.only
    operations = FleetOperations(arguments.file, selectors)
    match arguments.action:
        case "status":
            return operations.print_status(as_json=arguments.json)
        case "plan":
            return operations.print_plan()
        case "apply":
            return operations.apply_settings(overwrite_drift=arguments.overwrite_drift)
        case "update":
            return operations.update_release(arguments.bundle)
        case "rollback":
            return operations.roll_back(
                overwrite_drift=arguments.overwrite_drift, is_dry_run=arguments.dry_run
            )
        case "adopt":
            return operations.adopt_drift()
        case _:
            return operations.replace_device(arguments.device)
