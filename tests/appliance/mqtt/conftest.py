import json
from contextlib import ExitStack, closing

import pytest

from tests.support.outbox_helpers import IDENTITY, make_visitor_events
from transom.appliance.mqtt import uplink as uplink_module
from transom.appliance.mqtt.uplink import Announcements, BrokerTarget, MqttUplink
from transom.appliance.storage.outbox import Outbox
from transom.appliance.storage.sqlite_store import IN_MEMORY
from transom.common.mqtt.settings import MqttSettings


@pytest.fixture
def start_uplink(monkeypatch):
    """A function that returns a started uplink and its outbox, which holds `visitor_count` visitors."""
    monkeypatch.setattr(uplink_module, "MIN_RECONNECT_DELAY_S", 0.05)
    with ExitStack() as stack:

        def start(
            url, visitor_count=1, identity=IDENTITY, announcements=None, path=IN_MEMORY, **mqtt_settings
        ):
            outbox = stack.enter_context(closing(Outbox(path, identity)))
            outbox.append(make_visitor_events(visitor_count))
            reports = {
                "state": lambda: b"{}",
                "health": lambda: json.dumps({"machine": identity.machine}).encode(),
            }
            uplink = stack.enter_context(closing(MqttUplink(outbox, reports)))
            uplink.set_target(
                BrokerTarget(MqttSettings(url, **mqtt_settings), announcements or Announcements())
            )
            return uplink, outbox

        yield start
