"""The commissioning page against a real service, with 100 ms of latency on every request.

CI runs the main cases at phone size. `make test-extended` runs the others, and all at desktop size.
"""

import re
import shutil
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.commands import DOOR, require_or_skip, write_config
from tests.support.faulty_proxy import FaultyProxy
from tests.tools.commissioning.doorway import LOOP_DURATION_S, TIMEOUT_S, create_looping_scene, run_service
from tests.tools.commissioning.editor_page import DESKTOP, PHONE, UNCHANGED_TEXT, EditorPage, run_preview
from transom.appliance.control.client import ServiceClient
from transom.appliance.control.trial import TrialLimits
from transom.appliance.settings.load import load_settings
from transom.benchmarks.live_site import launch_browser
from transom.benchmarks.waiting import wait_until
from transom.tools.commissioning.apply import apply_settings
from transom.tools.commissioning.drafts import create_draft

pytestmark = [pytest.mark.slow, pytest.mark.browser]
expect.set_options(timeout=60_000)

FINGER_SIZE_PX = 44


@pytest.fixture(scope="module")
def browser():
    require_or_skip(shutil.which("chromium"), "Chromium")
    with launch_browser() as running:
        yield running


@pytest.fixture(scope="module")
def service_config(tmp_path_factory, doorway_frames):
    camera = {"source": "file", "path": doorway_frames, "loop": True, "fps": 5}
    occupancy = {"shop": {"lines": ["door"]}}
    config_path = write_config(tmp_path_factory.mktemp("editor"), camera=camera, occupancy=occupancy)
    with run_service(config_path):
        yield config_path


@pytest.fixture
def config_path(service_config):
    """The configuration of the running service. It is restored after the test."""
    content = service_config.read_bytes()
    yield service_config
    if service_config.read_bytes() != content:
        service_config.write_bytes(content)
        apply_settings(service_config, None, TrialLimits(0, TIMEOUT_S))


@pytest.fixture(
    params=[pytest.param(PHONE, id="phone"), pytest.param(DESKTOP, id="desktop", marks=pytest.mark.extended)]
)
def unopened_editor(request, browser, config_path):
    """An uncaught JavaScript error fails the test."""
    script_errors = []
    with (
        run_preview(config_path) as preview,
        FaultyProxy(preview.port) as proxy,
        closing(
            browser.new_context(permissions=["clipboard-read", "clipboard-write"], **request.param)
        ) as context,
    ):
        page = context.new_page()
        page.on("pageerror", script_errors.append)
        yield EditorPage(page, request.param is PHONE, preview, proxy)
    assert script_errors == []


@pytest.fixture
def editor(unopened_editor):
    unopened_editor.open()
    return unopened_editor


def approximate_points(points):
    return [pytest.approx(point, abs=0.006) for point in points]


def test_mask_and_ring_are_drawn_and_applied(editor, config_path):
    editor.press("Add mask")
    editor.drag_handle("Whole mask", (-0.5, 0))
    editor.wait_until_saved()
    assert editor.read_draft()["scene"]["shoulder_width"] == 0.12
    expect(editor.page.locator("#shapes .mask text")).to_have_text("mask")
    editor.press("Adjust the ring")
    editor.drag_handle("Size of ring 1", (0.06, 0))
    editor.press("Review")
    expect(editor.page.locator("#changes")).to_contain_text("scene.shoulder_width: 0.12 → 0.2")
    editor.press("Apply")
    expect(editor.status).to_have_text(UNCHANGED_TEXT)
    scene = load_settings(config_path).scene
    assert scene.shoulder_width == pytest.approx(0.24, abs=0.006)
    assert list(scene.ignore[0]) == approximate_points(
        [(0.18, 0.06), (0.46, 0.06), (0.46, 0.36), (0.18, 0.36)]
    )


