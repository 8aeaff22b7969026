import os

import pytest

from transom.common.files import create_private_file, read_password_file, replace_file


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_bytes(b"old")
    path.chmod(0o604)
    return path


def test_replace_file_keeps_mode(path):
    replace_file(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o604)


def test_replace_file_writes_target_of_symbolic_link(path):
    link = path.with_name("link")
    link.symlink_to(path)
    replace_file(link, b"new")
    assert (link.is_symlink(), path.read_bytes()) == (True, b"new")


def test_replace_file_leaves_only_old_file_when_sync_fails(path, monkeypatch):
    def fail_sync(_descriptor):
        raise OSError("input/output error")

    monkeypatch.setattr(os, "fsync", fail_sync)
    with pytest.raises(OSError, match="input/output"):
        replace_file(path, b"new")
    assert [(each, each.read_bytes()) for each in path.parent.iterdir()] == [(path, b"old")]


def test_create_private_file_grants_access_to_owner_only(tmp_path):
    create_private_file(tmp_path / "image.png").close()
    assert (tmp_path / "image.png").stat().st_mode & 0o777 == 0o600


def test_create_private_file_rejects_existing_path(path):
    with pytest.raises(FileExistsError):
        create_private_file(path)


def test_read_password_file_rejects_utf_16(path):
    path.write_text("secret", encoding="utf-16")
    with pytest.raises(OSError, match="save it as UTF-8"):
        read_password_file(path)
