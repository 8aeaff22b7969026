"""A replay worker for a subprocess. It imports no more than `transom replay`, so memory is comparable."""

from pathlib import Path
from typing import Any

import cv2
from msgspec.structs import replace

from transom.appliance.settings.load import load_settings, settings_from_dict
from transom.tools.replay.replay_input import ReplayInput


def measure_replay(video_path: Path, sections: dict[str, Any], config_path: Path | None) -> dict[str, Any]:
    """Replay the video with `sections` as its configuration, and return the statistics of `--stats`.

    Args:
        config_path: A configuration whose `detector`, `tracker` and `budget` override those in `sections`.
    """
    cv2.setNumThreads(1)
    settings = settings_from_dict(sections)
    if config_path:
        overrides = load_settings(config_path)
        settings = replace(
            settings, detector=overrides.detector, tracker=overrides.tracker, budget=overrides.budget
        )
    player = ReplayInput(video_path).create_player(settings, lambda event: None)
    player.play()
    return player.get_stats()
