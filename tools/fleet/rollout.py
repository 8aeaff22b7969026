"""Sends a plan to the devices in stages, and stops after the first stage with a failure."""

import logging
import time
from collections.abc import Sequence

from transom.common.errors import TransomError
from transom.common.fleet.messages import FleetDevice
from transom.common.fleet.signing import sign_state
from transom.tools.fleet.credentials import CredentialStore
from transom.tools.fleet.fleet_file import FleetFile
from transom.tools.fleet.formatting import escape_text
from transom.tools.fleet.planning import DeviceChange, Plan, build_desired_state
from transom.tools.fleet.server_client import ServerClient, ServerUnavailableError
from transom.tools.fleet.stages import split_into_stages

POLL_INTERVAL_S = 0.5

log = logging.getLogger(__name__)


class Rollout:
    def __init__(self, fleet: FleetFile, client: ServerClient, plan: Plan) -> None:
        self._settings = fleet.rollout
        self._client = client
        self._plan = plan
        time_ms = round(time.time() * 1000)
        private_key = CredentialStore(fleet.path).read_signing_key()
        self._states = {
            change.view.entry.name: build_desired_state(change, plan.name, fleet.rollout, time_ms)
            for change in plan.changes
        }
        self._signed_states = {name: sign_state(state, private_key) for name, state in self._states.items()}

    def run(self) -> str:
        """Return a summary. Offline devices are sent the change last, once all others have passed.

        Raises:
            TransomError: A device failed or did not report. The later stages have been sent nothing.
        """
        online_changes = [change for change in self._plan.changes if change.view.record.is_online]
        offline_names = [
            change.view.entry.name for change in self._plan.changes if not change.view.record.is_online
        ]
        # A repeated rollout starts with the devices that stopped it, and so does not spread further.
        online_changes.sort(key=_has_failed, reverse=True)
        stages = split_into_stages(
            [change.view.entry.name for change in online_changes], self._settings.stages
        )
        applied_count = 0
        for stage_number, names in enumerate(stages, start=1):
            log.info("Stage %d of %d: %s", stage_number, len(stages), ", ".join(names))
            self._send_states(names)
            errors = self._wait_for_outcomes(names)
            applied_count += len(names) - len(errors)
            if errors:
                summary = (
                    f"Stopped at stage {stage_number} of {len(stages)}: {applied_count} of "
                    f"{len(self._states)} devices have the change. `transom fleet rollback` returns them."
                )
                raise TransomError("\n".join([*errors, summary]))
        self._send_states(offline_names)
        summary = f"Applied {self._plan.name} to {applied_count} devices."
        if offline_names:
            summary += f" These are offline, and take it when they return: {', '.join(offline_names)}."
        return summary

    def _send_states(self, names: Sequence[str]) -> None:
        for name in names:
            self._client.send_state(self._signed_states[name])

    def _wait_for_outcomes(self, names: Sequence[str]) -> list[str]:
        """Return a message for each device that failed, or did not finish within `rollout.wait_s`."""
        waiting_names = list(names)
        errors = []
        deadline_s = time.monotonic() + self._settings.wait_s
        while waiting_names and time.monotonic() < deadline_s:
            time.sleep(POLL_INTERVAL_S)
            records = self._fetch_records()
            for name in list(waiting_names):
                report = records[name].report if name in records else None
                if report and report.serial == self._states[name].serial and report.outcome != "applying":
                    waiting_names.remove(name)
                    if report.outcome == "failed":
                        errors.append(
                            f"{name} failed, and keeps its earlier state: {escape_text(report.detail)}"
                        )
                elif report and self._is_rejected(name, report.rejection_count, report.serial):
                    waiting_names.remove(name)
                    errors.append(f"{name} rejected a message: {escape_text(report.last_rejection)}")
        timeout_text = f"did not report within {self._settings.wait_s:g} s; the change stays pending for it"
        return errors + [f"{name} {timeout_text}" for name in waiting_names]

    def _is_rejected(self, name: str, rejection_count: int, serial: int) -> bool:
        initial_report = next(
            change.view.report for change in self._plan.changes if change.view.entry.name == name
        )
        initial_count = initial_report.rejection_count if initial_report else 0
        return rejection_count > initial_count and serial != self._states[name].serial

    def _fetch_records(self) -> dict[str, FleetDevice]:
        try:
            return self._client.get_devices()
        except ServerUnavailableError as error:
            log.warning("%s; retrying", error)
            return {}


def _has_failed(change: DeviceChange) -> bool:
    return change.view.report is not None and change.view.report.outcome == "failed"
