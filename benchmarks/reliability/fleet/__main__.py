"""Runs a proof of fleet management. It exits with an error if a check fails."""

import argparse
import tempfile
from pathlib import Path

from transom.benchmarks.reliability.fleet.kills import SCENARIOS, prove_kills
from transom.benchmarks.reliability.fleet.rollout import prove_rollouts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=20)
    parser.add_argument("--offline", type=int, default=5, help="how many are cut off during the change")
    parser.add_argument(
        "--kills", nargs="+", choices=SCENARIOS, help="instead, kill one device at every step"
    )
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="keep the files and logs here")
    parser.add_argument("--bundles", type=Path, metavar="DIRECTORY", help="reuse the release bundles here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        bundle_directory = arguments.bundles or Path(temporary_directory)
        for scenario in arguments.kills or ["rollout"]:
            directory = Path(arguments.keep or temporary_directory, scenario).absolute()
            directory.mkdir(parents=True)
            if arguments.kills:
                prove_kills(directory, bundle_directory, scenario)
            else:
                prove_rollouts(directory, bundle_directory, arguments.devices, arguments.offline)


if __name__ == "__main__":
    main()
