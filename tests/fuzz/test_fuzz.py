"""A short fuzz run per target. For a long run: `python -m tests.fuzz.test_fuzz TARGET SECONDS`."""

import logging
import random
import resource
import signal
import sys
import tempfile
import time
import traceback
from itertools import count, islice
from pathlib import Path

import pytest

from tests.fuzz.mutation import mutate_content
from tests.fuzz.targets import TARGETS
from tests.support.commands import ROOT
from transom.common.errors import TransomError
from transom.hal.camera.base import CameraError

pytestmark = pytest.mark.slow

MAX_MEMORY_BYTES = 3 * 2**30
INPUT_TIMEOUT_S = 10
TEST_INPUT_COUNT = 150


def generate_mutants(seeds):
    for index in count():
        rng = random.Random(index)
        seed = rng.choice(seeds)
        yield seed._replace(content=mutate_content(rng, seed.content))


def parse_mutant(mutant):
    """Return the error that rejects `mutant`, or None if it is accepted. Other exceptions propagate."""
    try:
        mutant.parse(mutant.content)
    except (TransomError, CameraError) as error:
        return error
    return None


@pytest.mark.parametrize("target", TARGETS)
def test_seed_inputs_are_accepted(target, tmp_path):
    with TARGETS[target](tmp_path) as seeds:
        # These examples from the docs name a model file that does not exist here.
        seeds = [seed for seed in seeds if b"model: " not in seed.content]
        assert seeds
        assert [parse_mutant(seed) for seed in seeds] == [None] * len(seeds)


@pytest.mark.parametrize("target", TARGETS)
def test_mutated_inputs_are_accepted_or_rejected_with_a_message(target, tmp_path):
    with TARGETS[target](tmp_path) as seeds:
        for mutant in islice(generate_mutants(seeds), TEST_INPUT_COUNT):
            error = parse_mutant(mutant)
            assert error is None or str(error)


def raise_timeout(*_):
    raise AssertionError(f"one input took more than {INPUT_TIMEOUT_S} s")


def run_fuzzer(target, duration_s):
    """Print each distinct crash, and return their number."""
    resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    logging.disable()
    signal.signal(signal.SIGALRM, raise_timeout)
    crash_signatures = set()
    input_count = 0
    deadline_s = time.monotonic() + duration_s
    with tempfile.TemporaryDirectory() as directory, TARGETS[target](Path(directory)) as seeds:
        for mutant in generate_mutants(seeds):
            input_count += 1
            signal.alarm(INPUT_TIMEOUT_S)
            try:
                parse_mutant(mutant)
            except Exception as error:
                stack = traceback.extract_tb(error.__traceback__)
                own_frames = [frame for frame in stack if frame.filename.startswith(str(ROOT / "transom"))]
                signature = (type(error), str(own_frames[-1:]))
                if signature not in crash_signatures:
                    crash_signatures.add(signature)
                    print(*signature, str(error)[:200], mutant.content[:600], sep="\n  ", flush=True)
            if time.monotonic() > deadline_s:
                break
    print(f"{target}: {input_count} inputs, {len(crash_signatures)} distinct crashes")
    return len(crash_signatures)


if __name__ == "__main__":
    sys.exit(1 if run_fuzzer(sys.argv[1], float(sys.argv[2])) else 0)
