"""The agent's loop: it verifies desired states, has them installed, and reports the device's state."""

import logging
import queue
from contextlib import suppress

import msgspec

from transom.appliance.agent import preflight
from transom.appliance.agent.enrolment import Enrolment, decode_enrolment
from transom.appliance.agent.installer import Installer
from transom.appliance.agent.journal import Journal
from transom.appliance.agent.layout import BoardLayout
from transom.appliance.agent.link import AgentLink
from transom.common.config.tree import Tree, convert_to_tree
from transom.common.config.yaml_loader import read_document
from transom.common.errors import SettingsError
from transom.common.fleet.managed_settings import compute_settings_digest, select_managed_settings
from transom.common.fleet.messages import (
    FLEET_PROTOCOL_VERSION,
    MAX_DETAIL_LENGTH,
    MAX_PAYLOAD_BYTES,
    DeviceReport,
)
from transom.common.fleet.signing import RejectedStateError, decode_signed_state, verify_state
from transom.common.version import VERSION

POLL_INTERVAL_S = 1.0
MAX_REPORTED_SETTINGS_BYTES = MAX_PAYLOAD_BYTES // 2

log = logging.getLogger(__name__)


class Agent:
    """Manages one camera's service.

    Attributes:
        enrolment: As of the last `read_config`. None means that the device accepts no remote change.
    """

    def __init__(self, layout: BoardLayout, camera: str) -> None:
        """Raises `TransomError` if the journal or the settings cannot be read."""
        self.enrolment: Enrolment | None = None
        self._layout = layout
        self._config_path = layout.get_config_path(camera)
        self._journal = Journal(layout.get_journal_path(camera))
        self._installer = Installer(layout, camera, self._journal)
        self._own_release = layout.kept_link.resolve()
        self._config_text: bytes | None = None
        self._settings: Tree | None = None
        self._is_config_valid: bool | None = None
        self._rejection_count = 0
        self._last_rejection = ""
        self.read_config()

    @property
    def is_outdated(self) -> bool:
        """Whether another release has been kept, whose agent must take over."""
        return self._layout.kept_link.resolve() != self._own_release

    def run(self) -> None:
        """Return once `enrolment` is None or the agent `is_outdated`."""
        self.recover()
        while (enrolment := self.enrolment) and not self.is_outdated:
            with AgentLink(enrolment) as link:
                while self.enrolment == enrolment and not self.is_outdated:
                    link.set_report(msgspec.json.encode(self.build_report(enrolment)))
                    if self._journal.state.pending:
                        self.install_pending_state(enrolment)
                        continue
                    with suppress(queue.Empty):
                        self.receive_payload(link.payloads.get(timeout=POLL_INTERVAL_S))
                    self._refresh_config()

    def read_config(self) -> None:
        """Raises `SettingsError` if the file is not valid YAML, or an agent's section is invalid."""
        self._settings = None
        self._is_config_valid = None
        document = read_document(self._config_path)
        self.enrolment = decode_enrolment(document, self._config_path)
        self._settings = select_managed_settings(convert_to_tree(document))

    def recover(self) -> None:
        self._installer.recover()
        self._refresh_config()

    def receive_payload(self, payload: bytes) -> None:
        """Make the state in `payload` the pending one, or record why it is rejected."""
        self._refresh_config()
        enrolment = self.enrolment
        if enrolment is None:
            return
        serial = self._get_serial(enrolment)
        try:
            signed = decode_signed_state(payload)
            desired = verify_state(signed, enrolment.public_key, enrolment.site, enrolment.device)
            if desired.serial < serial:
                raise RejectedStateError(f"serial {desired.serial} is older than the device's, {serial}")
            if desired.includes_superseded_state(serial):
                raise RejectedStateError(
                    f"the state includes serial {min(desired.included_serials)}, "
                    f"which the device's serial {serial} has replaced"
                )
        except RejectedStateError as error:
            log.warning("rejected a desired state: %s", error)
            self._rejection_count += 1
            self._last_rejection = str(error)[:MAX_DETAIL_LENGTH]
            return
        # The broker repeats the retained state on every connection.
        if desired.serial > serial:
            self._journal.save_changes(
                serial=desired.serial, outcome="applying", detail="", pending=desired, attempt_count=0
            )

    def install_pending_state(self, enrolment: Enrolment) -> None:
        self._installer.install_pending_state(enrolment)
        self._refresh_config()

    def build_report(self, enrolment: Enrolment) -> DeviceReport:
        state = self._journal.state
        digest = None if self._settings is None else compute_settings_digest(self._settings)
        has_drift = digest is None or digest != self._installer.get_installed_digest(enrolment)
        is_too_large = len(msgspec.json.encode(self._settings)) > MAX_REPORTED_SETTINGS_BYTES
        is_withheld = is_too_large or (has_drift and not self._has_valid_settings())
        return DeviceReport(
            v=FLEET_PROTOCOL_VERSION,
            version=VERSION,
            serial=self._get_serial(enrolment),
            outcome=state.outcome,
            detail=state.detail,
            settings=None if is_withheld else self._settings,
            settings_digest=digest,
            has_drift=has_drift,
            rejection_count=self._rejection_count,
            last_rejection=self._last_rejection,
        )

    def _has_valid_settings(self) -> bool:
        """An invalid file can have a password in any key, such as `camera.uri` or `camera.password`."""
        if self._is_config_valid is None:
            self._is_config_valid = self._settings is not None and preflight.is_valid_config(
                self._own_release, self._config_path
            )
        return self._is_config_valid

    def _get_serial(self, enrolment: Enrolment) -> int:
        return max(self._journal.state.serial, enrolment.provisioned_serial)

    def _refresh_config(self) -> None:
        """Read the file if it has changed. While it is invalid, the agent reports drift."""
        text = self._config_path.read_bytes()
        if text != self._config_text:
            self._config_text = text
            try:
                self.read_config()
            except SettingsError as error:
                log.warning("%s", error)
