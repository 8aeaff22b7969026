"""Which messages the agent accepts."""

import random

import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support.fleet_states import PUBLIC_KEY, build_signed_state
from transom.appliance.agent.main_loop import Agent
from transom.common.errors import TransomError
from transom.common.fleet.messages import MAX_PAYLOAD_BYTES

encode = msgspec.json.encode
VALID_PAYLOAD = encode(build_signed_state(serial=9))
REJECTED_PAYLOADS = {
    "unsigned": (build_signed_state(serial=9).state.encode(), "not a signed state"),
    "altered": (VALID_PAYLOAD.replace(b":9,", b":8,"), "signature is not valid"),
    "other key": (
        encode(build_signed_state(Ed25519PrivateKey.generate(), serial=9)),
        "signature is not valid",
    ),
    "replayed": (encode(build_signed_state(serial=4)), "serial 4 is older"),
    "oversized": (VALID_PAYLOAD.ljust(MAX_PAYLOAD_BYTES + 1), "larger than the limit"),
    "other device": (encode(build_signed_state(serial=9, device="back")), "is for shop/back"),
    "other site": (encode(build_signed_state(serial=9, site="mall")), "is for mall/front"),
    "newer format": (encode(build_signed_state(serial=9, v=2)), "v must be 1"),
    "deeply nested": (b'{"x":' + b"[" * 100_000, "not a signed state"),
}


@pytest.mark.parametrize(("payload", "expected_reason"), REJECTED_PAYLOADS.values(), ids=REJECTED_PAYLOADS)
def test_invalid_command_is_rejected_and_reported_after_restart(idle_board, payload, expected_reason):
    assert idle_board.send_state().outcome == "applied"
    Agent(idle_board.layout, "").receive_payload(encode(build_signed_state(serial=5)))
    agent = Agent(idle_board.layout, "")
    agent.receive_payload(payload)
    report = agent.build_report(agent.enrolment)
    assert (report.serial, report.rejection_count) == (5, 1)
    assert expected_reason in report.last_rejection


def test_no_change_of_one_byte_alters_accepted_state(idle_board):
    agent = Agent(idle_board.layout, "")
    rng = random.Random(0)
    for index in rng.sample(range(len(VALID_PAYLOAD)), 100):
        payload = bytearray(VALID_PAYLOAD)
        payload[index] ^= 1 << rng.randrange(8)
        agent.receive_payload(bytes(payload))
    assert agent.build_report(agent.enrolment).rejection_count == 100
    agent.receive_payload(VALID_PAYLOAD)
    assert idle_board.read_agent_state().serial == 9


def test_repeated_state_is_not_installed_again(idle_board):
    idle_board.send_state()
    agent = Agent(idle_board.layout, "")
    agent.receive_payload(encode(build_signed_state(serial=1)))
    report = agent.build_report(agent.enrolment)
    assert (report.outcome, report.rejection_count) == ("applied", 0)


def test_removing_public_key_closes_running_agent(idle_board):
    agent = Agent(idle_board.layout, "")
    idle_board.config_path.write_text(idle_board.config_path.read_text().replace(f'"{PUBLIC_KEY}"', "null"))
    agent.receive_payload(VALID_PAYLOAD)
    agent.run()
    assert (agent.enrolment, idle_board.read_agent_state().serial) == (None, 0)


def test_damaged_journal_does_not_reset_serial(idle_board):
    idle_board.send_state()
    idle_board.layout.get_journal_path("").write_text("{")
    with pytest.raises(TransomError, match="damaged"):
        Agent(idle_board.layout, "")


@pytest.mark.slow
def test_edit_on_device_is_drift_and_is_not_overwritten(idle_board):
    settings = idle_board.read_settings()
    edited_text = idle_board.config_path.read_text().replace("0.12", "0.2")
    idle_board.config_path.write_text(edited_text)
    report = idle_board.send_state(settings=settings, overwritten_digest="another")
    assert (report.outcome, report.has_drift) == ("failed", True)
    assert report.settings["scene"] == {"shoulder_width": "0.2"}
    assert idle_board.config_path.read_text() == edited_text
    assert not idle_board.send_state(settings=report.settings).has_drift


def test_settings_without_broker_are_not_installed(idle_board):
    settings = idle_board.read_settings()
    del settings["mqtt"]
    assert "needs a broker" in idle_board.send_state(settings=settings).detail
    assert "mqtt" in idle_board.read_settings()


@pytest.mark.parametrize(("included_serials", "is_accepted"), [((3,), False), ((3, 5), True), ((7,), True)])
def test_state_that_includes_superseded_one_is_rejected(idle_board, included_serials, is_accepted):
    """A server can call an old state pending, so that the operator signs its target again."""
    agent = Agent(idle_board.layout, "")
    agent.receive_payload(encode(build_signed_state(serial=5)))
    agent.receive_payload(encode(build_signed_state(serial=9, included_serials=included_serials)))
    assert idle_board.read_agent_state().serial == (9 if is_accepted else 5)


def test_rollback_to_settings_from_forged_report_fails(idle_board):
    text = idle_board.config_path.read_text()
    forged_settings = idle_board.read_settings() | {"mqtt": {"url": "mqtt://forged.test"}}
    report = idle_board.send_state(settings=forged_settings, is_from_report=True)
    assert "not ones that this device has had" in report.detail
    assert idle_board.config_path.read_text() == text


@pytest.mark.slow
def test_invalid_settings_are_not_reported(idle_board):
    camera = '"camera": {"source": "rtsp", "uri": "rtsp://admin:hunter2@camera.test"}'
    agent = Agent(idle_board.layout, "")
    enrolment = agent.enrolment
    text = idle_board.config_path.read_text()
    idle_board.config_path.write_text(text.replace("{", f"{{{camera}, ", 1))
    agent.read_config()
    report = agent.build_report(enrolment)
    assert report.has_drift
    assert report.settings_digest
    assert b"hunter2" not in encode(report)
