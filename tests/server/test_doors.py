"""Which crossings are visits, how much of the doors' time was observed, and a site's time zone."""

import random
import re

import pytest

from tests.server.database_helpers import fetch_warnings, store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice, parse_utc
from tests.support.commands import ROOT
from transom.common.protocol.messages import EarlierEpoch
from transom.common.units import DAY_S, HOUR_S
from transom.server.aggregation.sites import SiteSettings

MIDNIGHT_S = parse_utc("2026-06-10 00:00")
FRONT_DOOR = {"front": ("door",)}
BOTH_DOORS = {"front": ("door",), "back": ("door",)}


def create_device(name="front", **options):
    return FakeDevice(name=name, epoch=f"epoch-{name}", boot_time_s=MIDNIGHT_S, **options)


def configure_shop(**settings):
    return {"shop": SiteSettings(**settings)}


def fetch_days(store):
    return store.database.fetch_all("SELECT entered, observed_s FROM visits_by_day ORDER BY time")


def fetch_visits(store):
    return store.database.fetch_all("SELECT SUM(entered), SUM(exited) FROM visits_by_day")[0]


@pytest.mark.parametrize(
    "initial_sites",
    [{}, configure_shop(doors=BOTH_DOORS), configure_shop(doors=FRONT_DOOR, retired=("back",))],
    ids=["no doors", "listed", "already retired"],
)
def test_retired_door_keeps_its_visits(store, initial_sites):
    raw_messages = [
        *create_device("front").send_hours(range(24)),
        *create_device("back").send_hours(range(10)),
    ]
    store_and_roll_up(store, *raw_messages, sites=initial_sites)
    store_and_roll_up(store, sites=configure_shop(doors=FRONT_DOOR, retired=("back",)))
    assert fetch_days(store) == [(34, DAY_S)]


def test_retired_indoor_device_adds_no_visits(store):
    raw_messages = [*create_device("front").send_hours([0]), *create_device("aisle").send_hours([0])]
    store_and_roll_up(store, *raw_messages, sites=configure_shop(doors=FRONT_DOOR))
    store_and_roll_up(store, sites=configure_shop(doors=FRONT_DOOR, retired=("aisle",)))
    assert fetch_visits(store) == (1, 0)


def test_empty_door_list_removes_visits_of_retired_device(store):
    store_and_roll_up(store, *create_device("front").send_hours([0]), *create_device("aisle").send_hours([0]))
    store_and_roll_up(store, sites=configure_shop(doors=FRONT_DOOR | {"aisle": ()}, retired=("aisle",)))
    assert fetch_visits(store) == (1, 0)


@pytest.mark.parametrize("sites", [{}, configure_shop(doors=BOTH_DOORS)], ids=["no doors", "listed"])
def test_dead_door_halves_observed_time(store, sites):
    raw_messages = [
        *create_device("front").send_hours(range(48)),
        *create_device("back").send_hours(range(24)),
    ]
    store_and_roll_up(store, *raw_messages, sites=sites)
    assert fetch_days(store) == [(48, DAY_S), (24, DAY_S / 2)]
    assert (
        store.database.fetch_column("SELECT observed_s FROM visits_by_hour ORDER BY time")
        == [3600] * 24 + [1800] * 24
    )


def test_dead_indoor_device_does_not_lower_observed_time(store):
    raw_messages = [*create_device("front").send_hours(range(24)), *create_device("aisle").send_hours([0])]
    store_and_roll_up(store, *raw_messages, sites=configure_shop(doors=FRONT_DOOR))
    assert fetch_days(store) == [(24, DAY_S)]


def test_door_is_not_expected_before_its_installation(store):
    store_and_roll_up(
        store, *create_device("front").send_hours(range(24)), *create_device("back").send_hours(range(12, 24))
    )
    assert fetch_days(store) == [(36, DAY_S)]


def test_listed_door_that_never_connected_halves_observed_time(store):
    store_and_roll_up(
        store, *create_device("front").send_hours(range(24)), sites=configure_shop(doors=BOTH_DOORS)
    )
    assert fetch_days(store) == [(24, DAY_S / 2)]


@pytest.mark.parametrize("seed", range(3))
def test_observed_time_does_not_depend_on_arrival_order(store, seed):
    raw_messages = [
        *create_device("front").send_hours(range(8)),
        *create_device("back").send_hours([2, 3, 6]),
        *create_device("old").send_hours([0, 2]),
    ]
    random.Random(seed).shuffle(raw_messages)
    for start_index in range(0, len(raw_messages), 3):
        store_and_roll_up(
            store, *raw_messages[start_index : start_index + 3], sites=configure_shop(retired=("old",))
        )
    expected = [3600, 1800, 3600, 3600, 1800, 1800, 3600, 1800]
    assert store.database.fetch_column("SELECT observed_s FROM visits_by_hour ORDER BY time") == expected


