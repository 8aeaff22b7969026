"""The control actions for validation recordings. The scheduler is imported only when it is needed."""

from collections.abc import Callable
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

from transom.appliance.control.server import Action
from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError

if TYPE_CHECKING:
    from transom.appliance.recording.scheduler import RecordingScheduler

ACTION_NAMES = ("schedule_recording", "stop_recording", "delete_recording")
"""Methods of `RecordingScheduler`."""


class RecordingActions:
    """Starts a `RecordingScheduler` at the first request, or at once if recordings exist."""

    def __init__(self, settings_file: SettingsFile, get_settings: Callable[[], Settings]) -> None:
        self.actions: dict[str, Action] = {name: partial(self._run_action, name) for name in ACTION_NAMES}
        self._settings_file = settings_file
        self._get_settings = get_settings
        self._scheduler: RecordingScheduler | None = None
        self._lock = Lock()
        if any(get_settings().state_dir.glob("recordings/*")):
            self._get_scheduler()

    def close(self) -> None:
        if self._scheduler:
            self._scheduler.close()

    def _run_action(self, name: str, arguments: dict[str, Any]) -> None:
        try:
            getattr(self._get_scheduler(), name)(arguments)
        except OSError as error:
            raise TransomError(f"{error.filename}: {error.strerror}") from None

    def _get_scheduler(self) -> "RecordingScheduler":
        from transom.appliance.recording.scheduler import RecordingScheduler

        with self._lock:
            if self._scheduler is None:
                self._scheduler = RecordingScheduler(self._settings_file, self._get_settings)
                self._scheduler.start()
            return self._scheduler
