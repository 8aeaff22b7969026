"""The test image that every fake camera shows."""

import numpy as np

# BGR, from left to right, as in GStreamer's `smpte100` pattern.
BAR_COLOURS = [
    (255, 255, 255),
    (0, 255, 255),
    (255, 255, 0),
    (0, 255, 0),
    (255, 0, 255),
    (0, 0, 255),
    (255, 0, 0),
]


def draw_colour_bars(width, height):
    row = np.array(BAR_COLOURS, np.uint8)[np.arange(width) * len(BAR_COLOURS) // width]
    return np.repeat(row[None], height, axis=0)


def read_bar_colours(row):
    """Return the saturated colour nearest to the centre of each bar in a row of pixels."""
    centres = ((np.arange(len(BAR_COLOURS)) + 0.5) * len(row) / len(BAR_COLOURS)).astype(int)
    return [tuple(255 * int(value > 127) for value in row[centre]) for centre in centres]
