"""The validation page in Chromium, at both screen sizes. Every request has 100 ms of latency."""

import re
import shutil
from contextlib import closing

import cv2
import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.support.commands import require_or_skip
from tests.support.faulty_proxy import FaultyProxy
from tests.tools.commissioning.editor_page import DESKTOP, PHONE, run_preview
from tests.tools.validation.conftest import FPS
from transom.appliance.control.client import ServiceClient
from transom.appliance.recording.store import INDEX_FILE_NAME
from transom.benchmarks.live_site import launch_browser
from transom.benchmarks.waiting import wait_until
from transom.common.version import VERSION
from transom.tools.cli import main
from transom.tools.validation.marks import Mark, Marking, MarkStore
from transom.tools.validation.recording_list import read_index

pytestmark = [pytest.mark.slow, pytest.mark.browser]

TIMEOUT_MS = 120_000
expect.set_options(timeout=TIMEOUT_MS)

SCREENS = {"desktop": DESKTOP, "phone": PHONE}
# The first is 3.6 s late, the second is beyond the line's end, the third is reversed, and the last is right.
MARKS = [(5.625, "out"), (4.5, "in"), (12.5, "out"), (16, "out")]


class Installer:
    """Uses the page by touch on the phone, and by mouse and keyboard on the desktop."""

    def __init__(self, page, proxy, device, has_touch):
        self.page = page
        self.proxy = proxy
        self.device = device
        self.has_touch = has_touch

    def press_button(self, name, parent=None):
        button = (parent or self.page).get_by_role("button", name=name, exact=True)
        button.tap() if self.has_touch else button.click()

    def open_recording(self, recording_id):
        self.press_button("1 Record")
        self.press_button("Mark", self.page.locator("li", has=self.page.locator(f"#state-{recording_id}")))
        expect(self.page.locator("#frame")).to_be_visible()

    def seek_to(self, t):
        self.page.get_by_label("Position").fill(str(round(t * FPS)))
        expect(self.page.locator("#time")).to_contain_text(f"0:{t:04.1f} /")

    def add_mark(self, direction):
        if self.has_touch:
            self.page.locator(f"#mark-{direction}").tap()
        else:
            self.page.keyboard.press(direction[0])

    def play_to_end(self):
        self.page.get_by_label("Speed").select_option("16")
        self.seek_to(0)
        self.press_button("Play")
        expect(self.page.locator("#time")).to_have_text(re.compile(r"^(\S+) / \1$"))

    def select_disagreement(self, number):
        self.press_button("3 Review")
        expect(self.page.locator("#review-view")).to_be_visible()
        while (current := int(self.page.locator("#review-position").inner_text().split()[1])) != number:
            self.press_button("Next" if current < number else "Previous")

    def download_file(self, button_name, path):
        with self.page.expect_download() as download:
            self.press_button(button_name)
        download.value.save_as(path)
        return path

    def read_tally(self, recording_id):
        path = self.device.store.get_directory(recording_id) / "tally.csv"
        return path.read_text().splitlines()[1:]


@pytest.fixture(scope="module")
def browser():
    require_or_skip(shutil.which("chromium"), "Chromium")
    with launch_browser() as running:
        yield running


@pytest.fixture(scope="module", params=SCREENS)
def installer(request, browser, device):
    errors = []

    def record_policy_violation(message):
        if "Content Security Policy" in message.text:
            errors.append(message.text)

    with (
        run_preview(device.config_path) as preview,
        FaultyProxy(preview.port) as proxy,
        closing(browser.new_context(**SCREENS[request.param])) as context,
    ):
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", record_policy_violation)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"http://127.0.0.1:{proxy.port}/validation/#{preview.token}")
        yield Installer(page, proxy, device, request.param == "phone")
    assert errors == []


@pytest.fixture(scope="module")
def marked_id(installer):
    """An open recording with `MARKS`, which were made through a stall, a drop and a lost response."""
    recording_id = installer.device.add_recording()
    installer.open_recording(recording_id)
    installer.play_to_end()
    save_state = installer.page.locator("#save-state")
    for (t, direction), inject_fault in zip(
        MARKS, [installer.proxy.stall, installer.proxy.go_offline] * 2, strict=True
    ):
        installer.seek_to(t)
        with inject_fault():
            installer.add_mark(direction)
            installer.page.wait_for_timeout(200)
            expect(save_state).to_have_text("Not saved yet")
        expect(save_state).to_have_text("Saved")
    installer.proxy.lose_next_response("/validation/review")
    return recording_id