@pytest.mark.parametrize("listed_name", [None, "door", "entrance", "main"])
def test_renamed_line_keeps_its_visits_and_observed_time(store, listed_name):
    device = create_device()
    sites = configure_shop(doors={"front": (listed_name,)}) if listed_name else {}
    for line, hours in (("door", range(12)), ("entrance", range(12, 18)), ("main", range(18, 24))):
        store_and_roll_up(store, *device.send_hours(hours, line), sites=sites)
    assert fetch_days(store) == [(24, DAY_S)]


def test_line_renamed_within_an_hour_keeps_its_visits(store):
    device = create_device()
    store_and_roll_up(
        store,
        *device.send_hours([-1]),
        device.send_crossing(10),
        device.send_counts(0, 1800, interval_s=1800),
        device.send_counts(1800, 1800, interval_s=1800, line="entrance"),
        *device.send_hours([1], "entrance"),
        sites=configure_shop(doors={"front": ("entrance",)}),
    )
    assert fetch_days(store) == [(1, HOUR_S), (2, 2 * HOUR_S)]


def test_added_line_is_not_taken_for_a_renamed_door(store):
    device = create_device()
    raw_messages = [*device.send_hours([0, 1]), *device.send_hours([1], "aisle")]
    store_and_roll_up(
        store,
        *raw_messages,
        device.send_crossing(2 * HOUR_S + 60, line="aisle"),
        sites=configure_shop(doors=FRONT_DOOR),
    )
    assert fetch_visits(store) == (2, 0)


def test_line_removed_in_its_first_hour_is_not_taken_for_a_renamed_door(store):
    device = create_device()
    raw_messages = [*device.send_hours([0], "trial"), *device.send_hours([0, 1, 2])]
    store_and_roll_up(store, *raw_messages, sites=configure_shop(doors=FRONT_DOOR))
    assert fetch_visits(store) == (3, 0)


def send_passage(device, t, direction, lines, track):
    return [device.send_crossing(t + index, direction, line, track) for index, line in enumerate(lines)]


@pytest.mark.parametrize("lines", [("door", "aisle"), ("a", "b"), ("door", "hall", "aisle")])
def test_lines_behind_the_door_add_no_visits_by_default(store, lines):
    device = create_device()
    for track in range(3):
        store_and_roll_up(store, *send_passage(device, 100 * track, "in", lines, track))
    store_and_roll_up(store, *send_passage(device, 900, "out", lines[::-1], track=9))
    assert fetch_visits(store) == (3, 1)
    assert store.database.fetch_column("SELECT line FROM lines_by_hour WHERE is_door = 1") == [lines[0]]


def test_passage_across_an_hour_boundary_is_one_visit(store):
    for raw_message in send_passage(create_device(), HOUR_S - 1, "out", ("aisle", "door"), track=1):
        store_and_roll_up(store, raw_message)
    assert fetch_visits(store) == (0, 1)


def test_parallel_doors_add_up_by_default(store):
    device = create_device()
    store_and_roll_up(
        store,
        device.send_crossing(1, "in", "ramp", track=1),
        device.send_crossing(2, "in", "stairs", track=2),
        device.send_crossing(5, "out", "stairs", track=1),
    )
    assert fetch_visits(store) == (2, 1)


def test_rarely_used_outer_line_does_not_replace_the_door(store):
    device = create_device()
    direct_entries = [device.send_crossing(100 + track, track=track) for track in range(5)]
    store_and_roll_up(store, *direct_entries, *send_passage(device, 0, "in", ("gate", "door"), track=9))
    assert store.database.fetch_column("SELECT is_door FROM lines_by_hour WHERE line = 'door'") == [1]


def test_listed_doors_override_the_detection_of_inner_lines(store):
    passage = send_passage(create_device(), 0, "in", ("gate", "door"), track=1)
    store_and_roll_up(store, *passage, sites=configure_shop(doors=FRONT_DOOR))
    assert store.database.fetch_column("SELECT line FROM lines_by_hour WHERE is_door = 1") == ["door"]


def test_several_lines_without_doors_give_a_warning(store):
    store_and_roll_up(store, *create_device("front").send_hours([0]))
    assert fetch_warnings(store) == []
    store_and_roll_up(store, *create_device("aisle").send_hours([0]))
    [warning] = fetch_warnings(store)
    assert "list the lines that lead outside" in warning


