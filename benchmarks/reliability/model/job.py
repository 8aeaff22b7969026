"""The work of one worker process. A spawned process cannot import it from the package's `__main__`."""

from collections import Counter
from typing import NamedTuple

from transom.benchmarks.reliability.model.state_machine import run_sequences


class Job(NamedTuple):
    sequence_count: int
    seed: int
    should_shrink: bool


def run_job(job: Job) -> Counter[str]:
    return run_sequences(job.sequence_count, job.seed, should_shrink=job.should_shrink)
