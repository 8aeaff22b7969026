"""Rules for changing the settings of a running service."""

from msgspec.structs import replace

from transom.appliance.service.platform import is_lockstep
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError


def validate_reloadable(previous: Settings, new: Settings) -> None:
    """Raise `TransomError` if the change from `previous` to `new` requires a restart."""
    has_lockstep_camera = is_lockstep(previous.camera) or is_lockstep(new.camera)
    is_changed_by_name = {
        "state_dir": previous.state_dir != new.state_dir,
        "device.site": previous.device.site != new.device.site,
        "device.id": previous.device.id != new.device.id,
        "device.outbox_mb": previous.device.outbox_mb != new.device.outbox_mb,
        "a lock-step camera": has_lockstep_camera and previous.camera != new.camera,
    }
    changed_names = " and ".join(name for name, is_changed in is_changed_by_name.items() if is_changed)
    if changed_names:
        raise TransomError(f"changing {changed_names} needs a restart: `sudo systemctl restart transom`")


def affects_counting(previous: Settings, new: Settings) -> bool:
    """Return whether the counting session must be reloaded for the change from `previous` to `new`."""
    return replace(previous, mqtt=None) != replace(new, mqtt=None)
