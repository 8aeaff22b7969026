"""The live stream: server-sent events with the items of each site that has changed."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from fastapi.concurrency import run_in_threadpool

from transom.server.api.connection_pool import ConnectionPool
from transom.server.api.responses import encode_json
from transom.server.db.base import Database
from transom.server.db.site_filter import ALL_SITES, SiteFilter

CHECK_INTERVAL_S = 0.1
HEARTBEAT_INTERVAL_S = 5

_snapshot_numbers = itertools.count()


class SiteItem(Protocol):
    @property
    def site(self) -> str | None: ...


@dataclass(frozen=True)
class Topic:
    name: str
    get_items: Callable[[Database, SiteFilter, float], Sequence[SiteItem]]
    """Takes the current time in Unix seconds as its last argument."""
    max_age_s: float
    compute_totals: Callable[[list[Any]], Sequence[object]] | None = None
    """Maps all items that a stream may see to the `totals` of its events."""


class Snapshot:
    """A topic's items at one time. Streams with the same sites and previous snapshot share one event."""

    def __init__(self, topic: Topic, items: Sequence[SiteItem]) -> None:
        self._topic = topic
        self._number = next(_snapshot_numbers)
        self._items_by_site: dict[str | None, list[SiteItem]] = {}
        """The key None holds the items that every caller may see."""
        for item in items:
            self._items_by_site.setdefault(item.site, []).append(item)
        self._events: dict[tuple[int | None, SiteFilter], str | None] = {}

    def get_event(self, previous: "Snapshot | None", site_filter: SiteFilter) -> str | None:
        """Return the event that brings a client from `previous` to this snapshot, if it needs one."""
        key = (previous._number if previous else None, site_filter)
        if key not in self._events:
            self._events[key] = self._create_event(previous, site_filter)
        return self._events[key]

    def _create_event(self, previous: "Snapshot | None", site_filter: SiteFilter) -> str | None:
        current_items = self._items_by_site
        previous_items = previous._items_by_site if previous else {}
        sites = {*site_filter.names, None} if site_filter.names else {*current_items, *previous_items}
        changed_sites = [site for site in sites if current_items.get(site) != previous_items.get(site)]
        if previous and not changed_sites:
            return None
        changed_sites.sort(key=lambda site: site or "")
        data: dict[str, object] = {"sites": changed_sites, "items": self._list_items(changed_sites)}
        if self._topic.compute_totals:
            data["totals"] = self._topic.compute_totals(self._list_items(sites))
        return _format_event(self._topic.name, encode_json(data))

    def _list_items(self, sites: Iterable[str | None]) -> list[SiteItem]:
        return [item for site in sites for item in self._items_by_site.get(site, ())]


class TopicCache:
    """Shares one query among all streams, so that the database load does not depend on their number."""

    def __init__(self, pool: ConnectionPool, topic: Topic) -> None:
        self._pool = pool
        self._topic = topic
        self._lock = asyncio.Lock()
        self._snapshot = Snapshot(topic, [])
        self._expiry_s = 0.0

    async def get_snapshot(self) -> Snapshot:
        """Return the items of all sites. The result is the same object until they are queried again."""
        async with self._lock:
            if time.monotonic() >= self._expiry_s:
                await run_in_threadpool(self._refresh_snapshot)
            return self._snapshot

    def _refresh_snapshot(self) -> None:
        with self._pool.open_snapshot() as database:
            items = self._topic.get_items(database, ALL_SITES, time.time())
        self._snapshot = Snapshot(self._topic, items)
        self._expiry_s = time.monotonic() + self._topic.max_age_s


class Subscription:
    """One stream's view of a topic. It has no queue: a slow client skips intermediate states."""

    def __init__(self, site_filter: SiteFilter) -> None:
        self._site_filter = site_filter
        self._sent_snapshot: Snapshot | None = None

    def create_event(self, snapshot: Snapshot) -> str | None:
        """Return the event that brings the client to `snapshot`, or None if it needs none."""
        previous = self._sent_snapshot
        if snapshot is previous:
            return None
        self._sent_snapshot = snapshot
        return snapshot.get_event(previous, self._site_filter)


class LiveFeed:
    def __init__(self, pool: ConnectionPool, topics: Sequence[Topic]) -> None:
        self._caches = {topic.name: TopicCache(pool, topic) for topic in topics}
        self._is_closed = False

    def close(self) -> None:
        """End all streams. Otherwise the HTTP server would wait for them when it stops."""
        self._is_closed = True

    async def generate_events(
        self,
        topic_names: Sequence[str],
        site_filter: SiteFilter,
        is_authorized: Callable[[], Awaitable[bool]],
    ) -> AsyncIterator[str]:
        """Yield events until `close` is called, or `is_authorized` returns False before a heartbeat."""
        subscriptions = {name: Subscription(site_filter) for name in topic_names}
        heartbeat_s = time.monotonic() + HEARTBEAT_INTERVAL_S
        while not self._is_closed:
            if time.monotonic() >= heartbeat_s:
                if not await is_authorized():
                    return
                yield _format_event("heartbeat", "{}")
                heartbeat_s = time.monotonic() + HEARTBEAT_INTERVAL_S
            for name, subscription in subscriptions.items():
                event = subscription.create_event(await self._caches[name].get_snapshot())
                if event:
                    yield event
            await asyncio.sleep(CHECK_INTERVAL_S)


def _format_event(name: str, data: str) -> str:
    return f"event: {name}\ndata: {data}\n\n"
