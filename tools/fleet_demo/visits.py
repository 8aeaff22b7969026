"""Random visits to a shop. The same seed, shop and day always give the same visits."""

from datetime import date
from random import Random
from typing import NamedTuple

from transom.common.units import HOUR_S
from transom.tools.fleet_demo.chain import CLOSING_HOUR, OPENING_HOUR, Chain, Shop

HOUR_WEIGHTS = (3, 5, 8, 12, 13, 10, 9, 11, 13, 10, 5)
"""The relative number of entries in each opening hour."""
WEEKDAY_FACTORS = (0.8, 0.85, 0.9, 1.0, 1.15, 1.45, 0.85)
MAIN_DOOR_WEIGHT = 2
STAY_RANGE_S = (240, 2400)
AMOUNT_RANGE = (4, 70)


class Visit(NamedTuple):
    device: str
    entry_s: float
    exit_s: float
    amount: float | None
    """The value of the purchase, or None without one."""


def generate_visits(chain: Chain, shop: Shop, day: date, seed: int) -> list[Visit]:
    rng = Random(f"{seed}/{shop.site}/{day}")
    growth_factor = (1 + shop.weekly_growth) ** ((day - chain.today).days / 7)
    visit_count = shop.daily_visits * WEEKDAY_FACTORS[day.weekday()] * growth_factor * rng.uniform(0.96, 1.04)
    hours = rng.choices(range(OPENING_HOUR, CLOSING_HOUR), HOUR_WEIGHTS, k=round(visit_count))
    devices = shop.devices[:1] * MAIN_DOOR_WEIGHT + shop.devices[1:]
    last_exit_s = chain.get_hour_start(day, CLOSING_HOUR) - 1
    visits = []
    for hour in hours:
        entry_s = chain.get_hour_start(day, hour) + rng.uniform(0, HOUR_S - 2)
        exit_s = min(entry_s + rng.uniform(*STAY_RANGE_S), last_exit_s)
        amount = round(rng.uniform(*AMOUNT_RANGE), 2) if rng.random() < shop.conversion else None
        visits.append(Visit(rng.choice(devices), entry_s, exit_s, amount))
    return visits
