"""The state behind the commissioning page: the draft, and the jobs that propose and apply it."""

from pathlib import Path
from threading import RLock
from typing import Any

import msgspec

from transom.appliance.control.trial import TrialLimits
from transom.appliance.settings.load import load_settings
from transom.common.errors import TransomError
from transom.tools.commissioning.apply import apply_settings
from transom.tools.commissioning.drafts import create_draft, format_draft
from transom.tools.commissioning.preview.auto_setup_job import run_auto_setup
from transom.tools.commissioning.preview.job import Job, JobStatus
from transom.tools.commissioning.preview.layout import Layout, Text, create_layout
from transom.tools.commissioning.preview.live_view import LiveView
from transom.tools.commissioning.preview.review import Review, review_layout


class DraftUpdate(msgspec.Struct, frozen=True):
    layout: Layout
    revision: int
    """An update whose revision is not above the stored one was delayed, and is ignored."""


class ApplyRequest(msgspec.Struct, frozen=True, rename="camel"):
    """Names the draft and the configuration file whose difference the user has seen."""

    request_id: Text
    revision: int
    base_digest: Text


class Editor:
    """Thread-safe. It keeps the page's layout even if that has errors."""

    def __init__(self, config_path: Path, trial_limits: TrialLimits) -> None:
        settings = load_settings(config_path)
        self.live_view = LiveView(settings)
        self.apply_job = Job()
        self.auto_setup_job = Job()
        self._config_path = config_path
        self._trial_limits = trial_limits
        self._lock = RLock()
        self._revision = 0
        self._layout = create_layout(settings)
        self._review = review_layout(self._layout, config_path)

    def format_draft(self) -> str:
        """Return the valid part of the layout as a draft for `transom apply`."""
        return format_draft(self._review.sections)

    def get_state(self) -> dict[str, Any]:
        """Return the layout, and its review against the configuration file as it is now."""
        with self._lock:
            configured = load_settings(self._config_path)
            if self.apply_job.status.state != "running":
                is_unedited = not self._review.changes and not self._review.errors
                if is_unedited and configured != self._review.settings:
                    self._store_layout(create_layout(configured), self._revision + 1)
                self._store_layout(self._layout, self._revision)
            return self._describe_draft() | {
                "layout": self._layout,
                "configuredLayout": create_layout(configured),
                "hasFloorMapping": configured.scene.lens is not None or configured.scene.floor is not None,
                "isApplying": self.apply_job.status.state == "running",
            }

    def update_draft(self, update: DraftUpdate) -> dict[str, Any]:
        """Store the layout and return its review. `isStored` is false for a delayed update."""
        with self._lock:
            is_stored = update.revision > self._revision and self.apply_job.status.state != "running"
            if is_stored:
                self._store_layout(update.layout, update.revision)
            return self._describe_draft() | {"isStored": is_stored}

    def start_apply(self, request: ApplyRequest) -> JobStatus:
        return self.apply_job.start(request.request_id, lambda: self._apply_draft(request))

    def start_auto_setup(self, request_id: str) -> JobStatus:
        job = self.auto_setup_job
        return job.start(request_id, lambda: run_auto_setup(job, self._config_path, self._review.settings))

    def _store_layout(self, layout: Layout, revision: int) -> Review:
        self._review = review_layout(layout, self._config_path)
        self._layout = layout
        self._revision = revision
        self.live_view.set_settings(self._review.settings)
        return self._review

    def _describe_draft(self) -> dict[str, Any]:
        review = self._review
        return {
            "revision": self._revision,
            "baseDigest": review.base_digest,
            "errors": review.errors,
            "changes": review.changes,
            "notes": review.notes,
            "countedNames": {shape.id: shape.name for shape in review.valid_layout.shapes},
            "yaml": self.format_draft(),
        }

    def _apply_draft(self, request: ApplyRequest) -> str:
        with self._lock:
            review = self._store_layout(self._layout, self._revision)
            if (request.revision, request.base_digest) != (self._revision, review.base_digest):
                raise TransomError(
                    "The settings were changed elsewhere. Check the difference, and apply again."
                )
            if review.errors:
                raise TransomError(review.errors[0].message)
        draft = create_draft(review.sections, self._config_path)
        summary = apply_settings(self._config_path, draft, self._trial_limits)
        with self._lock:
            self._store_layout(create_layout(load_settings(self._config_path)), self._revision + 1)
        return summary
