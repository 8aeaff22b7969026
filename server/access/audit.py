"""The audit log: who changed what, and when."""

from dataclasses import dataclass
from datetime import datetime, timezone

from transom.server.db.base import Database
from transom.server.db.site_filter import SiteFilter

COMMAND_LINE_ACTOR = "(command line)"


@dataclass(frozen=True)
class AuditEntry:
    id: int
    time: datetime
    actor: str
    action: str
    site: str | None
    """None if the change is not limited to one site. Only an admin of all sites sees such an entry."""
    detail: str


def record_change(
    database: Database, actor: str, action: str, site: str | None, detail: str, now_s: float
) -> None:
    """Add an entry. Call it in the transaction that makes the change."""
    sql = "INSERT INTO audit_log (time, actor, action, site, detail) VALUES (?, ?, ?, ?, ?)"
    database.execute(sql, now_s, actor, action, site, detail)


def get_audit_entries(
    database: Database, site_filter: SiteFilter, before_id: int, limit: int
) -> list[AuditEntry]:
    """Return up to `limit` entries whose ID is below `before_id`, newest first."""
    sql = f"""SELECT id, time, actor, action, site, detail FROM audit_log
        WHERE {site_filter.format_condition()} AND id < ? ORDER BY id DESC LIMIT ?"""
    return database.fetch_rows(_build_entry, sql, *site_filter.names, before_id, limit)


def _build_entry(
    entry_id: int, time_s: float, actor: str, action: str, site: str | None, detail: str
) -> AuditEntry:
    return AuditEntry(entry_id, datetime.fromtimestamp(time_s, timezone.utc), actor, action, site, detail)
