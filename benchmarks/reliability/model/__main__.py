"""Runs random sequences of faults through the real service and collector, and checks the views."""

import argparse
import os
from collections import Counter
from multiprocessing import get_context

from transom.benchmarks.reliability.model.job import Job, run_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sequences", type=int, default=2000)
    parser.add_argument(
        "--seed", type=int, default=1, help="the seed of the first worker; the next has one more"
    )
    parser.add_argument("--workers", type=int, default=2, help="number of processes")
    parser.add_argument(
        "--shrink", action="store_true", help="minimise a failing sequence, which takes minutes"
    )
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    jobs = [
        Job(
            len(range(index, arguments.sequences, arguments.workers)),
            arguments.seed + index,
            arguments.shrink,
        )
        for index in range(min(arguments.workers, arguments.sequences))
    ]
    # The first failure of any worker ends the pool.
    with get_context("spawn").Pool(arguments.workers) as pool:
        statistics = sum(pool.imap_unordered(run_job, jobs), Counter[str]())
    for name, count in statistics.items():
        print(f"{count:7}  {name}")


if __name__ == "__main__":
    main()
