"""The pages of the preview, in the order of their links."""

from pathlib import Path

from transom.tools.commissioning.preview.editor import Editor
from transom.tools.commissioning.preview.editor_page import create_editor_page
from transom.tools.commissioning.preview.pages import Page
from transom.tools.validation.page import create_validation_page


def create_pages(config_path: Path, editor: Editor) -> list[Page]:
    return [create_editor_page(editor), create_validation_page(config_path)]
