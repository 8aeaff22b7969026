import asyncio
import json
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from transom.server.api import live_feed
from transom.server.api.live_feed import LiveFeed, Snapshot, Subscription, Topic
from transom.server.db.site_filter import ALL_SITES, SiteFilter

SITES = ["a", "b", "c"]
states = st.dictionaries(st.sampled_from([*SITES, None]), st.lists(st.integers(0, 2), min_size=1, max_size=2))


@dataclass
class Item:
    site: str


@dataclass
class ValueItem(Item):
    value: int


def create_snapshot(state):
    topic = Topic(
        "topic", None, max_age_s=1, compute_totals=lambda items: [sum(item.value for item in items)]
    )
    return Snapshot(topic, [ValueItem(site, value) for site, values in state.items() for value in values])


def apply_event(client_state, event):
    data = json.loads(event.split("data: ")[1])
    for site in data["sites"]:
        client_state.pop(site, None)
    for item in data["items"]:
        client_state.setdefault(item["site"], []).append(item["value"])
    assert data["totals"] == [sum(map(sum, client_state.values()))]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(states, max_size=5), st.lists(st.sets(st.sampled_from(SITES)), max_size=4), st.randoms())
def test_events_bring_each_client_to_current_state_of_its_sites(state_sequence, site_sets, rng):
    """The clients share the snapshots, and each skips some of them."""
    snapshots = [create_snapshot(state) for state in state_sequence]
    for sites in site_sets:
        subscription = Subscription(SiteFilter(tuple(sorted(sites))))
        client_state = {}
        received = [pair for pair in zip(state_sequence, snapshots, strict=True) if rng.random() < 0.7]
        for index, (state, snapshot) in enumerate(received):
            expected_state = {site: state[site] for site in state if not sites or site in {*sites, None}}
            event = subscription.create_event(snapshot)
            assert (event is None) == (index > 0 and client_state == expected_state)
            if event:
                apply_event(client_state, event)
            assert client_state == expected_state


def test_concurrent_streams_share_one_query(api):
    query_times = []

    def get_items(_database, _site_filter, now_s):
        query_times.append(now_s)
        return [Item("a")]

    async def read_first_events():
        feed = LiveFeed(api.app.state.pool, [Topic("topic", get_items, max_age_s=600)])
        streams = [feed.generate_events(["topic"], ALL_SITES, is_authorized=None) for _ in range(20)]
        return await asyncio.gather(*map(anext, streams))

    assert set(asyncio.run(read_first_events())) == {
        'event: topic\ndata: {"sites":["a"],"items":[{"site":"a"}]}\n\n'
    }
    assert len(query_times) == 1


def test_stream_ends_when_token_is_revoked(api, monkeypatch):
    monkeypatch.setattr(live_feed, "HEARTBEAT_INTERVAL_S", 0)
    client = api.create_client()
    admin = api.create_client()
    create_event = Subscription.create_event

    def create_event_and_revoke_token(subscription, snapshot):
        assert admin.delete("/api/v1/tokens/1").status_code == 204
        return create_event(subscription, snapshot)

    monkeypatch.setattr(Subscription, "create_event", create_event_and_revoke_token)
    response = client.get("/api/v1/live?topic=devices")
    assert response.text == 'event: heartbeat\ndata: {}\n\nevent: devices\ndata: {"sites":[],"items":[]}\n\n'
