"""Set-up, login, the site editor, users, tokens, and the loss of the server."""

from functools import partial

import pytest
from playwright.sync_api import expect

from tests.server.api.helpers import PASSWORD
from tests.server.dashboard.helpers import PHONE, check_layout, click_button, fetch_login_cookies, get_card
from tests.server.server_process import ServerProcess
from transom.tools.local_broker import find_free_port

pytestmark = [pytest.mark.browser, pytest.mark.slow]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    with ServerProcess(directory, "--db", directory / "counts.db") as running:
        running.create_user("manager")
        yield running


@pytest.fixture(scope="module")
def cookies(server):
    return fetch_login_cookies(server.url, "manager")


@pytest.fixture
def open_admin_page(server, cookies, open_page):
    return partial(open_page, server.url, cookies=cookies)


@pytest.fixture
def site(server, request):
    """The name of a new site."""
    name = request.node.name[:40]
    settings = {"capacity": 10, "opening_hours": {"mon-fri": "09:00-17:00"}}
    server.create_client().put(f"/api/v1/site-settings?site={name}", json=settings).raise_for_status()
    return name


def submit_login(page, username, password):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


def test_new_server_is_set_up_and_its_page_survives_a_restart(tmp_path, open_page):
    arguments = ["--db", tmp_path / "counts.db", "--listen", f"127.0.0.1:{find_free_port()}"]
    with ServerProcess(tmp_path, *arguments) as server:
        page = open_page(server.url, server.setup_url, screen=PHONE)
        page.get_by_label("Username").fill("owner")
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("Repeat the password").fill(f"{PASSWORD}x")
        click_button(page, "Create and log in")
        expect(page.get_by_role("alert")).to_have_text("The two passwords differ.")
        page.get_by_label("Repeat the password").fill(PASSWORD)
        click_button(page, "Create and log in")
        expect(get_card(page, "No sites yet")).to_be_visible()
        expect(page.get_by_text("Live", exact=True)).to_be_visible()
        server.kill()

    expect(page.get_by_role("alert")).to_contain_text("No connection to the server")

    with ServerProcess(tmp_path, *arguments) as server:
        server.create_client().put(
            "/api/v1/site-settings?site=new-shop", json={"capacity": 5}
        ).raise_for_status()
        expect(get_card(page, "Sites")).to_contain_text("new-shop")
        expect(page.get_by_role("alert")).to_have_count(0)
        page.close()


def test_login_rejects_a_wrong_password_then_returns_to_the_requested_page(server, open_page):
    page = open_page(server.url, "/devices?search=a")

    submit_login(page, "manager", "not the password")
    expect(page.get_by_role("alert")).to_be_visible()
    submit_login(page, "manager", PASSWORD)
    expect(page).to_have_url("/devices?search=a")

    click_button(page, "Log out")
    expect(page).to_have_url("/login")
    assert page.request.get("/api/v1/session").status == 401


def test_login_stays_on_the_server_when_next_has_a_host(server, open_page):
    other_name_url = server.url.replace("http://127.0.0.1", "//localhost")
    page = open_page(server.url, f"/login?next={other_name_url}/devices")

    submit_login(page, "manager", PASSWORD)

    expect(page).to_have_url("/")


def test_site_editor_keeps_the_input_after_an_error_and_saves_only_its_changes(server, site, open_admin_page):
    client = server.create_client()
    settings_url = f"/api/v1/site-settings?site={site}"
    page = open_admin_page(f"/site-settings?site={site}", screen=PHONE)
    page.get_by_label("Display name").fill('Fish & "Chips" <b>')
    page.get_by_label("Occupancy resets").fill("")
    click_button(page, "Add opening hours")
    page.get_by_label("Days", exact=True).last.fill("sat")
    page.get_by_label("Hours", exact=True).last.fill("10:00-99:00")
    click_button(page, "Add holiday")
    page.get_by_label("Date", exact=True).fill("2030-12-25")
    click_button(page, "Add door")
    page.get_by_label("Device", exact=True).fill("front")
    page.get_by_label("Lines").fill("ramp, stairs")
    check_layout(page)
    click_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("99:00")
    client.put(settings_url, json=client.get(settings_url).json() | {"capacity": 25}).raise_for_status()

    page.get_by_label("Hours", exact=True).last.fill("10:00-14:00")
    click_button(page, "Save")

    expect(page.get_by_role("status")).to_have_text("The settings are saved.")
    expected_settings = {
        "display_name": 'Fish & "Chips" <b>',
        "capacity": 25,
        "occupancy_reset": "04:00",
        "opening_hours": {"mon-fri": "09:00-17:00", "sat": "10:00-14:00"},
        "holidays": ["2030-12-25"],
        "doors": {"front": ["ramp", "stairs"]},
    }
    settings = client.get(settings_url).json()
    assert {key: settings[key] for key in expected_settings} == expected_settings


def test_access_page_creates_and_edits_a_user(server, site, open_admin_page):
    users = get_card(open_admin_page("/access"), "Users")
    users.get_by_text("Add a user").click()
    users.get_by_label("Username").fill("clerk")
    users.get_by_label("Password").fill(PASSWORD)
    users.get_by_label(site).check()
    click_button(users, "Create user")
    click_button(users.get_by_role("row").filter(has_text="clerk"), "Edit")
    users.get_by_label("Role").select_option("admin")
    click_button(users, "Save user")

    expect(users.get_by_role("status")).to_have_text("The user clerk is saved.")
    session = server.log_in("clerk").get("/api/v1/session").json()
    assert (session["role"], session["sites"]) == ("admin", [site])


def test_sign_is_stale_without_data_or_connection_and_empty_after_revocation(site, open_admin_page):
    tokens = get_card(open_admin_page("/access"), "Tokens and signs")
    tokens.get_by_text("Add a sign link").click()
    tokens.locator("select[name=site]").select_option(site)
    click_button(tokens, "Create sign link")
    sign = open_admin_page(tokens.get_by_label("New sign link").input_value(), cookies=())
    expect(sign.get_by_role("heading")).to_have_text(site)
    expect(sign.get_by_role("status")).to_have_text("Count out of date")

    sign.context.set_offline(True)
    expect(sign.get_by_text("No connection to the server.")).to_be_visible()
    sign.context.set_offline(False)
    click_button(tokens.get_by_role("row").filter(has_text=f"Sign: {site}"), "Revoke")

    expect(sign.get_by_role("status")).to_have_text("Link not valid")
    expect(sign.get_by_role("heading")).to_have_text("Occupancy")


def test_account_page_changes_the_password(server, open_admin_page):
    server.create_user("analyst", role="viewer")
    page = open_admin_page("/account", cookies=fetch_login_cookies(server.url, "analyst"))
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("another long password")
    page.get_by_label("Repeat the password").fill("another long password")

    click_button(page, "Change password")

    expect(page.get_by_role("status")).to_have_text("The password is changed.")
    server.log_in("analyst", "another long password")
    click_button(page, "Log out")
    expect(page).to_have_url("/login")
