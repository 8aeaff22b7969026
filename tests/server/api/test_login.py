import time
from pathlib import Path

import pytest

from tests.server.api.helpers import PASSWORD
from transom.server.access import login_limit
from transom.server.access.login_limit import LoginAttempt, get_retry_delay_s, record_attempt
from transom.server.access.sessions import authenticate_session
from transom.server.access.setup_tokens import create_setup_token

DAY_S = 86400
NEW_PASSWORD = "another long password"


def post_login(client, username="ana", password=PASSWORD, **options):
    return client.post("/api/v1/login", json={"username": username, "password": password}, **options)


def post_setup(client, token, username="ana", password=PASSWORD):
    return client.post("/api/v1/setup", json={"token": token, "username": username, "password": password})


def issue_setup_token(api, age_s=0):
    with api.open_transaction() as database:
        return create_setup_token(database, time.time() - age_s)


def test_setup_creates_one_admin_and_invalidates_all_links(api_on_each_database):
    api = api_on_each_database
    first_token = issue_setup_token(api)
    second_token = issue_setup_token(api)
    client = api.create_anonymous_client()
    assert post_setup(client, first_token).status_code == 200
    session = client.get("/api/v1/session").json()
    assert (session["name"], session["role"], session["sites"]) == ("ana", "admin", None)
    assert post_setup(client, first_token, "eve").status_code == 401
    assert post_setup(client, second_token, "eve").status_code == 401
    assert issue_setup_token(api) is None


def test_setup_rejects_wrong_and_expired_tokens(api):
    client = api.create_anonymous_client()
    expired_token = issue_setup_token(api, age_s=DAY_S + 1)
    assert [post_setup(client, token).status_code for token in (expired_token, "", "x")] == [401] * 3


def test_setup_link_stays_valid_after_short_password(api):
    token = issue_setup_token(api)
    client = api.create_anonymous_client()
    response = post_setup(client, token, password="short")
    assert response.status_code == 422
    assert response.json()["detail"] == "the password must have at least 12 characters, got 5"
    assert post_setup(client, token).status_code == 200


def test_login_ignores_username_case_and_accent_encoding(api):
    api.create_user("Zo\u00eb", "cr\u00e8me br\u00fbl\u00e9e 1")
    response = post_login(api.create_anonymous_client(), " ZOE\u0308", "cre\u0300me bru\u0302le\u0301e 1")
    assert response.json()["name"] == "zo\u00eb"


def test_login_gives_same_error_for_unknown_user_and_wrong_password(api):
    api.create_user("ana")
    client = api.create_anonymous_client()
    responses = [post_login(client, "nobody"), post_login(client, password="wrong")]
    assert [response.status_code for response in responses] == [401, 401]
    assert responses[0].text == responses[1].text
    assert not client.cookies


@pytest.mark.parametrize(("scheme", "is_secure"), [("http", False), ("https", True)])
def test_session_cookie_has_protective_attributes(api, scheme, is_secure):
    api.create_user("ana")
    response = post_login(api.create_anonymous_client(base_url=f"{scheme}://testserver"))
    attributes = set(response.headers["Set-Cookie"].split("; "))
    assert {"HttpOnly", "SameSite=lax"} <= attributes
    assert ("Secure" in attributes) == is_secure


def test_session_expires_after_14_days(api):
    api.create_user("ana")
    token = api.log_in("ana").cookies["transom_session"]
    with api.open_transaction() as database:
        assert authenticate_session(database, token, time.time() + 14 * DAY_S - 600).name == "ana"
        assert authenticate_session(database, token, time.time() + 14 * DAY_S + 1) is None


def test_logout_invalidates_copied_cookie(api):
    api.create_user("ana")
    client = api.log_in("ana")
    copy = api.create_anonymous_client(cookies=dict(client.cookies))
    assert copy.get("/api/v1/session").status_code == 200
    assert client.post("/api/v1/logout").status_code == 204
    assert copy.get("/api/v1/session").status_code == 401


