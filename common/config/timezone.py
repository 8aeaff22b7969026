"""Validation of time zone names."""

import zoneinfo

from transom.common.config.section import ConfigValidationError


def normalize_timezone(name: str) -> str:
    """Return the IANA spelling of `name`, ignoring letter case and accepting spaces for underscores.

    Raises:
        ConfigValidationError: No time zone has this name. The error's key is `timezone`.
    """
    if name == "UTC":
        return name
    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return _find_timezone_ignoring_case(name)
    return name


def _find_timezone_ignoring_case(name: str) -> str:
    folded_name = name.casefold().replace(" ", "_")
    zones = {zone.casefold(): zone for zone in sorted(zoneinfo.available_timezones())}
    if folded_name in zones:
        return zones[folded_name]
    city_matches = [zone for folded_zone, zone in zones.items() if folded_zone.endswith(f"/{folded_name}")]
    example = city_matches[0] if city_matches else "Europe/Berlin"
    raise ConfigValidationError(f"no such time zone `{name}`; use a name like {example}", "timezone")