def assert_fits_screen(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_marks_are_saved_as_tally_and_page_shows_no_count(installer, marked_id):
    assert installer.read_tally(marked_id) == [f"{t:.3f},{direction},door" for t, direction in sorted(MARKS)]
    paths = installer.page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert not [path for path in paths if path.endswith(("/review", "/certificate", "/frame"))]
    assert_fits_screen(installer.page)
    buttons = installer.page.locator("main button:visible").all()
    assert (
        min(min(box["width"], box["height"]) for box in (button.bounding_box() for button in buttons)) >= 44
    )


@pytest.mark.parametrize(
    ("number", "expected_title", "expected_reason", "expected_x"),
    [
        (1, "Wrong time: door out", "The mark is out at 0:05.6", 0.2),
        (2, "Missed: door in", "passed beyond the line's end", 0.82),
        (3, "Wrong direction: door out", "was counted in at 0:12.5", 0.4),
    ],
    ids=["time 3.6 s off", "line too short", "wrong direction"],
)
def test_review_shows_one_error_with_reason_and_highlighted_person(
    installer, marked_id, number, expected_title, expected_reason, expected_x
):
    page = installer.page
    installer.select_disagreement(number)
    expect(page.locator("#review-position")).to_have_text(f"Disagreement {number} of 3")
    expect(page.locator("#review-title")).to_contain_text(expected_title)
    expect(page.locator("#review-reason")).to_contain_text(expected_reason)
    ring_x = page.wait_for_function("() => document.querySelector('#highlight circle')?.getAttribute('cx')")
    assert float(ring_x.json_value()) == pytest.approx(expected_x, abs=0.08)
    assert installer.proxy.has_lost_response
    assert_fits_screen(page)


def test_certificate_names_subject_and_line_not_judged_and_has_no_image(installer, marked_id, tmp_path):
    with installer.proxy.stall():
        installer.press_button("4 Certificate")
        expect(installer.page.locator("#progress-view")).to_be_visible()
    expect(installer.page.get_by_text("side was not judged")).to_be_visible()
    assert_fits_screen(installer.page)
    text = installer.download_file("Download certificate", tmp_path / "certificate.html").read_text()
    digest = ServiceClient(installer.device.config_path).get_status().health["settings_digest"]
    expected_texts = ["high-street", "front-door", VERSION, digest, "side was not judged", "without seeing"]
    assert [expected for expected in expected_texts if expected not in text] == []
    assert not re.search("<img|not played|other settings", text)


def test_filed_certificate_fits_screen_and_equals_that_of_truth_option(installer, marked_id, tmp_path):
    installer.press_button("4 Certificate")
    installer.page.get_by_label("Include images").check()
    expect(installer.page.locator("#certificate img")).to_have_count(9)
    downloaded_path = installer.download_file("Download certificate", tmp_path / "downloaded.html")
    tally_path = installer.download_file("Download tally", tmp_path / "tally.csv")
    installer.page.get_by_label("Include images").uncheck()
    video_path = installer.device.store.get_directory(marked_id) / "video.mkv"
    options = [
        "--config",
        installer.device.config_path,
        "--truth",
        tally_path,
        "--report",
        tmp_path / "replay.html",
    ]
    assert main(["replay", str(video_path), *map(str, options)]) == 3

    results = []
    with closing(installer.page.context.new_page()) as page:
        for path in (downloaded_path, tmp_path / "replay.html"):
            page.goto(path.as_uri())
            results.append(page.locator(".conclusion, table, figcaption").all_inner_texts())
            assert_fits_screen(page)
            assert min(image.bounding_box()["width"] for image in page.locator("img").all()) >= 250
        screenshot = page.locator("figure").nth(1).locator("img").nth(1).screenshot()
    assert results[0] == results[1]
    image = cv2.imdecode(np.frombuffer(screenshot, np.uint8), cv2.IMREAD_COLOR)
    _, ring_columns = np.nonzero(cv2.inRange(image, (200, 0, 200), (255, 120, 255)))
    assert ring_columns.mean() / image.shape[1] == pytest.approx(0.82, abs=0.05)


def test_correction_in_review_changes_tally_and_is_stated_in_certificate(installer, marked_id):
    installer.select_disagreement(3)
    installer.press_button("Reverse my mark")
    expect(installer.page.locator("#review-position")).to_have_text("Disagreement 2 of 2")
    assert installer.read_tally(marked_id)[2].endswith(",in,door")
    installer.press_button("Certificate")
    expect(installer.page.get_by_text("after Transom's counts were shown: 2.")).to_be_visible()
    expect(installer.page.get_by_text("Before these changes, accuracy was 0.0% (failed).")).to_be_visible()


def test_mark_that_device_never_received_survives_reload(installer):
    recording_id = installer.device.add_recording()
    installer.open_recording(recording_id)
    installer.seek_to(2)
    with installer.proxy.go_offline():
        installer.add_mark("out")
        installer.page.goto("about:blank")
    installer.page.go_back()
    expect(installer.page.locator("#out-count")).to_have_text("1 marked")
    expect(installer.page.locator("#save-state")).to_have_text("Saved")
    assert installer.read_tally(recording_id) == ["2.000,out,door"]


def test_marks_that_another_browser_has_saved_are_merged(installer):
    recording_id = installer.device.add_recording()
    installer.open_recording(recording_id)
    other_marking = Marking(revision=5, marks=[Mark(12.5, "door", "in")])
    MarkStore().save_marking(installer.device.store.get_directory(recording_id), other_marking)
    installer.seek_to(2)
    installer.proxy.lose_next_response("/validation/save")
    installer.add_mark("out")
    installer.add_mark("out")
    expect(installer.page.locator("#out-count")).to_have_text("2 marked")
    expect(installer.page.locator("#save-state")).to_have_text("Saved")
    assert installer.read_tally(recording_id) == ["2.000,out,door", "2.000,out,door", "12.500,in,door"]
    expect(installer.page.locator("#in-count")).to_have_text("1 marked")


def test_undo_of_unconfirmed_mark_is_not_called_saved(installer):
    recording_id = installer.device.add_recording()
    installer.open_recording(recording_id)
    installer.seek_to(2)
    save_state = installer.page.locator("#save-state")
    with installer.proxy.stall():
        with installer.page.expect_request("**/save"):
            installer.add_mark("out")
        installer.press_button("Undo")
        assert save_state.inner_text() == "Not saved yet"
    expect(save_state).to_have_text("Saved")
    assert installer.read_tally(recording_id) == []


def test_certificate_opens_after_playback_of_recording_that_lost_frames(installer):
    recording_id = installer.device.add_recording()
    directory = installer.device.store.get_directory(recording_id)
    # The movement is then taken to start in a second that has no frame.
    entries = [entry for entry in read_index(directory) if entry.t == 0 or entry.t >= 12]
    (directory / INDEX_FILE_NAME).write_bytes(msgspec.json.Encoder().encode_lines(entries))
    installer.open_recording(recording_id)
    installer.page.get_by_label("Speed").select_option("16")
    installer.press_button("Play")
    expect(installer.page.locator("#time")).to_have_text(re.compile(r"^(\S+) / \1$"))
    installer.press_button("4 Certificate")
    assert installer.page.locator("#unwatched").is_hidden()
    expect(installer.page.get_by_text(f"(ID {recording_id})")).to_be_visible()


def test_playback_skips_idle_time_and_review_warns_of_unplayed_movement(installer):
    page = installer.page
    installer.open_recording(installer.device.add_recording())
    page.get_by_label("Speed").select_option("1")
    installer.seek_to(9)
    page.evaluate(
        "() => { const time = document.getElementById('time'); window.shownTimes = [];"
        "new MutationObserver(() => shownTimes.push(time.textContent)).observe(time, {childList: true}); }"
    )
    installer.press_button("Play")
    page.wait_for_function("() => shownTimes.length > 0")
    assert 9.4 <= float(page.evaluate("shownTimes[0]")[2:6]) <= 11
    installer.press_button("Review")
    expect(page.locator("#unwatched")).to_contain_text("with movement was not played")


def test_installer_gets_from_record_to_certificate(installer):
    page = installer.page
    store = installer.device.store
    previous_ids = set(store.list_ids())
    installer.press_button("1 Record")
    page.get_by_label("Minutes").fill("0.05")
    installer.proxy.lose_next_response("/validation/schedule")
    installer.press_button("Record now")
    expect(page.locator("#recordings li")).to_have_count(len(previous_ids) + 1)
    wait_until(lambda: all(recording.state == "finished" for recording in store.list_recordings()), 60)
    (recording_id,) = set(store.list_ids()) - previous_ids
    assert store.read_metadata(recording_id).end_reason == ""
    installer.open_recording(recording_id)
    installer.play_to_end()
    installer.add_mark("in")
    installer.press_button("4 Certificate")
    expect(page.get_by_text(f"(ID {recording_id})")).to_be_visible()

    installer.press_button("1 Record")
    installer.press_button("Delete", page.locator("li", has=page.locator(f"#state-{recording_id}")))
    wait_until(lambda: set(store.list_ids()) == previous_ids)
