from contextlib import closing

import av
import numpy as np
import pytest

from transom.hal.camera.video_decoder import VideoDecoder


@pytest.mark.parametrize("width", [2, 64, 70, 670])
def test_image_equals_that_of_pyav_and_is_contiguous(tmp_path, width):
    path = tmp_path / "noise.mp4"
    pixels = np.random.default_rng(0).integers(0, 256, (70, width, 3), np.uint8)
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 15, width=width, height=len(pixels))
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())
    with closing(VideoDecoder(path)) as decoder:
        frame = next(decoder.decode_frames()).frame
        expected = frame.to_ndarray(format="bgr24", interpolation="BICUBIC")
        image = decoder.converter.convert_frame(frame)
    assert image.flags.c_contiguous
    assert image.flags.writeable
    np.testing.assert_array_equal(image, expected)
