import pytest

from transom.common.fleet.managed_settings import (
    compute_settings_digest,
    has_image_ban,
    read_settings_tree,
    replace_managed_settings,
    select_managed_settings,
)

LOCAL_SETTINGS = {
    "device": {"site": "shop", "id": "front"},
    "state_dir": "here",
    "fleet": {"public_key": "key"},
    "camera": {"source": "rtsp", "url": "rtsp://user:s3cr3t@door.test"},
}


def test_digest_ignores_layout_and_identity_but_not_values(tmp_path):
    def compute_digest_of(text):
        (tmp_path / "site.yaml").write_text(text)
        return compute_settings_digest(read_settings_tree(tmp_path / "site.yaml"))

    digest = compute_digest_of("camera: {fps: 10, rotate: 90}")
    assert compute_digest_of("# Note\nCamera:\n  rotate: '90'\n  FPS: 10\ndevice: {id: a}\nzones:") == digest
    assert compute_digest_of("camera: {fps: 11, rotate: 90}") != digest


def test_managed_settings_have_no_identity_or_secret():
    assert select_managed_settings(LOCAL_SETTINGS) == {"camera": {"source": "rtsp"}}


def test_managed_settings_cannot_replace_local_keys():
    managed = {
        "device": {"site": "other"},
        "state_dir": "/",
        "fleet": {"public_key": "other"},
        "camera": {"source": "rtsp", "url": "rtsp://other.test"},
    }
    assert replace_managed_settings(LOCAL_SETTINGS, managed) == LOCAL_SETTINGS


@pytest.mark.parametrize("privacy", [{}, "off", {"forbid_images": "No"}, {"forbid_images": " false "}])
def test_managed_settings_cannot_lift_image_ban(privacy):
    banned = {"privacy": {"forbid_images": "Yes"}}
    assert has_image_ban(replace_managed_settings(banned, {"privacy": privacy}))
    assert not has_image_ban(replace_managed_settings({}, {"privacy": privacy}))
