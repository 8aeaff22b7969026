"""The agent's stored state. It is written before each step, so that a restart can undo or finish the step."""

from pathlib import Path

import msgspec

from transom.common.config.tree import Tree
from transom.common.errors import TransomError
from transom.common.files import replace_file
from transom.common.fleet.messages import DesiredState, Outcome

JOURNAL_DIRECTORY_MODE = 0o700


class Switch(msgspec.Struct, frozen=True):
    """The configuration text and the release directory, before and after a change."""

    old_text: bytes
    new_text: bytes
    old_release: str
    new_release: str
    needs_restart: bool
    has_passed_trial: bool = False


class AgentState(msgspec.Struct, frozen=True):
    """Later releases must read it, and earlier ones after a rollback, so a new field needs a default."""

    serial: int = 0
    outcome: Outcome = "applied"
    detail: str = ""
    installed_digest: str | None = None
    """The digest of the settings that the agent last wrote."""
    pending: DesiredState | None = None
    attempt_count: int = 0
    switch: Switch | None = None
    """Set while files may be partly changed."""
    earlier_settings: tuple[Tree, ...] = ()
    """The managed settings from before the latest changes, oldest first. A rollback may return to these."""


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.state = AgentState()
        if path.exists():
            try:
                self.state = msgspec.json.decode(path.read_bytes(), type=AgentState)
            except (msgspec.MsgspecError, UnicodeError) as error:
                # To start afresh would accept replayed states.
                raise TransomError(f"{path} is damaged ({error}); delete it to reset the agent") from None

    def save_changes(self, **changes: object) -> None:
        state = msgspec.structs.replace(self.state, **changes)
        self._path.parent.mkdir(JOURNAL_DIRECTORY_MODE, parents=True, exist_ok=True)
        replace_file(self._path, msgspec.json.encode(state))
        self.state = state
