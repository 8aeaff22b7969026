import subprocess

import pytest

from tests.support.commands import require_or_skip
from transom.common.mqtt.access_list import DeviceLogin, format_access_list, format_device_username
from transom.common.protocol.messages import format_topic
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_mosquitto

LOGINS = [DeviceLogin("Café l'été", "door 1"), DeviceLogin("Café l'été", "door"), DeviceLogin("read", "door")]


@pytest.mark.parametrize("name", ["", "+", "#", "a/b", "door ", "door\ntopic readwrite #", "%u"])
def test_name_that_could_change_a_rule_is_rejected(name):
    for login in (DeviceLogin(name, "door"), DeviceLogin("shop", name)):
        with pytest.raises(ValueError, match="not a valid site or device name"):
            format_access_list([login])


@pytest.mark.broker
@pytest.mark.slow
def test_device_with_unusual_name_can_publish_only_to_its_own_topic(tmp_path):
    require_or_skip(find_mosquitto(), "Mosquitto")
    (tmp_path / "access").write_text(format_access_list(LOGINS))
    with LocalBroker(tmp_path, f"allow_anonymous true\nacl_file {tmp_path}/access") as broker:

        def can_publish(sender, target):
            command = ["mosquitto_pub", "-h", LOOPBACK, "-p", str(broker.port), "-V", "5", "-q", "1", "-n"]
            username = format_device_username(sender.site, sender.device)
            topic = format_topic(target.site, target.device, "events")
            return not subprocess.run([*command, "-u", username, "-t", topic], capture_output=True).stderr

        accepted_pairs = [
            (sender, target) for sender in LOGINS for target in LOGINS if can_publish(sender, target)
        ]
    assert accepted_pairs == [(login, login) for login in LOGINS]
