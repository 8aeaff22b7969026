"""The alerts file and `transom notify`."""

import re
from http import HTTPStatus

import pytest

from tests.support.commands import ROOT
from transom.common.errors import SettingsError
from transom.server.alerts.settings import load_alert_settings
from transom.tools.cli import main

pytestmark = pytest.mark.slow

MAIL_URL = "mailtos://user:s3cret@example.org"


def write_alerts_file(directory, text):
    path = directory / "alerts.yaml"
    path.write_text(text)
    return path


def test_documented_example_is_valid(tmp_path):
    example = re.search(r"```yaml\n(grace_s.*?)```", (ROOT / "docs/alerts.md").read_text(), re.DOTALL)[1]
    settings = load_alert_settings(write_alerts_file(tmp_path, example))
    assert [destination.name for destination in settings.create_destinations("weekly_report")] == [
        "high-street <manager@example.org>"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("grace_s: 0", ":1: grace_s: "),
        ("weekly_report: {time: soon}", "weekly_report.time: `soon` is not a time of day"),
        (
            "destinations:\n  ops:\n    url: nothing://user:s3cret@host",
            ":3: destinations.ops.url: is not a valid",
        ),
        ("destinations:\n  ops:\n    url: s3cret", "is not a valid Apprise URL"),
        (f"destinations:\n  ops:\n    url: {MAIL_URL}?to=a@example.org&cc=b@example.org", "cc and bcc"),
        (f"destinations:\n  ops:\n    url: {MAIL_URL}\n    sites: []", "sites: is empty"),
        (f"destinations:\n  ops: {MAIL_URL}", ":2: destinations.ops: "),
        (f"destinations:\n  - {MAIL_URL}", ":1: destinations: "),
        (f"destinations:\n  {MAIL_URL}: {{}}", ":2: "),
        (f"destinations:\n  ops:\n    url: '{MAIL_URL}", "alerts.yaml:"),
        (f"destinations:\n  ops:\n    url:{MAIL_URL}", ":2: destinations.ops: "),
        ("destinations:\n  ops: {url: mailtos://user:a,s3cret@example.org}", ":2: "),
    ],
)
def test_invalid_file_error_has_location_and_no_password(tmp_path, text, expected):
    path = write_alerts_file(tmp_path, text)
    with pytest.raises(SettingsError) as caught:
        load_alert_settings(path)
    assert str(caught.value).startswith(f"{path}:")
    assert expected in str(caught.value)
    assert "s3cret" not in str(caught.value)


def test_notify_command_tests_each_destination_and_fails_if_one_does(tmp_path, capsys, smtp_server, webhook):
    webhook.status = HTTPStatus.NOT_FOUND
    text = f"destinations:\n  hook:\n    url: {webhook.url}\n  mail:\n    url: {smtp_server.format_url()}"
    assert main(["notify", "--alerts", str(write_alerts_file(tmp_path, text))]) == 1
    output = capsys.readouterr()
    assert output.out == "notified mail <ops@example.org>\n"
    assert "cannot notify hook" in output.err
    assert smtp_server.titles == ["[Transom] Test"]
