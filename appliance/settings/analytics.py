"""The `analytics` section: optional statistics computed from tracks."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from transom.appliance.settings.scene import SceneSettings
from transom.common.config.section import ConfigValidationError, Section


class AnalyticsSettings(Section, frozen=True):
    groups: Annotated[bool, Meta(description="Report people who walk together.")] = False
    speed: Annotated[bool, Meta(description="Report each person's walking speed.")] = False
    flows: Annotated[bool, Meta(description="Report transitions from zone to zone.")] = False
    heat_map: Annotated[bool, Meta(description="Report each hour where people stood and walked.")] = False


def check_analytics(analytics: AnalyticsSettings, scene: SceneSettings, zone_names: Collection[str]) -> None:
    """Raise `ConfigValidationError` if an enabled statistic lacks the sections that it needs."""
    if analytics.speed and scene.floor is None and scene.lens is None:
        raise ConfigValidationError(
            "needs metres; give `scene` either `height_m` and `lens`, or `floor`", "analytics", "speed"
        )
    if analytics.flows and len(zone_names) < 2:
        raise ConfigValidationError(
            f"needs at least two `zones`, got {len(zone_names)}", "analytics", "flows"
        )
