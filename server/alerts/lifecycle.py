"""The state machine of an alert: pending during the grace period, then open, then resolved."""

from dataclasses import replace

from transom.server.alerts.findings import Condition, Fault, Findings
from transom.server.db.queries.alerts import AlertRow

MAX_RECOVERY_DELAY_S = 30


def get_condition(row: AlertRow) -> Condition:
    return Condition(row.rule, row.site, row.device, row.location)


class AlertLifecycle:
    """Applies the findings of one evaluation to alerts.

    Attributes:
        last_number: The last position in the feed of notifications. Each raise and recovery takes the next.
    """

    def __init__(self, findings: Findings, grace_s: float, last_number: int, now_s: float) -> None:
        self.last_number = last_number
        self._findings = findings
        self._grace_s = grace_s
        self._recovery_delay_s = min(grace_s, MAX_RECOVERY_DELAY_S)
        self._now_s = now_s

    def create_pending_alerts(self, rows: list[AlertRow]) -> list[AlertRow]:
        """Return a pending alert for each fault at an open site that has no unresolved alert in `rows`."""
        known_conditions = {get_condition(row) for row in rows if row.resolved is None}
        return [
            AlertRow(*condition, fault.kind.value, fault.message, self._now_s, fault.missing_count)
            for condition, fault in self._findings.faults.items()
            if condition not in known_conditions and condition.site in self._findings.open_sites
        ]

    def advance_alert(self, row: AlertRow) -> AlertRow | None:
        """Return the next state of an active alert, or None if it is discarded without being raised."""
        fault = self._findings.faults.get(get_condition(row))
        is_site_open = row.site in self._findings.open_sites
        is_monitored = (row.site, row.device) in self._findings.subjects
        if row.raise_number is None:
            return self._advance_pending(row, fault) if is_site_open and is_monitored else None
        if not is_monitored:
            # A retired or removed device has not recovered, so nobody is notified.
            return replace(row, resolved=row.resolved or self._now_s, is_active=0)
        if row.resolved is None:
            row = self._advance_open(row, fault)
        if row.resolved is not None and is_site_open:
            return replace(row, recovery_number=self._take_number(), is_active=0)
        return row

    def _advance_pending(self, row: AlertRow, fault: Fault | None) -> AlertRow | None:
        if fault is None:
            # A short pause does not restart the grace period, or a crash loop would never be reported.
            # Messages in transit are missing for a moment at any time, so there it does.
            row = self._mark_cleared(row)
            return None if row.lowest_missing is not None or self._has_stayed_clear(row) else row
        row = replace(row, cleared=None)
        if fault.missing_count is not None and fault.missing_count < (row.lowest_missing or 0):
            return replace(row, started=self._now_s, lowest_missing=fault.missing_count)
        # A broker that shuts down publishes the last wills, seconds before its outage is detected.
        data_time_s = self._findings.data_times_s.get(row.site, self._now_s)
        if data_time_s - row.started < self._grace_s:
            return row
        return replace(row, kind=fault.kind.value, message=fault.message, raise_number=self._take_number())

    def _advance_open(self, row: AlertRow, fault: Fault | None) -> AlertRow:
        if fault or self._findings.is_unknown(get_condition(row)):
            return replace(row, cleared=None)
        row = self._mark_cleared(row)
        return replace(row, resolved=row.cleared) if self._has_stayed_clear(row) else row

    def _mark_cleared(self, row: AlertRow) -> AlertRow:
        return replace(row, cleared=self._now_s) if row.cleared is None else row

    def _has_stayed_clear(self, row: AlertRow) -> bool:
        return row.cleared is not None and self._now_s - row.cleared >= self._recovery_delay_s

    def _take_number(self) -> int:
        self.last_number += 1
        return self.last_number