def test_edits_after_invalid_name_survive_reload(editor):
    editor.press("Add zone")
    editor.rename(1, "Fruit & <b>Veg")
    error = editor.rows.nth(1).get_by_role("alert")
    expect(error).to_contain_text("'Fruit & <b>Veg' cannot be used")
    expect(error).to_be_in_viewport()
    editor.press("Add zone")
    editor.press("Add line")
    editor.reload()
    assert editor.list_names() == ["door", "Fruit & <b>Veg", "zone-1", "line-1"]
    expect(editor.rows.nth(1).locator("input")).to_have_attribute("aria-invalid", "true")
    expect(editor.status).to_have_text("1 error to correct")
    expect(editor.status).to_be_in_viewport()
    editor.rename(1, "Fruit")
    zones = editor.finish()["zones"]
    assert list(zones) == ["Fruit", "zone-1"]
    assert zones["Fruit"]["points"] != zones["zone-1"]["points"]


def test_finish_right_after_invalid_name_shows_error_and_continues(editor):
    editor.proxy.latency_s = 0.5
    editor.rename(0, "side/door")
    editor.press("Finish")
    name_field = editor.rows.first.locator("input")
    expect(editor.rows.first.get_by_role("alert")).to_contain_text("'side/door' cannot be used")
    expect(name_field).to_be_focused()
    expect(name_field).to_be_in_viewport()
    expect(editor.banner).not_to_contain_text("Finished")
    assert not editor.preview.has_ended
    editor.rename(0, "side door")
    assert list(editor.finish()["lines"]) == ["side door"]


def test_stall_is_reported_and_nothing_is_called_saved_or_finished(editor):
    with editor.proxy.stall():
        editor.rename(0, "back")
        editor.press("Finish")
        expect(editor.page.locator("#apply-error")).to_contain_text(
            "Not finished: the device does not answer"
        )
        expect(editor.status).to_have_text("Not saved: the device does not answer")
        expect(editor.live_status).to_contain_text("Not live")
        expect(editor.banner).not_to_contain_text("Finished")
        editor.rename(0, "front")
    editor.wait_until_saved()
    editor.wait_until_live()
    assert list(editor.finish()["lines"]) == ["front"]


def test_page_reconnects_after_drop_and_saves_offline_edit(editor):
    with editor.proxy.go_offline():
        editor.press("Add zone")
        expect(editor.status).to_contain_text("Not saved")
        time.sleep(1.2)
        expect(editor.banner).to_contain_text("Reconnecting")
    editor.wait_until_saved()
    editor.wait_until_live()
    expect(editor.banner).to_be_hidden()
    assert list(editor.finish()["zones"]) == ["zone-1"]


def test_rename_keeps_area_and_totals(editor, config_path, run_command):
    client = ServiceClient(config_path)
    entered_count = wait_until(lambda: client.get_status().state["lifetime_lines"]["door"]["in"], TIMEOUT_S)
    editor.rename(0, "front")
    expect(editor.page.locator("#notes")).to_contain_text("door becomes front. Its totals")
    editor.proxy.lose_next_response("/apply/start")
    editor.press("Apply")
    expect(editor.status).to_have_text(UNCHANGED_TEXT)
    expect(editor.page.locator("#apply-result")).to_contain_text("Applied.")
    assert editor.proxy.has_lost_response
    assert load_settings(config_path).occupancy["shop"].lines == ("front",)
    wait_until(lambda: "door" not in client.get_status().state["lifetime_lines"], TIMEOUT_S)
    status_text = run_command("status", "--config", config_path).stdout
    assert int(re.search(r"front: (\d+) in", status_text)[1]) >= entered_count
    assert "door:" not in status_text


def test_near_miss_moves_only_the_corner_and_can_be_undone(editor):
    editor.press("Add zone")
    editor.wait_until_saved()
    original_points = editor.read_draft()["zones"]["zone-1"]["points"]
    for control in editor.page.locator("button:visible, input:visible, summary, nav a").all():
        box = control.bounding_box()
        assert min(box["width"], box["height"]) >= FINGER_SIZE_PX - 0.01, control.evaluate(
            "node => node.outerHTML"
        )
    assert editor.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    editor.drag_handle("Corner 1", (-0.2, 0.1), miss_px=(14, 12))
    x, y = original_points[0]
    moved_points = approximate_points([(x - 0.2, y + 0.1), *original_points[1:]])
    assert editor.read_draft()["zones"]["zone-1"]["points"] == moved_points
    editor.press("Undo")
    assert editor.read_draft()["zones"]["zone-1"]["points"] == original_points
    editor.press("Redo")
    assert editor.read_draft()["zones"]["zone-1"]["points"] == moved_points


