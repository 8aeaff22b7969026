"""The server's sites file, and the CSV files that the demo imports."""

import csv
import io
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import yaml

from transom.tools.fleet_demo.chain import (
    CLOSING_HOUR,
    HISTORY_DAYS,
    OPENING_HOUR,
    PAST_OUTAGE_HOURS,
    SHOPS,
    Chain,
)
from transom.tools.fleet_demo.door_events import LINE_NAME
from transom.tools.fleet_demo.visits import generate_visits


def format_sites_file(chain: Chain) -> str:
    sites = {
        shop.site: {
            "display_name": shop.display_name,
            "region": shop.region,
            "timezone": chain.zone.key,
            "capacity": shop.capacity,
            "opening_hours": {"daily": f"{OPENING_HOUR:02}:00-{CLOSING_HOUR:02}:00"},
            "doors": {device: [LINE_NAME] for device in shop.devices},
        }
        for shop in SHOPS
    }
    return yaml.safe_dump({"sites": sites})


def format_transactions(chain: Chain, seed: int) -> bytes:
    """Return the purchases of the days before today."""
    rows = [
        (shop.site, _format_time(chain, visit.exit_s), visit.amount)
        for shop in SHOPS
        for day_index in range(HISTORY_DAYS)
        for visit in generate_visits(chain, shop, chain.first_day + timedelta(days=day_index), seed)
        if visit.amount is not None
    ]
    return _format_csv(("site", "time", "amount"), rows)


def format_estimates(chain: Chain, seed: int) -> bytes:
    """Return an estimate for the past outage: the entries in the same hours one week earlier."""
    outage = chain.past_outage
    shop = next(shop for shop in SHOPS if shop.site == outage.site)
    visits = generate_visits(chain, shop, chain.past_outage_day - timedelta(weeks=1), seed)
    count = sum(
        datetime.fromtimestamp(visit.entry_s, chain.zone).hour in PAST_OUTAGE_HOURS for visit in visits
    )
    row = (shop.site, _format_time(chain, outage.start_s), _format_time(chain, outage.end_s), count, count)
    return _format_csv(("site", "start", "end", "in", "out"), [row])


def _format_time(chain: Chain, time_s: float) -> str:
    return datetime.fromtimestamp(time_s, chain.zone).isoformat(timespec="seconds")


def _format_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode()
