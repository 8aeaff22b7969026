"""Drives the real message store and alert engine on a virtual clock."""

from tests.server.database_helpers import store_and_roll_up
from tests.server.fake_device import NOON_S, FakeDevice
from transom.server.aggregation.site_config import save_site_settings
from transom.server.aggregation.site_settings import parse_site_settings
from transom.server.alerts.engine import AlertEngine
from transom.server.alerts.records import get_alerts
from transom.server.db.queries.heartbeats import save_heartbeat
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import ALL_SITES

GRACE_S = 120
STEP_S = 30


class SimulatedFleet:
    """The clock starts on a Wednesday at 12:00 UTC. `t` is the time since then."""

    def __init__(self, store):
        self.database = store.database
        self.t = 0
        self.is_broker_up = True
        self.collected_sites = ALL_SITES
        self.health_by_device = {}
        self.engine = AlertEngine(GRACE_S)
        self._store = store

    @property
    def now_s(self):
        return NOON_S + self.t

    def configure_site(self, name="shop", **fields):
        with write_transaction(self.database):
            save_site_settings(self.database, name, parse_site_settings({"timezone": "UTC"} | fields))

    def add_device(self, site="shop", name="front"):
        device = FakeDevice(site, name, epoch=f"e{len(self.health_by_device)}-{name}")
        self.connect_device(device)
        return device

    def connect_device(self, device, **health):
        self.health_by_device[device] = health
        self.store_messages(device.send_payload("status", b"online"), device.send_health(self.t, **health))

    def kill_device(self, device, status=b"offline"):
        self.health_by_device[device] = None
        if status:
            self.store_messages(device.send_payload("status", status))

    def store_messages(self, *raw_messages):
        store_and_roll_up(self._store, *raw_messages, now_s=self.now_s)

    def run_for(self, duration_s, step_s=STEP_S):
        """Evaluate now, and after each step."""
        self.evaluate_rules()
        for _ in range(duration_s // step_s):
            self.t += step_s
            self.evaluate_rules()

    def receive_health(self):
        reports = [
            device.send_health(self.t, **health)
            for device, health in self.health_by_device.items()
            if health is not None
        ]
        self._store.store_batch(reports, self.now_s)
        with write_transaction(self.database):
            save_heartbeat(self.database, self.collected_sites, self.now_s)

    def evaluate_rules(self):
        if self.is_broker_up:
            self.receive_health()
        self.engine.evaluate_rules(self.database, self.now_s)

    def list_alerts(self):
        """Return (kind, device, state) of each alert, the oldest first."""
        alerts = sorted(get_alerts(self.database), key=lambda alert: alert.id)
        return [(alert.kind, alert.device, "resolved" if alert.resolved else "open") for alert in alerts]
