"""Compares the marks of a recording with its replay, for the review and the certificate."""

from dataclasses import replace
from pathlib import Path

import msgspec

from transom.appliance.pipeline.counting_stage import create_lines
from transom.appliance.recording.store import RecordingMetadata
from transom.appliance.service.camera_factory import get_orientation
from transom.appliance.settings.schema import Settings
from transom.tools.evaluation.acceptance import AcceptanceResult
from transom.tools.evaluation.certificate import Certificate, describe_subject
from transom.tools.evaluation.diagnosis import Diagnosis, MiscountDiagnoser
from transom.tools.evaluation.error_images import draw_error_images, list_image_requests
from transom.tools.evaluation.explain import PathVertex
from transom.tools.evaluation.miscounts import MiscountKind
from transom.tools.evaluation.video_time import format_video_time
from transom.tools.validation.background_replay import BackgroundReplay
from transom.tools.validation.clip import Clip
from transom.tools.validation.marks import Mark, StoredMarking, convert_to_ground_truth
from transom.tools.validation.recording_list import format_local_time


class Disagreement(msgspec.Struct, frozen=True, rename="camel"):
    """A `Diagnosis` for the page. `count` is Transom's crossing, as the mark that would match it."""

    kind: MiscountKind
    t: float
    line: str
    mark: Mark | None
    count: Mark | None
    reason: str
    path: list[PathVertex]
    ring_radius: float


class Evaluation:
    """The result for the marks in `stored`. `replay` must have finished, with `settings`."""

    def __init__(
        self, settings: Settings, clip: Clip, stored: StoredMarking, replay: BackgroundReplay, target: float
    ) -> None:
        self._settings = settings
        self._clip = clip
        self._stored = stored
        self._crossings = replay.crossings
        self._orientation = get_orientation(settings.camera)
        height, width = clip.read_capture(0, self._orientation).image.shape[:2]
        view = settings.scene.create_view((width, height))
        line_names = list(settings.lines)
        ground_truth = convert_to_ground_truth(stored.marking.marks, line_names)
        self._lines = create_lines(settings.lines, view)
        self.result = AcceptanceResult(ground_truth, replay.crossings, target, line_names)
        diagnoser = MiscountDiagnoser(replay.explainer, self._lines, view, clip.times[-1])
        self._diagnoses = diagnoser.diagnose_miscounts(self.result.errors)

    def list_disagreements(self) -> list[Disagreement]:
        return [_convert_diagnosis(diagnosis) for diagnosis in self._diagnoses]

    def create_certificate(
        self, config_path: Path, recording: RecordingMetadata, *, include_images: bool
    ) -> Certificate:
        start = format_local_time(recording.start_ts, self._settings)
        description = f"{start}, {format_video_time(self._clip.times[-1])} long (ID {recording.id})"
        subject = describe_subject(config_path, self._settings, description)
        notes = self._list_marking_notes()
        if recording.settings_digest != subject.settings_digest:
            notes.append(
                f"The recording was made under other settings, with the digest {recording.settings_digest}."
            )
        images = self._draw_images() if include_images else []
        return Certificate(replace(subject, notes=notes), self.result, self._diagnoses, images)

    def _list_marking_notes(self) -> list[str]:
        note = "The marks were made without seeing Transom's counts."
        change_count = self._stored.count_changes_after_review()
        if change_count:
            note = f"Marks added or removed after Transom's counts were shown: {change_count}."
            note += f" Before these changes, {self._describe_blind_result()}."
        active_seconds = {
            second
            for start_t, end_t in self._clip.list_active_ranges()
            for second in range(int(start_t), int(end_t))
        }
        unwatched_count = len(active_seconds.difference(self._stored.marking.watched_seconds))
        if unwatched_count:
            return [note, f"{unwatched_count} s with movement were not played during the marking."]
        return [note]

    def _describe_blind_result(self) -> str:
        """Corrections can copy Transom's counts, so only the earlier marks are independent evidence."""
        line_names = list(self._settings.lines)
        marks = [mark for mark in self._stored.blind_marks or () if mark.line in line_names]
        if not marks:
            return "there was no mark"
        ground_truth = convert_to_ground_truth(marks, line_names)
        result = AcceptanceResult(ground_truth, self._crossings, self.result.target_accuracy, line_names)
        return f"accuracy was {result.overall.accuracy:.1%} ({result.status})"

    def _draw_images(self) -> list[list[bytes]]:
        indices = {self._clip.find_index(request.t) for request in list_image_requests(self._diagnoses)}
        captures = (self._clip.read_capture(index, self._orientation) for index in sorted(indices))
        return draw_error_images(self._diagnoses, captures, self._lines)


def _convert_diagnosis(diagnosis: Diagnosis) -> Disagreement:
    miscount = diagnosis.miscount
    entry = miscount.entry
    crossing = miscount.crossing
    return Disagreement(
        kind=miscount.kind,
        t=miscount.t,
        line=miscount.line,
        mark=Mark(entry.t, entry.line, entry.dir) if entry else None,
        count=Mark(max(crossing.t, 0), crossing.line, crossing.dir) if crossing else None,
        reason=diagnosis.reason,
        path=diagnosis.path,
        ring_radius=diagnosis.ring_radius,
    )
