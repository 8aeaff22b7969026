import pytest

from tests.support.commands import build_settings
from transom.common.errors import SettingsError


def build_rtsp_camera(url, **keys):
    return {"source": "rtsp", "url": url} | keys


@pytest.mark.parametrize(
    ("url", "expected_display", "expected_secret_url"),
    [
        ("rtsp://door.test", "door.test:554", "rtsp://door.test:554"),
        ("RTSP://Door.test:8554/A b?c=1#2", "door.test:8554", "rtsp://door.test:8554/A%20b?c=1#2"),
        ("rtsp://me:p@s#s?:@[::1]/x", "[::1]:554", "rtsp://me:p%40s%23s%3F%3A@[::1]:554/x"),
        ("rtsp://me:p%2Fs@door.test?x", "door.test:554", "rtsp://me:p%2Fs@door.test:554?x"),
        ("rtsp://me@door.test/", "door.test:554", "rtsp://me:@door.test:554/"),
    ],
)
def test_rtsp_url_is_normalized(url, expected_display, expected_secret_url):
    address = build_settings(camera=build_rtsp_camera(url)).camera.parse_rtsp_address()
    assert (str(address), address.build_secret_url()) == (expected_display, expected_secret_url)


@pytest.mark.parametrize(
    ("camera", "expected_message"),
    [
        ({"source": "rtsp"}, "camera.source: an RTSP camera needs `url`"),
        ({"url": "rtsp://a:s3cr3t@door.test"}, "camera.url: has no effect on a picamera camera"),
        (build_rtsp_camera("http://a:s3cr3t@door.test"), "camera.url: must start with rtsp://"),
        (build_rtsp_camera("a:s3cr3t@door.test/x"), "camera.url: must start with rtsp://"),
        (build_rtsp_camera("rtsp://a:s3cr3t/x@door.test"), "reads in two ways"),
        (build_rtsp_camera("rtsp://a:s3cr3t"), "has no valid host and port"),
        (build_rtsp_camera("rtsp://a:s3cr3t@"), "has no valid host and port"),
        (build_rtsp_camera("rtsp://door..test"), "has no valid host and port"),
        (build_rtsp_camera("rtsp://door.test:70000"), "has no valid host and port"),
        (build_rtsp_camera("rtsp://door.test/a\r\nb"), "has no valid host and port"),
        (
            build_rtsp_camera("rtsp://a:s3cr3t@door.test", username="b"),
            "camera.username: `url` contains a user name too",
        ),
        (build_rtsp_camera("rtsp://a:s3cr3t@door.test", password_file="f"), "`url` contains a password too"),
        (build_rtsp_camera("rtsp://door.test", password_file="f"), "needs a `username`"),
        (build_rtsp_camera("rtsp://door.test", gain=2), "set `source` to picamera or jetson"),
        ({"source": "file", "path": "rtsp://a:s3cr3t@door.test"}, "camera.path: a stream goes in `url`"),
        ({"source": "file"}, "a file camera needs `path`"),
        ({"path": "a.mp4"}, "set `source` to file"),
        ({"device": "/dev/video2"}, "set `source` to usb"),
        ({"source": "jetson", "size": [641, 480]}, "camera.size: a Jetson needs an even"),
        ({"source": "jetson", "gain": 17}, "camera.gain: is 17; a Jetson allows at most 16"),
        ({"exposure_ms": 100}, "camera.exposure_ms: is longer than a frame; use at most 66"),
        ({"rotate": 45}, "camera.rotate"),
        ({"mains_hz": 55}, "camera.mains_hz"),
    ],
)
def test_invalid_camera_error_names_cause_without_password(camera, expected_message):
    with pytest.raises(SettingsError) as raised:
        build_settings(camera=camera)
    assert expected_message in str(raised.value)
    assert "s3cr3t" not in str(raised.value)


def test_file_source_accepts_keys_of_other_sources():
    camera = build_rtsp_camera("rtsp://door.test", source="file", path="a.mp4", mains_hz=50)
    assert build_settings(camera=camera).camera.path.name == "a.mp4"