def test_password_change_ends_other_sessions(api):
    api.create_user("ana")
    client = api.log_in("ana")
    other_client = api.log_in("ana")
    body = {"current_password": "wrong", "new_password": NEW_PASSWORD}
    assert client.post("/api/v1/password", json=body).status_code == 403
    assert client.post("/api/v1/password", json=body | {"current_password": PASSWORD}).status_code == 200
    assert client.get("/api/v1/session").status_code == 200
    assert other_client.get("/api/v1/session").status_code == 401
    assert post_login(other_client).status_code == 401
    assert post_login(other_client, password=NEW_PASSWORD).status_code == 200


def test_change_with_cookie_needs_csrf_token_of_same_session(api):
    api.create_user("ana")
    client = api.log_in("ana")
    valid_token = client.headers.pop("X-CSRF-Token")
    other_token = api.log_in("ana").headers["X-CSRF-Token"]
    body = {"role": "viewer", "sites": None}
    for headers in ({}, {"X-CSRF-Token": other_token}, {"X-CSRF-Token": b"\xe9"}):
        assert client.post("/api/v1/tokens", json=body, headers=headers).status_code == 403
    assert client.post("/api/v1/tokens", json=body, headers={"X-CSRF-Token": valid_token}).status_code == 201


def test_login_rejects_request_from_another_origin(api):
    api.create_user("ana")
    client = api.create_anonymous_client()
    assert post_login(client, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert post_login(client, headers={"Content-Type": "text/plain"}).status_code == 422
    assert post_login(client, headers={"Sec-Fetch-Site": "same-origin"}).status_code == 200


def test_login_limit_blocks_only_the_failing_address(api_on_each_database):
    api = api_on_each_database
    api.create_user("ana")
    client = api.create_anonymous_client(client=("192.0.2.1", 1))
    assert [post_login(client, password="wrong").status_code for _ in range(11)] == [401] * 10 + [429]
    response = post_login(client)
    assert response.status_code == 429
    assert 0 < int(response.headers["Retry-After"]) <= 900
    assert post_login(api.create_anonymous_client(client=("192.0.2.2", 1))).status_code == 200


def test_successful_logins_do_not_count_towards_limit(api):
    api.create_user("ana")
    client = api.create_anonymous_client()
    assert {post_login(client).status_code for _ in range(12)} == {200}


@pytest.mark.parametrize(
    ("create_attempt", "max_failures"),
    [
        (lambda index: LoginAttempt(f"user{index}", "192.0.2.1"), 50),
        (lambda index: LoginAttempt("ana", f"192.0.2.{index}"), 100),
    ],
    ids=["per address", "per username"],
)
def test_login_limit_applies_until_oldest_failure_leaves_window(api, create_attempt, max_failures):
    with api.open_transaction() as database:
        for index in range(max_failures):
            assert get_retry_delay_s(database, create_attempt(index), index) == 0
            record_attempt(database, create_attempt(index), index)
        next_attempt = create_attempt(max_failures)
        assert get_retry_delay_s(database, next_attempt, 200) == 700
        assert get_retry_delay_s(database, next_attempt, login_limit.WINDOW_S) == 0


def test_database_file_contains_no_secret(api):
    setup_token = issue_setup_token(api)
    api.create_user("ana")
    post_login(api.create_anonymous_client(), username=PASSWORD)
    secrets = [PASSWORD, setup_token, api.create_token(), api.log_in("ana").cookies["transom_session"]]
    content = b"".join(path.read_bytes() for path in Path(api.target).parent.iterdir())
    assert b"$argon2id$" in content
    assert [secret for secret in secrets if secret.encode() in content] == []


@pytest.mark.parametrize(
    "content",
    [
        b'{"username": "a\\u0000", "password": "my secret password"}',
        b'{"username": "a", "password": "my secret password\\ud800"}',
        b'{"password": "my secret password"}',
        b'{"password": "my secret password"',
        b"\xff",
        b"[" * 100_000,
    ],
    ids=["NUL", "surrogate", "missing field", "truncated", "not UTF-8", "deep nesting"],
)
def test_login_rejects_malformed_body_without_repeating_it(api, content):
    headers = {"Content-Type": "application/json"}
    response = api.create_anonymous_client().post("/api/v1/login", content=content, headers=headers)
    assert response.status_code in (400, 422)
    assert "my secret" not in response.text


def test_body_over_one_mebibyte_is_rejected(api):
    assert post_login(api.create_anonymous_client(), password="x" * 2**20).status_code == 413
