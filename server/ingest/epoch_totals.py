"""The running totals of each epoch: the maximum of what devices report and what is stored."""

from collections import defaultdict
from dataclasses import dataclass

from transom.common.protocol.events import Crossing
from transom.common.protocol.messages import LineTotals
from transom.server.db.base import Database

COLUMNS = ("epoch_id", "line", "entered", "exited", "stored_entered", "stored_exited")


@dataclass(slots=True)
class _LineUpdate:
    reported_entered: int = 0
    reported_exited: int = 0
    new_entered: int = 0
    new_exited: int = 0


class EpochTotalsWriter:
    """Collects the totals of one transaction. Totals only grow, so the highest value is the latest."""

    def __init__(self) -> None:
        self._updates: dict[tuple[int, str], _LineUpdate] = defaultdict(_LineUpdate)

    def add_totals(self, epoch_id: int, line_totals: LineTotals) -> None:
        """Add totals that a device has reported."""
        for line, counts in line_totals.items():
            update = self._updates[epoch_id, line]
            update.reported_entered = max(update.reported_entered, counts.get("in", 0))
            update.reported_exited = max(update.reported_exited, counts.get("out", 0))

    def add_crossing(self, epoch_id: int, crossing: Crossing) -> None:
        """Add a crossing that this transaction has inserted."""
        update = self._updates[epoch_id, crossing.line]
        if crossing.dir == "in":
            update.new_entered += 1
        else:
            update.new_exited += 1

    def save_changes(self, database: Database) -> None:
        rows = []
        for (epoch_id, line), update in self._updates.items():
            entered = max(update.reported_entered, update.new_entered)
            exited = max(update.reported_exited, update.new_exited)
            rows.append((epoch_id, line, entered, exited, update.new_entered, update.new_exited))
        assignments = []
        for column in ("entered", "exited"):
            stored = f"epoch_totals.stored_{column} + excluded.stored_{column}"
            maximum = f"{database.dialect.greatest}(epoch_totals.{column}, excluded.{column}, {stored})"
            assignments += [f"{column} = {maximum}", f"stored_{column} = {stored}"]
        on_conflict = f"(epoch_id, line) DO UPDATE SET {', '.join(assignments)}"
        database.insert_rows("epoch_totals", COLUMNS, rows, on_conflict)


def credit_foreign_totals(database: Database) -> None:
    """Raise the totals of each epoch to what a clone or a renamed device has declared about it."""
    writer = EpochTotalsWriter()
    for owner_id, line, entered, exited in database.fetch_all(
        f"""SELECT x.owner_id, t.line, t.entered, t.exited
        FROM foreign_epochs x {database.dialect.ordered_join} epoch_totals t ON t.epoch_id = x.epoch_id
        LEFT JOIN epoch_totals o ON o.epoch_id = x.owner_id AND o.line = t.line
        WHERE t.entered > COALESCE(o.entered, 0) OR t.exited > COALESCE(o.exited, 0)"""
    ):
        writer.add_totals(owner_id, {line: {"in": entered, "out": exited}})
    writer.save_changes(database)