def fetch_timezone(store):
    return store.database.fetch_value("SELECT timezone FROM sites")


@pytest.mark.parametrize("name", ["front", "new-front"])
@pytest.mark.parametrize("timezone", ["UTC", "Etc/UTC", "GMT", "Europe/London", "No/Such"])
def test_replacement_device_does_not_change_site_timezone(store, name, timezone):
    store_and_roll_up(store, FakeDevice(timezone="Europe/Berlin").send_state())
    for _ in range(2):
        store_and_roll_up(store, FakeDevice(name=name, epoch="e2", timezone=timezone).send_state())
    assert fetch_timezone(store) == "Europe/Berlin"
    [warning] = fetch_warnings(store)
    assert f"{name} has the time zone {timezone!r}, but the site keeps Europe/Berlin" in warning


def test_timezone_edited_on_the_device_changes_site_timezone(store):
    store_and_roll_up(store, FakeDevice(timezone="Europe/Berlin").send_state())
    store_and_roll_up(store, FakeDevice(epoch="after-reboot", timezone="Europe/Berlin").send_state())
    store_and_roll_up(store, FakeDevice(epoch="after-reboot", timezone="Europe/London").send_state())
    assert fetch_timezone(store) == "Europe/London"


def test_timezone_edited_before_a_reboot_changes_site_timezone(store):
    store_and_roll_up(store, FakeDevice(timezone="Europe/London").send_state())
    rebooted = FakeDevice(epoch="e2", timezone="America/Chicago")
    store_and_roll_up(
        store, rebooted.send_state(), rebooted.send_health(earlier_epochs=[EarlierEpoch("e1", 1, 0)])
    )
    assert fetch_timezone(store) == "America/Chicago"


def test_timezone_edited_on_a_replacement_changes_site_timezone(store):
    for epoch, timezone in (("e1", "Europe/London"), ("e2", "America/Chicago"), ("e2", "America/New_York")):
        store_and_roll_up(store, FakeDevice(epoch=epoch, timezone=timezone).send_state())
    assert fetch_timezone(store) == "America/New_York"


def test_site_with_imports_stays_when_removed_from_sites_file(store):
    store_and_roll_up(store, sites={"planned": SiteSettings()})
    store.database.execute(
        "INSERT INTO import_sites (import_id, site_id, start_s, end_s) SELECT 1, id, 0, 1 FROM sites"
    )
    store_and_roll_up(store, sites={})
    assert store.database.fetch_column("SELECT name FROM sites") == ["planned"]


def test_listed_site_or_device_that_never_connected_is_in_device_health(store):
    sites = configure_shop(doors=BOTH_DOORS) | {
        "mall": SiteSettings(doors=FRONT_DOOR),
        "kiosk": SiteSettings(),
    }
    store_and_roll_up(store, FakeDevice().send_payload("status", b"online"), sites=sites)
    assert store.database.fetch_all(
        "SELECT site, device, status FROM device_health ORDER BY site, device"
    ) == [
        ("kiosk", None, "never_seen"),
        ("mall", "front", "never_seen"),
        ("shop", "back", "never_seen"),
        ("shop", "front", "online"),
    ]
    assert store.database.fetch_column("SELECT site FROM occupancy_now") == ["shop"]


def test_unseen_site_disappears_when_removed_from_sites_file(store):
    store_and_roll_up(store, sites={"misspelt": SiteSettings(doors=FRONT_DOOR)})
    store_and_roll_up(store, sites={})
    assert store.database.fetch_all("SELECT * FROM device_health") == []


def test_documented_alert_rule_finds_devices_that_were_already_down(store):
    rule = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "collector.md").read_text(), re.DOTALL)[-1]
    stopped = FakeDevice(name="stopped")
    stopped.clock_error_s = -DAY_S
    retained = [stopped.send_payload("status", b"stopped"), stopped.send_health()]
    retired = FakeDevice(name="old").send_payload("status", b"offline")
    sites = configure_shop(doors=FRONT_DOOR, retired=("old",))
    store_and_roll_up(
        store, *(raw._replace(is_retained=True) for raw in retained), retired, now_s=NOON_S, sites=sites
    )
    assert sorted(store.database.fetch_all(rule)) == [("shop", "front"), ("shop", "stopped")]
    assert store.database.fetch_value("SELECT silent_s FROM device_health WHERE device = 'stopped'") > 300
