"""Delivery to a real SMTP server and a real webhook."""

import logging
import random
from http import HTTPStatus

import pytest

from tests.server.fake_device import FakeDevice
from transom.server.alerts.alert_feed import AlertFeed
from transom.server.alerts.delivery import FeedSender
from transom.server.alerts.destinations import DeliveryError, Notification, create_destinations
from transom.server.db.base import DatabaseError, open_database
from transom.server.db.site_filter import ALL_SITES, SiteFilter

pytestmark = pytest.mark.slow

RAISED_TITLE = "[Transom] Offline: shop, front"
RESOLVED_TITLE = "[Transom] Resolved (offline): shop, front"


def create_sender(url, name="operations", site_filter=ALL_SITES):
    return FeedSender(AlertFeed(), create_destinations(name, url, site_filter))


def raise_offline(fleet, site="shop"):
    device = fleet.add_device(site)
    fleet.kill_device(device)
    fleet.run_for(120, step_s=60)
    return device


def test_email_states_subject_cause_and_local_time(fleet, smtp_server):
    fleet.configure_site(display_name="<b>Bä & 'Co'</b>", timezone="Europe/Berlin")
    raise_offline(fleet)
    create_sender(smtp_server.format_url()).send_due_notifications(fleet.database, fleet.now_s)
    [message] = smtp_server.messages
    assert message["Subject"] == "[Transom] Offline: <b>Bä & 'Co'</b>, front"
    assert message.get_content_type() == "text/plain"
    assert message.get_content().splitlines() == [
        "Offline: <b>Bä & 'Co'</b>, front",
        "The device lost its connection to the broker. Check its power and its network.",
        "Since 2026-06-10 14:00:00 CEST.",
        "Alert 1, shop/front",
    ]


def test_html_only_destination_receives_escaped_names(fleet, smtp_server):
    fleet.configure_site(display_name="<b>Shop</b>")
    raise_offline(fleet)
    create_sender(smtp_server.format_url() + "&format=html").send_due_notifications(
        fleet.database, fleet.now_s
    )
    html = smtp_server.messages[0].get_body(["html"]).get_content()
    assert "&lt;b&gt;Shop" in html
    assert "<b>" not in html


def test_destination_receives_only_its_sites(fleet, webhook):
    raise_offline(fleet, "kiosk")
    sender = create_sender(webhook.url, site_filter=SiteFilter(("shop",)))
    sender.send_due_notifications(fleet.database, fleet.now_s)
    raise_offline(fleet)
    sender.send_due_notifications(fleet.database, fleet.now_s)
    assert webhook.titles == [RAISED_TITLE]


def test_new_destination_receives_open_alerts_but_no_history(fleet, webhook):
    fleet.connect_device(raise_offline(fleet, "kiosk"))
    fleet.run_for(30)
    raise_offline(fleet)
    create_sender(webhook.url).send_due_notifications(fleet.database, fleet.now_s)
    assert webhook.titles == [RAISED_TITLE]


def test_simultaneous_alerts_share_one_notification(fleet, webhook):
    fleet.add_device()
    fleet.store_messages(
        *(FakeDevice("shop", f"d{index}").send_payload("status", b"offline") for index in range(103))
    )
    fleet.run_for(120, step_s=60)
    create_sender(webhook.url).send_due_notifications(fleet.database, fleet.now_s)
    assert webhook.titles == ["[Transom] Alerts: 103 raised, 0 resolved"]
    assert webhook.payloads[0]["message"].count("Offline: ") == 100
    assert webhook.payloads[0]["message"].endswith("The dashboard lists 3 more.")


def test_retry_for_rejected_recipient_does_not_repeat_for_others(fleet, smtp_server):
    smtp_server.rejected_recipients = {"b@example.org"}
    sender = create_sender(smtp_server.format_url("a@example.org,b@example.org"))
    raise_offline(fleet)
    sender.send_due_notifications(fleet.database, fleet.now_s)
    smtp_server.rejected_recipients = set()
    sender.send_due_notifications(fleet.database, fleet.now_s + 1)
    assert [message["To"] for message in smtp_server.messages] == ["a@example.org"]
    sender.send_due_notifications(fleet.database, fleet.now_s + 60)
    assert [message["To"] for message in smtp_server.messages] == ["a@example.org", "b@example.org"]


