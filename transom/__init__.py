"""Transom: a people counter for a ceiling camera. docs/library.md describes the names below.

They are imported on first use, because every command imports this package and most need no array library.
"""

from typing import TYPE_CHECKING

__all__ = [
    "BackgroundSubtractor",
    "MultiObjectTracker",
    "PeopleCounter",
    "Tracks",
    "VisualTracker",
    "VisualTrackerResult",
    "create_background_subtractor",
    "create_visual_tracker",
    "list_background_subtractors",
    "list_visual_trackers",
]

if TYPE_CHECKING:
    from transom.library.background_subtractor import (
        BackgroundSubtractor,
        create_background_subtractor,
        list_background_subtractors,
    )
    from transom.library.multi_object_tracker import MultiObjectTracker, Tracks
    from transom.library.people_counter import PeopleCounter
    from transom.library.visual_tracker import (
        VisualTracker,
        VisualTrackerResult,
        create_visual_tracker,
        list_visual_trackers,
    )
else:
    _MODULE_NAMES = {
        "BackgroundSubtractor": "background_subtractor",
        "MultiObjectTracker": "multi_object_tracker",
        "PeopleCounter": "people_counter",
        "Tracks": "multi_object_tracker",
        "VisualTracker": "visual_tracker",
        "VisualTrackerResult": "visual_tracker",
        "create_background_subtractor": "background_subtractor",
        "create_visual_tracker": "visual_tracker",
        "list_background_subtractors": "background_subtractor",
        "list_visual_trackers": "visual_tracker",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULE_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"transom.library.{_MODULE_NAMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *__all__])
