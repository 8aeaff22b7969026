"""The audit trail of the images that were taken on devices."""

from dataclasses import dataclass
from datetime import datetime

import msgspec

from transom.common.protocol.events import ImageAccess
from transom.server.aggregation.site_settings import read_site
from transom.server.db.base import Database

EVENT_DECODER = msgspec.json.Decoder(ImageAccess)
MAX_TIME_S = 2**34


@dataclass(frozen=True)
class ImageAccessEntry:
    site: str
    device: str
    time: datetime
    purpose: str
    user: str
    images: int | None
    """None until the device reports the end of the access."""


def list_image_accesses(database: Database, site: str, device: str | None) -> list[ImageAccessEntry]:
    """Return one entry for each access, newest first."""
    calendar = read_site(database, site).calendar
    sql = f"""SELECT f.device, m.time, m.body FROM fleet f {database.dialect.ordered_join} messages m
        ON m.device_id = f.device_id AND m.type = 'image_access'
        WHERE f.site = ? AND f.device = COALESCE(?, f.device) ORDER BY m.time, m.seq"""
    entries: dict[tuple[str, str], ImageAccessEntry] = {}
    for device_name, time_s, body in database.fetch_all(sql, site, device):
        try:
            event = EVENT_DECODER.decode(body)
        except msgspec.DecodeError:  # A collector that did not know this type stored it without validation.
            continue
        previous = entries.get((device_name, event.access))
        start_s = time_s if event.taken_ts is None else min(max(event.taken_ts, 0), MAX_TIME_S)
        entries[device_name, event.access] = ImageAccessEntry(
            site=site,
            device=device_name,
            time=previous.time if previous else calendar.to_local_time(start_s),
            purpose=event.purpose,
            user=event.user,
            images=None if event.active else event.images,
        )
    return sorted(entries.values(), key=lambda entry: entry.time.timestamp(), reverse=True)
