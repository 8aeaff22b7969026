import random

import pytest

from transom.common.config.yaml_loader import get_document_text, read_document
from transom.common.errors import SettingsError
from transom.tools.commissioning.drafts import Draft
from transom.tools.commissioning.drafts import merge_draft as merge_into_config

CONFIG = """\
---
# Above scene.
scene:
  shoulder_width: 0.12  # guessed

# Above lines.
Lines:
  # The only one.
  door: {points: [[0, 0.5], [1, 0.5]], inside: [0.5, 0.2]}
zones:
  till: {points: [[0.6, 0.1], [0.9, 0.1], [0.9, 0.4]]}
occupancy:
  shop: {lines: [door]}
# The end."""


@pytest.fixture
def merge_draft(tmp_path):
    def merge(draft, config=CONFIG, mode="sections"):
        (tmp_path / "site.yaml").write_text(config)
        (tmp_path / "draft.yaml").write_text(draft)
        draft_path = tmp_path / "draft.yaml"
        return merge_into_config(Draft(read_document(draft_path), draft_path, mode), tmp_path / "site.yaml")

    return merge


@pytest.mark.parametrize(
    "draft",
    [
        "scene:\n  shoulder_width: 0.2\n",
        '{"scene": {"shoulder_width": 0.2}}',
        "\ufeff---\r\n# mine\r\nSCENE: {shoulder_width: 0.2}\r\n\r\n...\r\n",
        "    scene:\n      shoulder_width: 0.2",
    ],
)
def test_draft_replaces_only_its_section(merge_draft, draft):
    merged = merge_draft(draft)
    text = get_document_text(merged.document)
    assert merged.settings.scene.shoulder_width == 0.2
    assert text.startswith("---\n# Above scene.\n")
    assert text.endswith(CONFIG[CONFIG.index("\n\n# Above lines") :])


def test_other_sections_keep_all_comments_with_their_indentation(merge_draft):
    config = """\
# Above the document marker.
---
scene: {shoulder_width: 0.12}
lines:
    door:
        points: [[0, 0.5],  # left
                 [1, 0.5]]  # right
        inside: [ .5, .2 ]
budget: {  # inside braces
    latency_ms: 050,  # measured
}"""
    merged = merge_draft("scene: {shoulder_width: 0.2}", config)
    assert get_document_text(merged.document) == config.replace("0.12", "0.2")


def test_random_sections_merge_like_dictionary_update(merge_draft):
    templates = ["counts: {{interval_s: {}}}", "budget:\n  max_tracks: {}", "device:\n\n  id: '{}'\n  # note"]
    rng = random.Random(0)
    for _ in range(20):
        config_values = dict.fromkeys(rng.sample(templates, rng.randint(1, 3)), 30)
        draft_values = dict.fromkeys(rng.sample(templates, rng.randint(1, 3)), 20)
        config = "\n".join([CONFIG, *(template.format(30) for template in config_values)])
        settings = merge_draft("\n".join(template.format(20) for template in draft_values), config).settings
        values = (settings.counts.interval_s, settings.budget.max_tracks, settings.device.id)
        non_default_values = {
            template: int(value)
            for template, value in zip(templates, values, strict=True)
            if str(value) in ("20", "30")
        }
        assert non_default_values == config_values | draft_values


def test_blank_section_in_draft_removes_section(merge_draft):
    assert merge_draft("zones:").settings.zones == {}


def test_replace_all_removes_omitted_sections(merge_draft):
    assert merge_draft(CONFIG.partition("zones")[0], mode="whole").settings.occupancy == {}


@pytest.mark.parametrize(
    ("draft", "expected_error"),
    [
        ("\nscene:\n  sholder_width: 0.2", "draft.yaml:3: scene.sholder_width: unknown key"),
        ("scenery: {}\nx: 1", "draft.yaml:1: scenery: unknown key"),
        ("lines: {back: {points: [[0, 0], [1, 1]], inside: [0, 1]}}", "site.yaml:13: occupancy.shop.lines"),
        ("- scene", "draft.yaml:1: takes keys and values"),
    ],
)
def test_error_names_file_that_contains_it(merge_draft, draft, expected_error):
    with pytest.raises(SettingsError, match=expected_error):
        merge_draft(draft)


def test_replaced_section_keeps_comments_of_config_and_draft(merge_draft):
    draft = "lines:\n  door: {points: [[0, 0.4], [1, 0.4]], inside: [0.5, 0.2]}  # moved up"
    text = get_document_text(merge_draft(draft).document)
    assert text == CONFIG.replace("0.5]", "0.4]").replace("only one.\n", "only one.\n  # moved up\n")


def test_merge_by_key_changes_only_named_keys(merge_draft):
    draft = "lines: {DOOR: {Count: visits}}\nzones: {till: null}\nscene: {shoulder_width: 0.2}"
    merged = merge_draft(draft, mode="keys")
    assert merged.settings.lines["door"].count == "visits"
    assert merged.settings.zones == {}
    assert "shoulder_width: 0.2  # guessed" in get_document_text(merged.document)
    assert "inside: [0.5, 0.2], count: visits}" in get_document_text(merged.document)


@pytest.mark.parametrize(
    ("config_detector", "draft_detector", "expected_detector"),
    [
        ("centre-net", "{threshold: 0.5}", "{method: centre-net, threshold: 0.5}"),
        ("{method: centre-net, threshold: 0.5}", "{method: Centre Net}", "{threshold: 0.5}"),
        ("{method: centre-net, threshold: 0.5}", "{method: frame-difference}", "frame-difference"),
    ],
)
def test_merge_by_key_keeps_options_only_with_their_method(
    merge_draft, config_detector, draft_detector, expected_detector
):
    config = f"{CONFIG}\nbudget: {{memory_mb: 999}}\ndetector: {config_detector}"
    merged = merge_draft(f"detector: {draft_detector}", config, mode="keys")
    assert merged.settings == merge_draft(f"detector: {expected_detector}", config).settings


@pytest.mark.parametrize(
    ("draft", "expected_error"),
    [
        ("\nlines:\n  door: {cuont: visits}", "draft.yaml:3: lines.door.cuont: unknown key"),
        ("scene:\n  lens: 90\n  lens: 80", "draft.yaml:3: scene.lens: already given on line 2"),
        ("lines: {door: null}", "site.yaml:13: occupancy.shop: "),
    ],
)
def test_merge_error_names_file_that_contains_it(merge_draft, draft, expected_error):
    with pytest.raises(SettingsError, match=expected_error):
        merge_draft(draft, mode="keys")
