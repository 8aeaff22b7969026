import random
from pathlib import Path

import pytest

from transom.common.config.merging import merge_nodes
from transom.common.config.tree import convert_to_tree, format_tree
from transom.common.config.yaml_loader import parse_document
from transom.common.errors import SettingsError
from transom.tools.fleet.adoption import compute_patch
from transom.tools.fleet.fleet_file import decode_fleet_file
from transom.tools.fleet.stages import split_into_stages

PATH = Path("fleet.yaml")
FLEET_TEXT = """\
defaults:
  scene: {shoulder_width: 0.12}
  lines: {door: {points: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.2]}}
  camera: {fps: 15, rotate: 180}
  mqtt: {url: "mqtts://broker.test"}
groups:
  north: {camera: {fps: 10, mirror: true}}
  Slow: {camera: {fps: 5}}
devices:
  shop/front:
  shop/back: {groups: [North, slow], camera: {rotate: null}}
  mall/front: {group: north, lines: {door: {count: visits}}}
"""


def decode_text(text):
    return decode_fleet_file(parse_document(text, PATH), PATH)


def test_layers_merge_by_key_in_order():
    front, back, mall = decode_text(FLEET_TEXT).devices
    assert front.settings["camera"] == {"fps": "15", "rotate": "180"}
    assert back.settings["camera"] == {"fps": "5", "mirror": "true"}
    assert mall.settings["lines"]["door"] == front.settings["lines"]["door"] | {"count": "visits"}


@pytest.mark.parametrize(
    ("selector", "expected_names"),
    [
        ("Shop", ["shop/front", "shop/back"]),
        ("north", ["shop/back", "mall/front"]),
        ("mall/front", ["mall/front"]),
    ],
)
def test_selector_names_site_group_or_device(selector, expected_names):
    assert [entry.name for entry in decode_text(FLEET_TEXT).select_devices([selector])] == expected_names


@pytest.mark.parametrize(
    ("old_text", "new_text", "expected_error"),
    [
        ("fps: 5", "fsp: 5", ":8: camera.fsp: unknown key.*\n.*shop/back"),
        ("group: north", "group: nroth", ":12: `nroth` is not a group; did you mean `north`"),
        ("mall/front", "front", ":12: `front` is not SITE/DEVICE"),
        ("mall/front", "Shop/Front", ":12: shop/front: already given on line 10"),
        ("mall/front", "Shop/side", "also written `Shop`"),
        ("camera: {fps: 5}", "fleet: {public_key: x}", ":8: fleet: can be set only on the device"),
        (
            "camera: {fps: 5}",
            "mqtt: null",
            ":11: shop/back: the sections `device` and `mqtt` cannot be empty",
        ),
        ("groups:\n", "gruops:\n", ":6: gruops: unknown key; did you mean `groups`"),
        ("groups:\n", "rollout: {stages: [half]}\ngroups:\n", ":6: rollout.stages: `half` is not a stage"),
    ],
)
def test_error_names_line_and_cause(old_text, new_text, expected_error):
    with pytest.raises(SettingsError, match=expected_error):
        decode_text(FLEET_TEXT.replace(old_text, new_text))


@pytest.mark.parametrize(
    ("device_count", "expected_sizes"), [(0, []), (1, [1]), (3, [1, 1, 1]), (80, [1, 7, 32, 40])]
)
def test_stages_are_cumulative_and_cover_each_device_once(device_count, expected_sizes):
    stages = split_into_stages(range(device_count), ["1", "10%", "50 %"])
    assert list(map(len, stages)) == expected_sizes
    assert [item for stage in stages for item in stage] == list(range(device_count))


def test_patch_of_random_settings_merges_to_its_target():
    rng = random.Random(0)
    choices = {
        "detector": [
            "a",
            "b",
            {"method": "a"},
            {"method": "a", "x": "1"},
            {"method": "b", "y": "2"},
            {"x": "2"},
        ],
        "lines": [{"a": {"x": "1"}}, {"a": {"y": ["1"]}, "b": {"x": "1"}}, {"b": {}}],
        "camera": [{"x": "1"}, {"x": "2", "y": "null"}],
    }
    for _ in range(150):
        base, target = (
            {name: rng.choice(choices[name]) for name in rng.sample(list(choices), 2)} for _ in "ab"
        )
        nodes = [
            parse_document(format_tree(tree | {"z": "0"}), PATH)
            for tree in (base, compute_patch(base, target))
        ]
        assert convert_to_tree(merge_nodes(*nodes)) == target | {"z": "0"}
