import json
import re

import pytest

from tests.support.commands import DOOR, ROOT, build_settings
from transom.appliance.mqtt.connection import compute_packet_bytes
from transom.appliance.mqtt.home_assistant import MAX_REMOVED_ENTITIES, build_discovery_messages
from transom.common.config.section import MAX_LOCATIONS

TOPIC = "homeassistant/device/transom_0c15709e9dc0/config"
SHOP_SECTIONS = {
    "device": {"site": "shop", "id": "front"},
    "home_assistant": True,
    "zones": {"Kim's till": {"points": [[0, 0], [0.5, 0], [0.5, 0.5], [0, 0.5]]}},
    "occupancy": {"shop": {"capacity": 9}},
}


def build_components(previous, sections):
    payloads, announced = build_discovery_messages(build_settings(**sections), previous)
    return json.loads(payloads[TOPIC])["components"], announced


@pytest.fixture(scope="module")
def entities():
    components, _ = build_components({}, SHOP_SECTIONS)
    return {component["name"]: component for component in components.values()}


def test_discovery_is_off_by_default():
    assert build_discovery_messages(build_settings(), {}) == ({}, {})


def test_discovery_announces_totals_zones_occupancy_and_health(entities):
    assert {"door in", "door out", "Kim's till people", "shop occupancy", "Camera", "Problem"} <= set(
        entities
    )


def test_line_total_has_state_class_total_increasing(entities):
    assert entities["door in"]["state_class"] == "total_increasing"


def test_template_quotes_location_name(entities):
    assert '.get("Kim\'s till", {})' in entities["Kim's till people"]["value_template"]


def test_unique_ids_are_distinct(entities):
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)


def test_unique_id_equals_that_of_first_release(entities):
    assert entities["door in"]["unique_id"] == "transom_0c15709e9dc0_6ae94cb93a0d"


def test_removed_zone_removes_its_entities():
    previous, announced = build_components({}, SHOP_SECTIONS)
    current, _ = build_components(announced, SHOP_SECTIONS | {"zones": {}})
    removed_names = {previous[key]["name"] for key in current if list(current[key]) == ["platform"]}
    assert current.keys() == previous.keys()
    assert removed_names == {"Kim's till people", "Kim's till last stay"}


def test_disabled_discovery_removes_device():
    _, announced = build_components({}, SHOP_SECTIONS)
    payloads, _ = build_discovery_messages(build_settings(), announced)
    assert payloads == {TOPIC: b""}


def create_longest_names(prefix):
    """Return `MAX_LOCATIONS` names of 64 characters, nearly all of which take four bytes in UTF-8."""
    return [f"{prefix}{index}".ljust(64, "\U00020000") for index in range(MAX_LOCATIONS)]


@pytest.mark.slow
def test_largest_discovery_message_fits_documented_packet_limit():
    site, device_id = create_longest_names("d")[:2]
    line = DOOR | {"one_way": "in", "tailgating_s": 1}
    zone = {"points": [[0, 0], [0.5, 0], [0.5, 0.5]], "capacity": 3, "loitering_s": 9}
    settings = build_settings(
        device={"site": site, "id": device_id},
        home_assistant=True,
        lines=dict.fromkeys(create_longest_names("l"), line),
        zones=dict.fromkeys(create_longest_names("z"), zone),
        occupancy={name: {"capacity": 3} for name in create_longest_names("a")},
    )
    [topic], _ = build_discovery_messages(settings, {})
    removed_entities = {f"{index:012}": "binary_sensor" for index in range(MAX_REMOVED_ENTITIES)}
    payloads, _ = build_discovery_messages(settings, {topic: removed_entities})
    [limit_bytes] = re.findall(
        r"^max_packet_size (\d+)$", (ROOT / "docs/broker.md").read_text(), re.MULTILINE
    )
    assert compute_packet_bytes(topic, payloads[topic]) <= int(limit_bytes)
