"""Drives the commissioning page in a browser, with a mouse or with touch, through a faulty network."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import yaml
from playwright.sync_api import expect

from tests.tools.commissioning.doorway import TIMEOUT_S
from transom.appliance.control.trial import TrialLimits
from transom.tools.commissioning.calibrate import DEFAULT_DURATION_S
from transom.tools.commissioning.preview.session import Preview, PreviewLimits

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
LIMITS = PreviewLimits(duration_minutes=15, idle_minutes=5, trial=TrialLimits(0.5, TIMEOUT_S))
FINGER_REST_S = 0.15
SAVED_TEXT = "Saved as a draft, not applied"
UNCHANGED_TEXT = "The device uses these settings"


class RunningPreview:
    def __init__(self, preview, draft_future):
        self.port = preview.server.server_address[1]
        self.token = preview.server.guard.token
        self._server = preview.server
        self._draft_future = draft_future

    @property
    def has_ended(self):
        return self._draft_future.done()

    def wait_for_draft(self):
        """Return what the command prints when the preview ends."""
        return yaml.safe_load(self._draft_future.result(TIMEOUT_S))

    def stop(self):
        self._server.finished.set()
        return self.wait_for_draft()


@contextmanager
def run_preview(config_path):
    preview = Preview(config_path, 0, LIMITS)
    with ThreadPoolExecutor(1) as executor:
        running = RunningPreview(preview, executor.submit(preview.run))
        try:
            yield running
        finally:
            running.stop()


class EditorPage:
    """A finger is used if `has_touch` is true, and a mouse otherwise."""

    def __init__(self, page, has_touch, preview, proxy):
        self.page = page
        self.has_touch = has_touch
        self.preview = preview
        self.proxy = proxy
        self.status = page.locator("#save-status")
        self.live_status = page.locator("#live-status")
        self.banner = page.locator("#connection")
        self.rows = page.locator("#shape-list li")
        self._devtools = page.context.new_cdp_session(page)

    def open(self):
        self.page.goto(f"http://127.0.0.1:{self.proxy.port}/#{self.preview.token}")
        self.wait_until_live()

    def reload(self):
        self.page.reload()
        self.wait_until_live()

    def wait_until_live(self):
        expect(self.live_status).to_have_text("Live")

    def wait_until_saved(self):
        expect(self.status).to_have_text(SAVED_TEXT)

    def wait_until_watched(self, duration_s):
        """Wait until automatic set-up has observed the camera for `duration_s`."""
        is_reached = "fraction => document.getElementById('auto-progress').value > fraction"
        self.page.wait_for_function(is_reached, arg=duration_s / DEFAULT_DURATION_S, timeout=1000 * TIMEOUT_S)

    def get_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        button = self.get_button(name)
        (button.tap if self.has_touch else button.click)()

    def rename(self, row_index, name):
        self.rows.nth(row_index).locator("input").fill(name)

    def list_names(self):
        return [field.input_value() for field in self.rows.locator("input").all()]

    def read_draft(self):
        """Return the draft that the page shows, once the device has confirmed it."""
        expect(self.status).not_to_contain_text("Saving")
        return yaml.safe_load(self.page.locator("#draft").text_content())

    def get_image_size_px(self):
        box = self.page.locator("#viewport").bounding_box()
        return box["width"], box["height"]

    def drag_handle(self, name, offset, miss_px=(0, 0)):
        """Press `miss_px` beside a handle, and drag by `offset`, which is in fractions of the image."""
        box = self.get_button(name).bounding_box()
        x = box["x"] + box["width"] / 2 + miss_px[0]
        y = box["y"] + box["height"] / 2 + miss_px[1]
        width_px, height_px = self.get_image_size_px()
        self._drag((x, y), (x + offset[0] * width_px, y + offset[1] * height_px))

    def finish(self):
        """Press Finish, and return the draft in the terminal."""
        self.press("Finish")
        expect(self.banner).to_contain_text("Finished")
        return self.preview.wait_for_draft()

    def _drag(self, start, end):
        if not self.has_touch:
            self.page.mouse.move(*start)
            self.page.mouse.down()
            self.page.mouse.move(*end, steps=2)
            self.page.mouse.up()
            return
        for event_type, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
            touch_points = [{"x": x, "y": y} for x, y in points]
            # A finger rests before it lifts. Otherwise the drag is a fling, and the next tap only stops that.
            time.sleep(0 if points else FINGER_REST_S)
            self._devtools.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touch_points})
