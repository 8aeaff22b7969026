"""Repeats a test over random seeds. Set TRANSOM_TEST_SEEDS to the number of seeds; the default is 1."""

import os

import pytest

SEED_COUNT = int(os.environ.get("TRANSOM_TEST_SEEDS", "1"))
for_each_seed = pytest.mark.parametrize("seed", range(SEED_COUNT))
