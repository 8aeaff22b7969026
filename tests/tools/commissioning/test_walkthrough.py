"""Follows docs/walkthrough.md on a phone, with a file camera and shorter durations."""

import re
import shlex
import shutil
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.commands import ROOT, TRANSOM, require_or_skip
from tests.support.faulty_proxy import FaultyProxy
from tests.tools.commissioning.doorway import LOOP_DURATION_S, run_service
from tests.tools.commissioning.editor_page import PHONE, UNCHANGED_TEXT, EditorPage
from tests.tools.commissioning.test_terminal_setup import extract_code_blocks, list_true_crossings
from transom.appliance.settings.load import load_settings
from transom.benchmarks.live_site import launch_browser
from transom.tools.evaluation.diagnosis import BOUNDARY_REASON
from transom.tools.validation.recording_list import read_index

pytestmark = [pytest.mark.slow, pytest.mark.browser, pytest.mark.extended]
expect.set_options(timeout=60_000)

WALKTHROUGH = (ROOT / "docs/walkthrough.md").read_text()
STEP_TIMEOUT_MS = 300_000
IS_TIME_SHOWN_SCRIPT = (
    "(t) => Math.abs(parseFloat(document.getElementById('time').textContent.split(':')[1]) - t) < 0.06"
)


def find_documented_arguments(command):
    lines = "".join(extract_code_blocks(WALKTHROUGH, "sh")).splitlines()
    return shlex.split(next(line for line in lines if line.startswith(f"transom {command} ")))[1:]


@contextmanager
def start_documented_preview(directory):
    command = [*TRANSOM, *find_documented_arguments("preview"), "--port", "0"]
    with subprocess.Popen(
        command, cwd=directory, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(filter(None, (re.search(r":(\d+)/#(\S+)", line) for line in process.stderr)))
            yield SimpleNamespace(port=int(address[1]), token=address[2])
        finally:
            process.terminate()


def press_documented(editor, name):
    assert f"**{name}**" in WALKTHROUGH
    editor.press(name)


def set_up_door(editor):
    press_documented(editor, "Watch for a minute")
    editor.wait_until_watched(LOOP_DURATION_S)
    editor.press("Enough people have walked")
    expect(editor.get_button("Use all")).to_be_visible(timeout=STEP_TIMEOUT_MS)
    press_documented(editor, "Use all")
    press_documented(editor, "Flip")
    press_documented(editor, "Review")
    press_documented(editor, "Apply")
    expect(editor.status).to_have_text(UNCHANGED_TEXT, timeout=STEP_TIMEOUT_MS)


def record_and_mark(editor, config_path, doorway_frames):
    page = editor.page
    page.get_by_role("link", name="Validate").tap()
    page.get_by_label("Minutes").fill(str(LOOP_DURATION_S / 60))
    press_documented(editor, "Record now")
    expect(editor.get_button("Mark")).to_be_visible(timeout=STEP_TIMEOUT_MS)
    press_documented(editor, "Mark")
    expect(page.locator("#frame")).to_be_visible()
    page.get_by_label("Speed").select_option("16")
    press_documented(editor, "Play")
    expect(page.locator("#time")).to_have_text(re.compile(r"^(\S+) / \1$"))
    settings = load_settings(config_path)
    (video_path,) = settings.state_dir.glob("recordings/*/video.mkv")
    crossings = list_true_crossings(video_path, doorway_frames, settings.lines["door"])
    entries = read_index(video_path.parent)
    for crossing in crossings:
        page.get_by_label("Position").fill(str(crossing.frame_index))
        # A mark gets the time of the frame on screen, which changes only once the new one has arrived.
        page.wait_for_function(IS_TIME_SHOWN_SCRIPT, arg=entries[crossing.frame_index].t)
        page.locator(f"#mark-{crossing.direction}").tap()
    expect(page.locator("#save-state")).to_have_text("Saved")
    return crossings


def review_marks(editor):
    """The recording starts anywhere in the loop, so its start or end can cut off a crossing."""
    page = editor.page
    press_documented(editor, "Review")
    while True:
        outcome = page.locator("#review-title:visible, #page-error:visible, #unwatched:visible")
        title = outcome.inner_text(timeout=STEP_TIMEOUT_MS)
        if title == "No disagreement":
            return
        assert BOUNDARY_REASON in page.locator("#review-reason").inner_text(), title
        editor.press("Remove my mark")


def test_walkthrough_leads_from_init_to_certificate(tmp_path, doorway_frames):
    require_or_skip(shutil.which("chromium"), "Chromium")
    assert extract_code_blocks(WALKTHROUGH, "yaml") == []
    arguments = [
        str(doorway_frames) if word == "door.mp4" else word for word in find_documented_arguments("init")
    ]
    subprocess.run([*TRANSOM, *arguments], cwd=tmp_path, check=True)
    config_path = tmp_path / find_documented_arguments("run")[2]
    with (
        run_service(config_path),
        start_documented_preview(tmp_path) as preview,
        FaultyProxy(preview.port) as proxy,
        launch_browser() as browser,
        closing(browser.new_context(**PHONE)) as context,
    ):
        editor = EditorPage(context.new_page(), True, preview, proxy)
        editor.open()
        set_up_door(editor)
        crossings = record_and_mark(editor, config_path, doorway_frames)
        review_marks(editor)
        editor.press("4 Certificate")
        expect(editor.get_button("Download certificate")).to_be_visible(timeout=STEP_TIMEOUT_MS)
        with editor.page.expect_download() as download:
            press_documented(editor, "Download certificate")
        certificate = download.value.path().read_text()

    door = load_settings(config_path).lines["door"]
    assert door.inside[1] > max(y for _, y in door.points)
    assert "# How large people appear" in config_path.read_text()
    assert len(crossings) >= 6
    # One loop of the scene has too few crossings for a pass.
    for expected_text in ("high-street", "front-door", "too few to tell"):
        assert expected_text in certificate.lower()
