"""Fuses one site's stored messages in windows of fixed length, and flags the duplicate crossings.

A window is always recomputed from its messages, so their order of arrival has no effect. Memory depends on
the tracks of one window, and time on the number of windows that have changed.
"""

from collections.abc import Sequence

import numpy as np

from transom.common.protocol.messages import TRACK_DETAIL_TYPES
from transom.server.aggregation.site_hours import get_affected_hours, mark_hours_stale
from transom.server.db.base import Database
from transom.server.db.queries import fusion as queries
from transom.server.db.queries.events import StoredEvent, read_stored_events
from transom.server.db.queries.fusion import StoredCrossing, WindowDigest
from transom.server.db.queries.sites import SiteRow, get_devices
from transom.server.db.schema import write_transaction
from transom.server.db.site_filter import SiteFilter
from transom.server.multicamera.duplicate_crossings import CameraCrossing, find_duplicates
from transom.server.multicamera.entrances import find_entrance_crossings
from transom.server.multicamera.journeys import fuse_events
from transom.server.multicamera.plan import SitePlan

WINDOW_S = 120
MARGIN_S = 30
"""Messages are read this far on each side of a window. A device sends a path at least every 10 s."""


def list_windows(start_s: float, end_s: float) -> range:
    """Return the start of each window that overlaps the range."""
    return range(int(start_s // WINDOW_S) * WINDOW_S, int(end_s), WINDOW_S)


class WindowFusion:
    """Call its methods outside a transaction: no lock is held while the tracks are fused."""

    def __init__(self, database: Database, plan: SitePlan, site: SiteRow) -> None:
        self._database = database
        self._plan = plan
        self._site = site
        indices_by_name = {name.casefold(): index for index, name in enumerate(plan.camera_names)}
        self._camera_indices = {
            device.id: indices_by_name[device.name.casefold()]
            for device in get_devices(database, SiteFilter((site.name,)))
            if device.name.casefold() in indices_by_name
        }

    def update_window(self, start_s: int) -> bool:
        """Fuse the window if it has new messages, and return whether it had. Expired tracks are no change."""
        digest = self._compute_digest(start_s)
        saved = queries.get_saved_digest(self._database, self._site.id, start_s)
        has_same_crossings = digest._replace(track_message_count=saved.track_message_count) == saved
        has_new_tracks = digest.crossing_count > 0 and digest.track_message_count > saved.track_message_count
        if has_same_crossings and not has_new_tracks:
            return False
        self.fuse_window(start_s)
        return True

    def fuse_window(self, start_s: int) -> None:
        """Recompute the flags of the window's crossings, and schedule the rollups that they change."""
        database = self._database
        # The digest is read first, so a message that arrives meanwhile causes another run.
        digest = self._compute_digest(start_s)
        bounds = _add_margins(start_s)
        crossings = queries.get_door_crossings(database, self._camera_indices, *bounds)
        duplicates: set[int] = set()
        if len({crossing.device_id for crossing in crossings}) > 1:
            with database.transaction():
                events = list(
                    read_stored_events(database, self._site.name, list(TRACK_DETAIL_TYPES), *bounds)
                )
            duplicates = self._find_duplicates(crossings, events)
        changed = [
            crossing._replace(is_duplicate=index in duplicates)
            for index, crossing in enumerate(crossings)
            if start_s <= crossing.time < start_s + WINDOW_S
            and crossing.is_duplicate != (index in duplicates)
        ]
        stale_hours = {
            (crossing.device_id, hour)
            for crossing in changed
            for hour in get_affected_hours("crossing", crossing.time, 0)
        }
        with write_transaction(database):
            database.lock_sites([self._site.id])
            queries.save_duplicate_flags(database, changed)
            queries.save_digest(database, self._site.id, start_s, digest)
            mark_hours_stale(database, stale_hours)

    def _compute_digest(self, start_s: int) -> WindowDigest:
        return queries.compute_digest(self._database, self._camera_indices, *_add_margins(start_s))

    def _find_duplicates(
        self, crossings: Sequence[StoredCrossing], events: Sequence[StoredEvent]
    ) -> set[int]:
        plan = self._plan
        cameras = plan.create_calibrated_cameras()
        camera_crossings = []
        for crossing in crossings:
            camera_index = self._camera_indices[crossing.device_id]
            positions, _ = cameras[camera_index].project_to_floor(np.clip([crossing.image_point], 0.0, 1.0))
            x_m, y_m = positions[0]
            camera_crossings.append(
                CameraCrossing(camera_index, crossing.line, crossing.direction, crossing.time, (x_m, y_m))
            )
        fused_crossings = find_entrance_crossings(plan.lines, fuse_events(plan, events))
        return find_duplicates(camera_crossings, fused_crossings, plan.overlap_fusion.most_skew_s)


def _add_margins(window_start_s: int) -> tuple[int, int]:
    return window_start_s - MARGIN_S, window_start_s + WINDOW_S + MARGIN_S
