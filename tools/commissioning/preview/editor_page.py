"""The routes of the commissioning page. Each is idempotent, so the page can repeat it after a timeout."""

from pathlib import Path

import msgspec

from transom.tools.commissioning.preview.editor import ApplyRequest, DraftUpdate, Editor
from transom.tools.commissioning.preview.layout import Text
from transom.tools.commissioning.preview.pages import Page, Route


class _StartRequest(msgspec.Struct, frozen=True, rename="camel"):
    request_id: Text


def create_editor_page(editor: Editor) -> Page:
    decode = msgspec.json.decode
    routes: dict[str, Route] = {
        "state": lambda _: editor.get_state(),
        "frame": lambda _: editor.live_view.wait_for_frame(),
        "draft": lambda body: editor.update_draft(decode(body, type=DraftUpdate)),
        "apply/start": lambda body: editor.start_apply(decode(body, type=ApplyRequest)),
        "apply/status": lambda _: editor.apply_job.status,
        "auto-setup/start": lambda body: editor.start_auto_setup(decode(body, type=_StartRequest).request_id),
        "auto-setup/status": lambda _: editor.auto_setup_job.status,
        "auto-setup/stop": lambda _: editor.auto_setup_job.stop_requested.set(),
    }
    return Page("Set up", "/", Path(__file__).with_name("static"), routes)
