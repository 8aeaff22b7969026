"""The nearest-rank percentile."""

import numpy as np
import pytest

from transom.common.percentile import compute_percentile


@pytest.mark.parametrize("percent", [25, 50, 90, 99, 100])
def test_percentile_matches_numpys_inverted_cdf(percent):
    rng = np.random.default_rng(percent)
    for count in range(1, 120):
        values = rng.random(count)
        assert compute_percentile(values, percent) == np.percentile(values, percent, method="inverted_cdf")


def test_percentile_of_no_values_is_rejected():
    with pytest.raises(ValueError, match="at least 1 value"):
        compute_percentile([], 99)


@pytest.mark.parametrize("percent", [0, 101])
def test_percent_outside_its_range_is_rejected(percent):
    with pytest.raises(ValueError, match=f"percent.*got {percent}"):
        compute_percentile([1.0], percent)
