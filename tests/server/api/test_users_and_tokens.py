import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.server.api.helpers import PASSWORD, get_items
from transom.server.access.grants import Grant, Role, decode_grant, encode_sites
from transom.tools.cli import main

site_tuples = st.none() | st.lists(st.text(max_size=2), min_size=1, max_size=3).map(tuple)


def post_user(client, username="ben", role="viewer", sites=None):
    body = {"username": username, "password": PASSWORD, "role": role, "sites": sites}
    return client.post("/api/v1/users", json=body)


def test_user_changes_apply_to_open_session(api_on_each_database):
    api = api_on_each_database
    admin = api.create_client()
    path = f"/api/v1/users/{post_user(admin).json()['id']}"
    user = api.log_in("ben")
    assert admin.put(path, json={"role": "admin", "sites": ["shop"]}).status_code == 200
    session = user.get("/api/v1/session").json()
    assert (session["role"], session["sites"]) == ("admin", ["shop"])
    assert admin.delete(path).status_code == 204
    assert user.get("/api/v1/session").status_code == 401


def test_admin_token_resets_forgotten_password(api):
    user = api.create_user("ana")
    old_session = api.log_in("ana")
    body = {"role": "admin", "sites": None, "password": "a new long password"}
    assert api.create_client().put(f"/api/v1/users/{user.id}", json=body).status_code == 200
    assert old_session.get("/api/v1/session").status_code == 401
    assert api.log_in("ana", "a new long password").get("/api/v1/session").status_code == 200


def test_last_admin_of_all_sites_cannot_be_removed(api_on_each_database):
    api = api_on_each_database
    path = f"/api/v1/users/{api.create_user('ana').id}"
    admin = api.create_client()
    assert admin.delete(path).status_code == 422
    assert admin.put(path, json={"role": "admin", "sites": ["shop"]}).status_code == 422
    api.create_user("ben")
    assert admin.delete(path).status_code == 204


@pytest.mark.parametrize(
    ("fields", "expected_detail"),
    [
        ({"username": "ANA"}, "already in use"),
        ({"username": "token #1"}, "must start with a letter or digit"),
        ({"sites": []}, "sites is empty"),
        ({"role": "sign", "sites": ["shop"]}, "must be viewer or admin"),
    ],
)
def test_create_user_rejects_invalid_field(api, fields, expected_detail):
    api.create_user("ana")
    response = post_user(api.create_client(), **fields)
    assert response.status_code == 422
    assert expected_detail in response.json()["detail"]


@pytest.mark.parametrize(
    ("sites", "expected_status"), [(["shop"], 201), (["shop", "library"], 403), (None, 403), ([], 422)]
)
def test_site_admin_creates_tokens_only_for_own_sites(api, sites, expected_status):
    client = api.create_client("admin", ("shop",))
    response = client.post("/api/v1/tokens", json={"role": "admin", "sites": sites})
    assert response.status_code == expected_status


def test_revoked_token_is_rejected(api):
    admin = api.create_client()
    token = admin.post("/api/v1/tokens", json={"role": "viewer", "sites": None}).json()
    client = api.create_anonymous_client(headers={"Authorization": f"Bearer {token['token']}"})
    assert client.get("/api/v1/session").status_code == 200
    assert token["token"] not in admin.get("/api/v1/tokens").text
    assert admin.delete(f"/api/v1/tokens/{token['id']}").status_code == 204
    assert client.get("/api/v1/session").status_code == 401


def test_audit_log_lists_successful_changes_newest_first(api_on_each_database):
    api = api_on_each_database
    api.create_user("ana")
    admin = api.log_in("ana")
    user_id = post_user(admin, sites=["shop"]).json()["id"]
    assert post_user(admin).status_code == 422
    admin.delete(f"/api/v1/users/{user_id}")
    entries = [(entry["actor"], entry["action"], entry["detail"]) for entry in get_items(admin, "audit")]
    assert entries == [
        ("ana", "user.delete", "ben"),
        ("ana", "user.create", "ben: viewer of shop"),
        ("ana", "login", "from testclient"),
    ]


def test_audit_pages_do_not_shift_when_entries_are_added(api):
    admin = api.create_client()
    api.create_token()
    api.create_token()
    first_page = admin.get("/api/v1/audit", params={"limit": 2}).json()
    api.create_token()
    second_page = admin.get("/api/v1/audit", params={"limit": 2, "cursor": first_page["next"]}).json()
    assert [entry["id"] for entry in first_page["items"] + second_page["items"]] == [3, 2, 1]
    assert second_page["next"] is None


def test_token_command_creates_lists_and_revokes(api, capsys):
    database_arguments = ["--db", api.target]
    assert (
        main(["token", "create", *database_arguments, "--role", "viewer", "--site", "b", "--site", "a"]) == 0
    )
    token = capsys.readouterr().out.removesuffix("\n")
    client = api.create_anonymous_client(headers={"Authorization": f"Bearer {token}"})
    assert client.get("/api/v1/session").json()["sites"] == ["a", "b"]
    assert main(["token", "list", *database_arguments]) == 0
    token_id, _, access, _ = capsys.readouterr().out.split("\t")
    assert access == "viewer of a, b"
    assert main(["token", "revoke", *database_arguments, token_id]) == 0
    assert client.get("/api/v1/session").status_code == 401
    assert main(["token", "revoke", *database_arguments, token_id]) == 1


def test_token_command_rejects_sign_without_site(api, capsys):
    assert main(["token", "create", "--db", api.target, "--role", "sign"]) == 2
    assert capsys.readouterr().err == "--site: the role sign needs exactly one site, got all sites\n"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(site_tuples, site_tuples, st.text(max_size=2))
def test_delegated_grant_never_includes_additional_site(own_sites, delegated_sites, unlisted_site):
    grant = Grant(Role.ADMIN, own_sites)
    delegated_grant = decode_grant("admin", encode_sites(delegated_sites))
    if grant.includes_sites(delegated_sites):
        for site in (*(delegated_sites or ()), unlisted_site):
            assert grant.site_filter.includes_site(site) or not delegated_grant.includes_site(site)
    else:
        assert own_sites is not None
        assert delegated_sites is None or set(delegated_sites) - set(own_sites)
