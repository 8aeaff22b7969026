"""A device's bundle: a tar archive of its settings and credentials, for `install.sh --bundle`."""

import io
import tarfile
from pathlib import Path

from transom.common.config.default_paths import DEFAULT_CONFIG_PATH
from transom.common.config.tree import Tree, convert_to_tree, format_tree
from transom.common.config.yaml_loader import read_stream
from transom.common.files import DEFAULT_FILE_MODE
from transom.common.fleet.managed_settings import get_value, select_managed_settings
from transom.tools.fleet.credentials import CredentialStore, write_private_file
from transom.tools.fleet.fleet_file import DeviceEntry, get_password_file_name

CONFIG_HEADER = "# Managed by `transom fleet`. A change made here shows there as drift.\n"
CA_FILE_KEY = ("mqtt", "ca_file")


def get_bundle_path(fleet_path: Path, entry: DeviceEntry) -> Path:
    return fleet_path.parent / "bundles" / entry.site / f"{entry.device}.tar"


def write_device_bundle(fleet_path: Path, entry: DeviceEntry, settings: Tree, baseline: Tree) -> Path:
    """Write the bundle of `entry` with `settings`. `baseline` has the `provisioned_` keys of `fleet`."""
    credentials = CredentialStore(fleet_path)
    settings = settings | {"fleet": {"public_key": credentials.read_public_key()} | baseline}
    files = {
        DEFAULT_CONFIG_PATH.name: f"{CONFIG_HEADER}{format_tree(settings)}\n".encode(),
        get_password_file_name(entry.device): credentials.read_or_create_password(entry.name).encode(),
    }
    # The name comes from the fleet file, because `settings` may come from the server.
    ca_name = get_value(entry.settings, CA_FILE_KEY)
    if ca_name and "/" not in ca_name:
        files[ca_name] = (fleet_path.parent / ca_name).read_bytes()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.mode = DEFAULT_FILE_MODE
            archive.addfile(member, io.BytesIO(content))
    path = get_bundle_path(fleet_path, entry)
    write_private_file(path, buffer.getvalue())
    return path


def read_bundle_settings(fleet_path: Path, entry: DeviceEntry) -> Tree | None:
    """Return the managed settings in the device's bundle, or None if it has no bundle."""
    path = get_bundle_path(fleet_path, entry)
    if not path.exists():
        return None
    with tarfile.open(path) as archive:
        file = archive.extractfile(DEFAULT_CONFIG_PATH.name)
        document = read_stream(io.BytesIO(file.read() if file else b""), path)
    return select_managed_settings(convert_to_tree(document))
