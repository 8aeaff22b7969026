import codecs
import csv
import io
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from tests.server.api.helpers import get_items, open_api, save_settings
from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import FakeDevice, parse_utc
from transom.common.errors import TransomError
from transom.server.api.paging import PageRequest
from transom.server.api.site_series import create_series_response
from transom.server.db.base import open_database
from transom.server.ingest.store import MessageStore
from transom.server.reports.counts import Count

MARKUP = '=1+1 <b>"x"</b>, \\'
BERLIN_MIDNIGHT_S = parse_utc("2026-06-09 22:00")
JUNE_10 = {"from": "2026-06-10", "to": "2026-06-10"}


def store_messages(api, *messages):
    with open_database(api.target, write=True) as database:
        store_and_roll_up(MessageStore(database), *messages, now_s=time.time())


def read_csv(client, path, **parameters):
    response = client.get(f"/api/v1/{path}", params=parameters | {"format": "csv"})
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8", response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_counts_have_site_offset_and_half_coverage_with_one_dead_door(api_on_each_database):
    api = api_on_each_database
    client = api.create_client()
    doors = {"front": ["door"], "back": ["door"]}
    save_settings(client, timezone="Europe/Berlin", opening_hours={"daily": "09:00-18:00"}, doors=doors)
    store_messages(api, *FakeDevice(boot_time_s=BERLIN_MIDNIGHT_S).send_hours(range(8, 18)))
    (item,) = get_items(client, "counts", site="shop", interval="day", **JUNE_10)
    expected_fields = {"start": "2026-06-10T00:00:00+02:00", "entered": 9, "exited": 0, "coverage": 0.5}
    assert item | expected_fields == item
    assert item["entered_outside_hours"] == 1


def test_counts_csv_has_empty_cells_for_missing_data(api):
    store_messages(api, *FakeDevice().send_hours([0]))
    rows = read_csv(api.create_client(), "counts", interval="hour", **JUNE_10)
    assert [(row["start"], row["entered"]) for row in rows[12:14]] == [
        ("2026-06-10T12:00:00+00:00", "1"),
        ("2026-06-10T13:00:00+00:00", ""),
    ]


@pytest.mark.parametrize(
    ("query", "expected_status", "expected_text"),
    [
        ("site=missing", 404, "'missing'"),
        ("site=", 404, "''"),
        ("site=%00", 422, "site"),
        ("interval=year", 422, "interval"),
        ("from=yesterday", 422, "from"),
        ("from=0001-01-01&to=0001-01-01", 422, "years"),
        ("from=9999-12-31&to=9999-12-31", 422, "years"),
        ("from=2026-06-10&to=2026-06-09", 422, "2026-06-09"),
        ("from=1971-01-01&to=2100-01-01&interval=15m", 422, "days"),
        ("cursor=x", 422, "cursor"),
        ("limit=0", 422, "limit"),
    ],
)
def test_counts_reject_invalid_parameter(api, query, expected_status, expected_text):
    client = api.create_client()
    save_settings(client, capacity=1)
    response = client.get(f"/api/v1/counts?{query}")
    assert response.status_code == expected_status
    assert expected_text in response.json()["detail"]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 5), max_size=4), st.integers(1, 6))
def test_series_pages_contain_each_item_once_in_order(item_counts, limit):
    series = {
        str(site): [f"{site}.{index}" for index in range(count)] for site, count in enumerate(item_counts)
    }
    items = []
    cursor = 0
    while cursor is not None:
        paging = PageRequest(limit, int(cursor))
        page = json.loads(create_series_response(str, list(series), series.get, paging, "json").body)
        assert len(page["items"]) == limit or page["next"] is None
        items += page["items"]
        cursor = page["next"]
    assert items == [item for site_items in series.values() for item in site_items]


def test_oversized_csv_is_rejected_after_first_site():
    series = {"first": [None] * 250_001}
    with pytest.raises(TransomError, match="about 500002 rows"):
        create_series_response(Count, ["first", "second"], series.__getitem__, PageRequest(1, 0), "csv")


def test_csv_with_non_ascii_name_is_utf8_with_byte_order_mark(api):
    client = api.create_client()
    save_settings(client, display_name="Café Zürich")
    content = client.get("/api/v1/ranking", params={"format": "csv"}).content
    assert content.startswith(codecs.BOM_UTF8 + b'"site",')
    assert "Café Zürich".encode() in content


def test_formula_in_display_name_stays_text_in_json_and_csv(api):
    client = api.create_client()
    save_settings(client, display_name=MARKUP)
    assert get_items(client, "ranking")[0]["display_name"] == MARKUP
    assert read_csv(client, "ranking")[0]["display_name"] == f"'{MARKUP}"


def test_metrics_have_device_values_and_keep_labels_as_text(api):
    device = FakeDevice("o'brien", boot_time_s=time.time() - 1)
    version = f"{MARKUP}\ninjected 1"
    store_messages(api, device.send_crossing(0), device.send_health(1, version=version, temperature_c=None))
    families = text_string_to_metric_families(api.create_client("viewer").get("/metrics").text)
    samples = {sample.name: sample for family in families for sample in family.samples}
    expected_labels = {"site": "o'brien", "device": "front", "status": "ok", "version": version}
    assert samples["transom_device_info"].labels == expected_labels
    assert samples["transom_device_latency_p99_seconds"].value == pytest.approx(0.009)
    assert samples["transom_device_memory_bytes"].value == 90 * 2**20
    assert "transom_device_temperature_celsius" not in samples
    assert "injected" not in samples


@pytest.mark.postgres
@pytest.mark.slow
def test_requests_get_503_while_database_is_down_and_then_recover(postgres):
    with open_api(postgres.create_database()) as api:
        client = api.create_client()
        assert client.get("/api/v1/sites").status_code == 200
        postgres.stop()
        try:
            responses = [client.get(path) for path in ("/api/v1/sites", "/healthz")]
        finally:
            postgres.start()
        assert [response.status_code for response in responses] == [503, 503]
        assert responses[1].json() == {"detail": "the database is unavailable"}
        assert client.get("/api/v1/sites").status_code == 200


def test_counts_outside_hours_are_null_for_day_without_data(api):
    client = api.create_client()
    save_settings(client, opening_hours={"daily": "09:00-18:00"})
    [item] = get_items(client, "counts", to="2026-06-10")
    assert (item["entered_outside_hours"], item["exited_outside_hours"]) == (None, None)
