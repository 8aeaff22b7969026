"""The top level of the configuration file, and its small sections."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from transom.algorithms.registry import MethodChoice
from transom.appliance.settings.analytics import AnalyticsSettings, check_analytics
from transom.appliance.settings.camera import CameraSettings
from transom.appliance.settings.device import DeviceSettings
from transom.appliance.settings.lines import LineSettings
from transom.appliance.settings.methods import create_default_method_field, create_method_selector
from transom.appliance.settings.occupancy import AreaSettings, check_areas
from transom.appliance.settings.privacy import PrivacySettings
from transom.appliance.settings.scene import SceneSettings
from transom.appliance.settings.zones import ZoneSettings
from transom.common.config.section import MAX_LOCATIONS, ConfigValidationError, Name, Section
from transom.common.fleet.settings import FleetSettings
from transom.common.mqtt.settings import MqttSettings
from transom.common.units import DAY_S


class TrackerSettings(Section, frozen=True):
    motion: Annotated[
        MethodChoice, create_method_selector("motion"), Meta(description="The motion filter.")
    ] = create_default_method_field("motion")
    association: Annotated[
        MethodChoice,
        create_method_selector("association"),
        Meta(description="The method that assigns detections to tracks."),
    ] = create_default_method_field("association")
    follower: Annotated[
        MethodChoice,
        create_method_selector("follower"),
        Meta(description="The visual tracker that tracks a person between detections."),
    ] = create_default_method_field("follower")
    recognition: Annotated[
        MethodChoice,
        create_method_selector("recognition"),
        Meta(description="Anonymous re-identification, which restores the ID of a lost track."),
    ] = create_default_method_field("recognition")


class BudgetSettings(Section, frozen=True):
    latency_ms: Annotated[
        float,
        Meta(ge=1, le=10_000, description="The time budget of a frame, from its arrival to its events."),
    ] = 50
    memory_mb: Annotated[int, Meta(ge=16, le=65_536, description="The service's memory limit, in MiB.")] = 256
    max_tracks: Annotated[int, Meta(ge=1, le=1024, description="The limit on simultaneous tracks.")] = 128


class CountsSettings(Section, frozen=True):
    interval_s: Annotated[int, Meta(ge=1, le=DAY_S, description="The length of a count interval.")] = 60

    def __post_init__(self) -> None:
        if DAY_S % self.interval_s:
            raise ConfigValidationError(
                f"is {self.interval_s}, and must divide the day evenly; use a value such as 60, 300 or 900",
                "interval_s",
            )


class Settings(Section, frozen=True):
    """The validated configuration of a device."""

    scene: SceneSettings
    device: DeviceSettings = msgspec.field(default_factory=DeviceSettings)
    camera: CameraSettings = msgspec.field(default_factory=CameraSettings)
    lines: Annotated[dict[Name, LineSettings], Meta(max_length=MAX_LOCATIONS)] = {}
    zones: Annotated[dict[Name, ZoneSettings], Meta(max_length=MAX_LOCATIONS)] = {}
    occupancy: Annotated[dict[Name, AreaSettings], Meta(max_length=MAX_LOCATIONS)] = {}
    analytics: AnalyticsSettings = msgspec.field(default_factory=AnalyticsSettings)
    detector: Annotated[
        MethodChoice, create_method_selector("detector"), Meta(description="The person detector.")
    ] = create_default_method_field("detector")
    tracker: TrackerSettings = msgspec.field(default_factory=TrackerSettings)
    budget: BudgetSettings = msgspec.field(default_factory=BudgetSettings)
    counts: CountsSettings = msgspec.field(default_factory=CountsSettings)
    privacy: PrivacySettings = msgspec.field(default_factory=PrivacySettings)
    mqtt: MqttSettings | None = None
    fleet: FleetSettings | None = None
    home_assistant: Annotated[bool, Meta(description="Publish Home Assistant discovery messages.")] = False
    state_dir: Annotated[Path, Meta(description="The directory of the service's stored counts.")] = Path(
        "state"
    )

    def __post_init__(self) -> None:
        if not self.lines and not self.zones:
            raise ConfigValidationError(
                "nothing to count; add a line, such as "
                "`door: {points: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.2]}`",
                "lines",
            )
        check_areas(self.occupancy, self.lines, self.zones)
        check_analytics(self.analytics, self.scene, self.zones)
