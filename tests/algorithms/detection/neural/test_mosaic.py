import numpy as np
import pytest

from transom.algorithms.detection.neural.mosaic import Mosaic
from transom.algorithms.detection.neural.preprocessing import ALIGNMENT

SIZE = (204, 120)
GRID_SHAPE = (10, 17)


@pytest.mark.parametrize("cell_fraction", [0.02, 0.1, 0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_mosaic_maps_each_requested_cell_exactly_once(seed, cell_fraction):
    cells = np.random.default_rng(seed).random(GRID_SHAPE) < cell_fraction
    cells[seed, 0] = True
    mosaic = Mosaic(cells, SIZE, margin_px=6)
    coordinates = np.dstack(np.meshgrid(*map(np.arange, SIZE)))
    packed = mosaic.gather(coordinates[None], -1)[0]
    output_counts = np.zeros((SIZE[1] // 4, SIZE[0] // 4), int)
    assert mosaic.shape[0] % ALIGNMENT == mosaic.shape[1] % ALIGNMENT == 0
    for y in range(2, mosaic.shape[0], 4):
        for x in range(2, mosaic.shape[1], 4):
            if offset := mosaic.find_offset(x, y):
                assert packed[y, x].tolist() == [x + offset[0], y + offset[1]]
                output_counts[packed[y, x, 1] // 4, packed[y, x, 0] // 4] += 1
    assert np.array_equal(output_counts, cells.repeat(3, axis=0).repeat(3, axis=1))


def test_mosaic_of_opposite_corners_is_under_a_tenth_of_the_image():
    cells = np.zeros(GRID_SHAPE, bool)
    cells[0, 0] = cells[-1, -1] = True
    assert np.prod(Mosaic(cells, SIZE, margin_px=6).shape) < np.prod(SIZE) / 10
