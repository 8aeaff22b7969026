"""Measures the time from a person on the line to the new count on the overview, the site page and the sign.

One device process counts a looping clip, and publishes through Mosquitto to `transom serve` on SQLite.
Exits with status 1 if a crossing takes longer than the goal.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page

from transom.benchmarks.live_site import (
    LOOP_DURATION_S,
    SITE,
    launch_browser,
    record_entries,
    run_device,
    write_entry_clip,
)
from transom.benchmarks.waiting import wait_until
from transom.tools.fleet_demo.server import USERNAME, DemoServer, run_server
from transom.tools.local_broker import LocalBroker

GOAL_S = 2
START_TIMEOUT_S = 60
# The first crossing can precede the device's connection to the broker.
WARM_UP_COUNT = 1
ENTERED_SELECTOR = "[aria-label='Entered today'] .value"
RECORD_COUNTS_SCRIPT = """selector => {
    window.countTimes = [];
    new MutationObserver(() => {
        const count = Number(document.querySelector(selector)?.textContent);
        while (countTimes.length < count) countTimes.push(Date.now() / 1000);
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def open_recording_page(browser: Browser, server: DemoServer, url: str, selector: str) -> Page:
    """Open `url`, and record the time at which the element `selector` first reaches each count."""
    page = browser.new_page()
    page.request.post(f"{server.url}/api/v1/login", data={"username": USERNAME, "password": server.password})
    page.goto(url)
    page.evaluate(RECORD_COUNTS_SCRIPT, selector)
    return page


def measure_latencies(crossing_count: int) -> dict[str, list[float]]:
    """Return the latency of each crossing in seconds, by the name of the page."""
    total_count = WARM_UP_COUNT + crossing_count
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sites_path = directory / "sites.yaml"
        sites_path.write_text(f"sites: {{{SITE}: {{doors: {{front: [door]}}}}}}")
        broker = stack.enter_context(LocalBroker(directory))
        arguments = ["--db", directory / "counts.db", "--mqtt", broker.url, "--sites", sites_path]
        server = stack.enter_context(run_server(arguments, directory / "server.log"))
        browser = stack.enter_context(launch_browser())
        sections = write_entry_clip(directory / "clip")
        pages = {
            "overview": open_recording_page(browser, server, server.url, ENTERED_SELECTOR),
            "site": open_recording_page(browser, server, f"{server.url}/site?site={SITE}", ENTERED_SELECTOR),
            "sign": open_recording_page(browser, server, server.create_sign_url(SITE), ".count"),
        }
        entries = stack.enter_context(record_entries(broker))
        stack.enter_context(run_device(directory, "front", broker, sections))
        timeout_s = START_TIMEOUT_S + total_count * LOOP_DURATION_S
        wait_until(
            lambda: all(page.evaluate("countTimes.length") >= total_count for page in pages.values()),
            timeout_s,
            interval_s=1,
        )
        latencies_s = {}
        for name, page in pages.items():
            display_times_s = page.evaluate("countTimes")
            entry_times_s = sorted(entries.values())
            latencies_s[name] = [
                display_times_s[index] - entry_times_s[index] for index in range(WARM_UP_COUNT, total_count)
            ]
        return latencies_s


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crossings", type=int, default=10, help="default: %(default)s")
    latencies_s = measure_latencies(parser.parse_args().crossings)
    print(f"| Page | Median | Maximum (goal: {GOAL_S} s) |\n|---|---|---|")
    for name, page_latencies_s in latencies_s.items():
        print(f"| {name} | {median(page_latencies_s):.2f} s | {max(page_latencies_s):.2f} s |")
    return int(any(max(page_latencies_s) > GOAL_S for page_latencies_s in latencies_s.values()))


if __name__ == "__main__":
    sys.exit(main())
