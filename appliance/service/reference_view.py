"""The stored view of the camera, against which a moved camera is detected after a restart."""

import hashlib

import msgspec

from transom.appliance.settings.schema import Settings

DIGEST_LENGTH = 12
# These lists define a stored digest. Changing them discards the reference view of every device.
CAMERA_KEYS = (
    "source", "fps", "size", "rotate", "mirror", "number", "sensor_mode", "focus_m", "exposure_ms", "gain",
    "white_balance", "mains_hz", "device", "url", "username", "password_file", "path", "loop", "lockstep",
    "folder_fps",
)  # fmt: skip
LINE_KEYS = ("points", "inside", "count", "one_way", "tailgating_s")
ZONE_KEYS = ("points", "kind", "min_stay_s", "loitering_s", "capacity")


class ReferenceView(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored as JSON in outbox.db: keep the encoded field names."""

    settings_digest: str = msgspec.field(name="setup")
    edges: bytes
    """The mean edge image, as int8 in row-major order."""
    shape_digests: list[str] = []
    """One for each line and zone. The first release did not store them."""

    def is_valid_for(self, settings: Settings) -> bool:
        """Return whether any line or zone of `settings` was drawn on this view."""
        if self.settings_digest == compute_settings_digest(settings):
            return True
        return not set(self.shape_digests).isdisjoint(compute_shape_digests(settings))


def compute_shape_digests(settings: Settings) -> list[str]:
    """Return a digest of the geometry of each line and zone. Another recording gives other digests."""
    recording_path = str(settings.camera.path) if settings.camera.source == "file" else None
    line_shapes = [[recording_path, line.points, line.inside] for line in settings.lines.values()]
    zone_shapes = [[recording_path, zone.points] for zone in settings.zones.values()]
    return [_compute_digest(shape) for shape in (*line_shapes, *zone_shapes)]


def compute_settings_digest(settings: Settings) -> str:
    """Return the digest of the camera, line and zone settings."""
    camera = _select_keys(settings.camera, CAMERA_KEYS)
    lines = {name: _select_keys(line, LINE_KEYS) for name, line in settings.lines.items()}
    zones = {name: _select_keys(zone, ZONE_KEYS) for name, zone in settings.zones.items()}
    return _compute_digest([camera, lines, zones])


def _select_keys(section: msgspec.Struct, keys: tuple[str, ...]) -> dict[str, object]:
    values = msgspec.to_builtins(section, enc_hook=str)
    return {key: values[key] for key in keys}


def _compute_digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:DIGEST_LENGTH]
