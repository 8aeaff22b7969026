import pytest

from tests.server.api.helpers import get_items

SETTINGS_PATH = "/api/v1/site-settings?site=shop"


def test_saved_settings_are_listed_and_audited(api_on_each_database):
    client = api_on_each_database.create_client()
    settings = client.put(SETTINGS_PATH, json={"display_name": "Shop", "timezone": "Asia/Tokyo"}).json()
    assert client.put(SETTINGS_PATH, json=settings | {"capacity": 40}).status_code == 200
    assert client.get(SETTINGS_PATH).json() == settings | {"capacity": 40}
    (site,) = get_items(client, "sites")
    assert (site["display_name"], site["timezone"], site["capacity"]) == ("Shop", "Asia/Tokyo", 40)
    entry = get_items(client, "audit")[0]
    assert (entry["action"], entry["site"], entry["detail"]) == (
        "site.update",
        "shop",
        "capacity: null -> 40",
    )


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        ('{"timezone": "Mars/Olympus"}', "timezone"),
        ('{"capacity": -1}', "capacity"),
        ('{"capacity": NaN}', "capacity"),
        ('{"capcity": 1}', "capcity"),
        ('{"display_name": "a\\u0000"}', "display_name"),
        ('{"display_name": "a\\ud800"}', "not valid text"),
        ('{"doors": ' + "[" * 500 + "]" * 500 + "}", "nested too deeply"),
        ("[]", "dictionary"),
    ],
    ids=["time zone", "negative", "NaN", "unknown key", "NUL", "surrogate", "nesting", "list"],
)
def test_invalid_settings_are_rejected_and_change_nothing(api, content, expected_text):
    client = api.create_client()
    settings = client.put(SETTINGS_PATH, json={"capacity": 40}).json()
    response = client.put(SETTINGS_PATH, content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == 422
    assert expected_text in response.json()["detail"]
    assert client.get(SETTINGS_PATH).json() == settings


def test_site_pages_contain_each_site_once(api):
    client = api.create_client()
    for site in "cab":
        client.put("/api/v1/site-settings", params={"site": site}, json={"capacity": 1})
    first_page = client.get("/api/v1/sites?limit=2").json()
    second_page = client.get("/api/v1/sites", params={"limit": 1, "cursor": first_page["next"]}).json()
    assert [item["site"] for item in first_page["items"] + second_page["items"]] == ["a", "b", "c"]
    assert second_page["next"] is None
