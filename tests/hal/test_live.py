"""Camera recovery, on a clock that the test controls."""

import queue

import pytest

from tests.hal.camera_helpers import POLL_INTERVAL_S, wait_for_capture, wait_for_error
from tests.hal.fakes.images import draw_colour_bars
from transom.benchmarks.waiting import wait_until
from transom.hal.camera.base import CameraError
from transom.hal.camera.live import CameraStuckError, LiveCamera, RecoveryTimeouts
from transom.hal.camera.orientation import Orientation
from transom.hal.camera.source import CaptureOptions, RawFrame, fit_size
from transom.hal.clock import LockstepClock

TIMEOUTS = RecoveryTimeouts(min_retry_delay_s=0.001, max_retry_delay_s=0.001, close_s=0.01)


class ScriptedSource:
    """A source that blocks until the test sends it a frame or an error. It owns the camera and the clock."""

    name = "test camera"
    remedy = "reconnect it"
    can_reconnect_driver = True

    def __init__(self, is_on_board):
        self.is_on_board = is_on_board
        self.clock = LockstepClock()
        self.open_count = 0
        self._results = queue.Queue()
        self.camera = LiveCamera(self, CaptureOptions((64, 48), 15), Orientation(), self.clock, TIMEOUTS)
        wait_until(lambda: self.open_count, interval_s=POLL_INTERVAL_S)

    def stream_frames(self):
        self.open_count += 1
        while not isinstance(result := self._results.get(), Exception):
            yield RawFrame(self.clock.now(), result.copy)
        raise result

    def send_frame(self, size=(64, 48)):
        self.clock.sleep(1)
        self._results.put(draw_colour_bars(*size))

    def send_and_read_frame(self, size=(64, 48)):
        self.send_frame(size)
        return wait_for_capture(self.camera)

    def send_error(self, error=None):
        previous_open_count = self.open_count
        self._results.put(error or CameraError("disconnected"))
        wait_until(lambda: self.open_count > previous_open_count, interval_s=POLL_INTERVAL_S)


@pytest.fixture
def is_on_board():
    return True


@pytest.fixture
def source(is_on_board):
    source = ScriptedSource(is_on_board)
    yield source
    source.camera.close()
    source.send_frame()  # Unblocks the capture thread.


def test_read_raises_between_frame_timeout_and_next_frame(source):
    source.send_and_read_frame()
    source.clock.sleep(2)
    assert source.camera.read(0) is None
    source.clock.sleep(2)
    with pytest.raises(CameraError, match=r"^test camera: no frames received; reconnect it$"):
        source.camera.read(0)
    source.send_and_read_frame()
    assert source.camera.read(0) is None


def test_first_frame_has_a_longer_timeout(source):
    source.clock.sleep(10)
    assert source.camera.read(0) is None
    source.clock.sleep(10)
    assert not isinstance(wait_for_error(source.camera), CameraStuckError)


@pytest.mark.parametrize(
    ("error", "expected_reason"),
    [
        (KeyError("Sensor\nTimestamp"), "'Sensor\\nTimestamp'"),
        (RuntimeError("failed\n  to start"), "failed to start"),
    ],
)
def test_driver_exception_is_reported_in_one_line_and_retried(source, error, expected_reason):
    source.send_error(error)
    assert str(wait_for_error(source.camera)) == f"test camera: {expected_reason}; reconnect it"
    assert source.send_and_read_frame().t == source.clock.now()


@pytest.mark.parametrize(
    ("has_delivered_frame", "timeout_s", "expected_status"), [(True, 60, 75), (False, 180, 76)]
)
def test_on_board_camera_requests_exit_after_timeout(source, has_delivered_frame, timeout_s, expected_status):
    if has_delivered_frame:
        source.send_and_read_frame()
    source.clock.sleep(timeout_s - 1)
    source.send_error()
    assert not isinstance(wait_for_error(source.camera), CameraStuckError)
    source.clock.sleep(2)
    assert wait_for_error(source.camera, CameraStuckError, "disconnected").exit_status == expected_status


@pytest.mark.parametrize("is_on_board", [False])
def test_network_camera_is_retried_indefinitely(source):
    source.send_and_read_frame()
    source.clock.sleep(30 * 86_400)
    source.send_error()
    assert not isinstance(wait_for_error(source.camera), CameraStuckError)


@pytest.mark.parametrize(("is_on_board", "expected_status"), [(True, 75), (False, 1)])
def test_hung_driver_requests_exit(source, expected_status):
    source.send_and_read_frame()
    source.clock.sleep(46)
    error = wait_for_error(source.camera, CameraStuckError, "the driver has not responded for 45 s")
    assert error.exit_status == expected_status


def test_reopen_interval_doubles_while_requests_continue(source):
    def is_reopened_after(delay_s):
        previous_open_count = source.open_count
        source.clock.sleep(delay_s - 3)  # Each of the three frames takes 1 s.
        source.send_and_read_frame()
        source.camera.reopen()
        source.send_frame()
        wait_until(
            lambda: source.open_count > previous_open_count or source.camera.read(0),
            interval_s=POLL_INTERVAL_S,
        )
        source.send_and_read_frame()
        return source.open_count > previous_open_count

    continuous = [(3, True), (5, False), (7, True), (12, False), (12, True), (24, False), (24, True)]
    after_a_pause = [(3600, True), (12, True)]
    for delay_s, expected in continuous + after_a_pause:
        assert is_reopened_after(delay_s) == expected


def test_first_frame_sets_the_size_of_all_frames(source):
    assert source.send_and_read_frame((1280, 720)).image.shape == (36, 64, 3)
    assert source.send_and_read_frame((32, 32)).image.shape == (36, 64, 3)


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((1640, 1232), (638, 480)),
        ((2304, 1296), (640, 360)),
        ((1080, 1920), (270, 480)),
        ((351, 287), (351, 287)),
    ],
)
def test_fit_size_preserves_aspect_ratio(size, expected):
    assert fit_size(size, (640, 480)) == expected


@pytest.mark.parametrize("can_reconnect_driver", [True, False])
def test_failed_reopening_ends_the_process_only_if_the_driver_connects_once(source, can_reconnect_driver):
    source.can_reconnect_driver = can_reconnect_driver
    source.send_error()
    assert not isinstance(wait_for_error(source.camera), CameraStuckError)
    source.send_and_read_frame()
    source.send_error()
    assert not isinstance(wait_for_error(source.camera), CameraStuckError)
    source.send_error()
    assert isinstance(wait_for_error(source.camera), CameraStuckError) != can_reconnect_driver