@pytest.mark.extended
def test_keyboard_moves_adds_and_removes_corners(editor):
    keyboard = editor.page.keyboard
    editor.get_button("Whole line").focus()
    for key in ("Tab", "Shift+ArrowRight", "Shift+ArrowUp", "Tab", "Tab", "Enter", "Shift+ArrowDown"):
        keyboard.press(key)
    expected_points = approximate_points([(0.02, 0.48), (0.51, 0.51), (1, 0.5)])
    assert editor.read_draft()["lines"]["door"]["points"] == expected_points
    keyboard.press("Delete")
    assert editor.read_draft()["lines"]["door"]["points"] == [[0.02, 0.48], [1, 0.5]]
    keyboard.press("Control+z")
    assert editor.read_draft()["lines"]["door"]["points"] == expected_points


@pytest.mark.extended
def test_page_shows_remaining_time_counts_and_copy_confirmation(editor):
    expect(editor.page.locator("#remaining")).to_have_text(re.compile(r"1[345] min left"))
    expect(editor.rows.first.locator("output")).to_have_text(re.compile("[1-9]"))
    assert editor.page.evaluate("document.getElementById('frame').naturalWidth") == 256
    editor.page.get_by_text("The draft as YAML").click()
    editor.press("Copy")
    expect(editor.get_button("Copied")).to_be_visible()
    assert editor.page.evaluate("navigator.clipboard.readText()").startswith("lines:")


@pytest.mark.extended
def test_lost_token_response_is_repeated_but_second_browser_is_excluded(unopened_editor, browser):
    editor = unopened_editor
    editor.proxy.lose_next_response("/session")
    editor.open()
    assert editor.proxy.has_lost_response
    with closing(browser.new_page()) as second_page:
        second_page.goto(f"http://127.0.0.1:{editor.preview.port}/#{editor.preview.token}")
        expect(second_page.locator("#connection")).to_contain_text("works once. Run transom preview again")


@pytest.mark.extended
def test_unsaved_edit_is_restored_in_next_preview(editor, config_path):
    with editor.proxy.go_offline():
        editor.rename(0, "front")
        assert editor.preview.stop() == {"lines": {"door": DOOR}}
    with run_preview(config_path) as editor.preview:
        editor.proxy.server_port = editor.preview.port
        editor.open()
        expect(editor.page.locator("#restored")).to_be_visible()
        assert list(editor.finish()["lines"]) == ["front"]


@pytest.mark.extended
def test_apply_is_rejected_if_settings_changed_after_review(editor, config_path):
    editor.rename(0, "front")
    editor.wait_until_saved()
    zones = {"till": {"points": ((0, 0), (0.3, 0), (0.3, 0.3))}}
    apply_settings(config_path, create_draft({"zones": zones}, config_path), TrialLimits(0, TIMEOUT_S))
    editor.press("Apply")
    expect(editor.page.locator("#apply-error")).to_contain_text("changed elsewhere")
    expect(editor.page.locator("#changes")).to_contain_text("zones.till: removed")
    assert list(load_settings(config_path).zones) == ["till"]
    assert editor.list_names() == ["front"]


@pytest.mark.extended
def test_automatic_setup_proposes_scale_and_line_across_reload(editor):
    editor.press("Watch for a minute")
    expect(editor.page.locator("#auto-progress-text")).to_contain_text("s left")
    editor.reload()
    editor.wait_until_watched(LOOP_DURATION_S)
    editor.press("Enough people have walked")
    expect(editor.page.locator("#mount-problems")).to_contain_text("No problem")
    editor.press("Use all")
    draft = editor.finish()
    assert draft["scene"]["shoulder_width"] == pytest.approx(create_looping_scene().shoulder_width, rel=0.25)
    (_, left_y), (_, right_y) = draft["lines"]["door"]["points"]
    assert 0.3 < left_y == right_y < 0.7
    assert draft["lines"]["door"]["inside"][1] < left_y
