"""Parsing and checking the sites file."""

import re

import pytest

from tests.server.database_helpers import fetch_warnings, store_and_roll_up
from tests.server.fake_device import FakeDevice
from tests.support.commands import ROOT
from transom.common.errors import SettingsError
from transom.server.aggregation.sites import SiteSettings, load_sites, parse_hour
from transom.tools.cli import main


@pytest.mark.parametrize(
    ("text", "expected_hour"),
    [
        *((text, 4) for text in ("4", "04", "4:00", "04.00", "0400", "4 AM", "4h", "04:00:00")),
        ("12am", 0),
        ("12 pm", 12),
        ("24:00", 0),
        ("11PM", 23),
    ],
)
def test_parse_hour_accepts_common_notations(text, expected_hour):
    assert parse_hour(text) == expected_hour


@pytest.mark.parametrize(
    ("line", "expected_error"),
    [
        ("day_starts: 25", "sites.yaml:3: sites.shop.day_starts: `25` is not a whole hour"),
        ("timezone: Berlin", "Europe/Berlin"),
        ("door: {front: [door]}", "did you mean `doors`"),
        ("capacity: 0", "sites.shop.capacity"),
        ("opening_hours: {mon: 9-5}", "sites.shop.opening_hours.mon: `9-5` is ambiguous"),
        ("opening_hours: {mon: '09:10-17:00'}", "00, 15, 30 or 45"),
        ("opening_hours: {mon: '09:00'}", "is not a time range"),
        ("opening_hours: {lundi: closed}", "`lundi` is not a weekday"),
        ("opening_hours: {mon-fri: 9-17, wed: closed}", "Wednesday is given twice"),
        ("holidays: [25/12/2026]", "write year-month-day"),
        ("doors: {front: []}", "names no line"),
    ],
)
def test_load_sites_names_the_invalid_key(tmp_path, line, expected_error):
    path = tmp_path / "sites.yaml"
    path.write_text(f"sites:\n  shop:\n    {line}\n")
    with pytest.raises(SettingsError, match=expected_error):
        load_sites(path)


@pytest.mark.parametrize("flag", ["--sites", "--config"])
def test_check_accepts_the_documented_sites_file(tmp_path, capsys, flag):
    path = tmp_path / "sites.yaml"
    path.write_text(
        re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "collector.md").read_text(), re.DOTALL)[1]
    )
    assert main(["check", flag, str(path)]) == 0
    assert "is valid (sites: library)" in capsys.readouterr().out


def test_check_exits_with_2_for_an_invalid_sites_file(tmp_path, capsys):
    path = tmp_path / "sites.yaml"
    path.write_text("sites:\n  shop:\n    capacity: many\n")
    assert main(["check", "--sites", str(path)]) == 2
    assert "sites.yaml:3: sites.shop.capacity" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("site", "doors", "expected_warnings"),
    [
        ("shop", {"front": ("door",)}, []),
        ("shop", {"front": ("door",), "planned": ("door",)}, ["shop: no device `planned` has connected"]),
        ("library", {}, ["no site `library` has connected"]),
        ("Shop", {}, ["no site `Shop` has connected; did you mean `shop`?"]),
        ("shop", {"frnt": ("door",)}, ["shop: no device `frnt` has connected; did you mean `front`?"]),
        (
            "shop",
            {"front": ("dor",)},
            ["shop: front has no line `dor`, so it adds no visits; did you mean `door`?"],
        ),
    ],
)
def test_unknown_name_gives_a_warning(store, site, doors, expected_warnings):
    device = FakeDevice()
    sites = {site: SiteSettings(doors=doors)}
    store_and_roll_up(store, device.send_crossing(1), device.send_state(), sites=sites)
    assert fetch_warnings(store) == expected_warnings