def test_corrected_url_receives_backlog_and_secrets_stay_out_of_log(fleet, webhook, caplog):
    caplog.set_level(logging.DEBUG)
    webhook.status = HTTPStatus.UNAUTHORIZED
    raise_offline(fleet)
    wrong_url = webhook.url.replace("://", "://user:s3cret@") + "/s3cret"
    create_sender(wrong_url).send_due_notifications(fleet.database, fleet.now_s)
    webhook.status = HTTPStatus.OK
    create_sender(webhook.url).send_due_notifications(fleet.database, fleet.now_s + 60)
    assert webhook.titles == [RAISED_TITLE]
    [warning] = [record.message for record in caplog.records if "cannot notify operations" in record.message]
    assert "401" in warning
    assert not [
        record for record in caplog.records if "s3cret" in record.message and record.levelno >= logging.INFO
    ]


def test_error_of_plugin_that_names_its_token_is_redacted(webhook):
    webhook.status = HTTPStatus.FORBIDDEN
    url = webhook.url.replace("json://", "ntfy://").replace("/hook", "/s3cret-topic?mode=private")
    [destination] = create_destinations("phone", url, ALL_SITES)
    with pytest.raises(DeliveryError, match=r"cannot notify phone: .*'\*\*\*'.*403"):
        destination.send_notification(Notification("title", "body"))


def test_smtp_error_has_reply_of_server(smtp_server):
    smtp_server.rejected_recipients = {"ops@example.org"}
    [destination] = create_destinations("mail", smtp_server.format_url(), ALL_SITES)
    with pytest.raises(DeliveryError, match="mailbox unavailable"):
        destination.send_notification(Notification("title", "body"))


def test_unknown_site_of_destination_is_logged_once(fleet, webhook, caplog):
    sender = create_sender(webhook.url, site_filter=SiteFilter(("shpo",)))
    for _ in range(2):
        sender.send_due_notifications(fleet.database, fleet.now_s)
    warnings = [record.message for record in caplog.records if record.name.startswith("transom")]
    assert warnings == ["--alerts: the site 'shpo' of operations is unknown; check its name"]


def test_second_process_does_not_send_while_first_is_sending(portable_fleet, target, webhook):
    fleet = portable_fleet
    raise_offline(fleet)
    second_sender = create_sender(webhook.url)

    def poll_from_second_process():
        webhook.on_request = lambda: None
        with open_database(target, write=True) as database:
            second_sender.send_due_notifications(database, fleet.now_s + 60)

    webhook.on_request = poll_from_second_process
    create_sender(webhook.url).send_due_notifications(fleet.database, fleet.now_s)
    second_sender.send_due_notifications(fleet.database, fleet.now_s + 3600)
    assert webhook.titles == [RAISED_TITLE]


def test_database_failure_after_sending_does_not_repeat_notification(fleet, webhook):
    raise_offline(fleet)
    sender = create_sender(webhook.url)
    webhook.on_request = fleet.database.close
    with pytest.raises(DatabaseError):
        sender.send_due_notifications(fleet.database, fleet.now_s)
    with open_database(fleet.database.name, write=True) as database:
        sender.send_due_notifications(database, fleet.now_s + 3600)
    assert webhook.titles == [RAISED_TITLE]


@pytest.mark.parametrize("seed", range(2))
def test_each_outage_is_notified_once_in_order_despite_failures_and_restarts(fleet, webhook, seed):
    rng = random.Random(seed)
    outage_count = 6
    senders = [create_sender(webhook.url), create_sender(webhook.url)]
    senders[0].send_due_notifications(fleet.database, fleet.now_s)
    device = fleet.add_device()
    for change_state in [fleet.kill_device, fleet.connect_device] * outage_count:
        change_state(device)
        for _ in range(rng.randint(2, 4)):
            fleet.run_for(60, step_s=60)
            webhook.status = rng.choice([HTTPStatus.OK, HTTPStatus.SERVICE_UNAVAILABLE])
            if rng.random() < 0.2:
                senders[0] = create_sender(webhook.url)
            rng.choice(senders).send_due_notifications(fleet.database, fleet.now_s)
    webhook.status = HTTPStatus.OK
    senders[1].send_due_notifications(fleet.database, fleet.now_s + 600)

    paragraphs = [part for payload in webhook.payloads for part in payload["message"].split("\n\n")]
    headings = [f"[Transom] {paragraph.splitlines()[0]}" for paragraph in paragraphs]
    assert headings == [RAISED_TITLE, RESOLVED_TITLE] * outage_count
