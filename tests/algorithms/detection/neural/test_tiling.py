import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from transom.algorithms.detection.neural.preprocessing import ALIGNMENT, OUTPUT_CHANNEL_COUNT, STRIDE
from transom.algorithms.detection.neural.tiling import run_tiled

SIDES = st.integers(1, 12).map(lambda count: count * ALIGNMENT)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(shape=st.tuples(SIDES, SIDES), tile_shape=st.tuples(SIDES, SIDES))
def test_each_output_cell_comes_from_its_own_pixels(shape, tile_shape):
    def subsample_tile(tile):
        assert tile.shape[:2] == tile_shape
        return tile[::STRIDE, ::STRIDE]

    input_tensor = np.random.default_rng(0).integers(-128, 128, (*shape, OUTPUT_CHANNEL_COUNT), np.int8)
    assert np.array_equal(
        run_tiled(subsample_tile, input_tensor, tile_shape), input_tensor[::STRIDE, ::STRIDE]
    )
