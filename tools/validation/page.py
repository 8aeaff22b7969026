"""The routes of the validation page. Only `review` and `certificate` return Transom's counts."""

from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta

from transom.algorithms.counting.line_crossing import create_line
from transom.algorithms.types import Frame
from transom.appliance.control.client import ServiceClient
from transom.appliance.control.settings_file import compute_digest
from transom.appliance.recording.scheduler import RecordingReference
from transom.appliance.recording.store import RecordingStore
from transom.appliance.service.camera_factory import get_orientation
from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.schema import Settings
from transom.common.config.yaml_loader import read_document
from transom.common.errors import TransomError
from transom.tools.commissioning.jpeg import encode_jpeg
from transom.tools.commissioning.preview.pages import Content, Page, Route
from transom.tools.evaluation.certificate import read_stylesheet
from transom.tools.validation import recording_list
from transom.tools.validation.background_replay import BackgroundReplay
from transom.tools.validation.clip import Clip
from transom.tools.validation.evaluation import Evaluation
from transom.tools.validation.marks import Marking, MarkStore, format_tally
from transom.tools.validation.playback_audit import PlaybackAudit

MAX_FRAMES_PER_REQUEST = 30
MAX_WIDTH_PX = 640
PLAYBACK_JPEG_QUALITY = 65
REPLAY_WAIT_S = 1.0
DEFAULT_TARGET_ACCURACY = 0.95

RequestT = TypeVar("RequestT")


class ScheduleRequest(RecordingReference, frozen=True, rename="camel"):
    duration_s: float
    start: str | None = None


class FramesRequest(RecordingReference, frozen=True):
    indices: Annotated[list[int], Meta(max_length=MAX_FRAMES_PER_REQUEST)]


class SaveRequest(RecordingReference, frozen=True):
    marking: Marking


class EvaluationRequest(RecordingReference, frozen=True, rename="camel"):
    target: Annotated[float, Meta(gt=0, lt=1)] = DEFAULT_TARGET_ACCURACY
    include_images: bool = False


class _LoadedSettings(NamedTuple):
    digest: str
    settings: Settings


class ValidationRoutes:
    """The methods run on the requests' threads. They share one open recording and its replay."""

    def __init__(self, config_path: Path) -> None:
        self._config_path = config_path
        self._client = ServiceClient(config_path)
        self._store = RecordingStore(self._client.state_dir)
        self._marks = MarkStore()
        self._audit = PlaybackAudit(self._client)
        self._clip: Clip | None = None
        self._replays: dict[tuple[Path, str], BackgroundReplay] = {}
        self._lock = Lock()

    def list_recordings(self, _: bytes) -> recording_list.RecordingList:
        return recording_list.list_recordings(self._load_settings().settings)

    def schedule_recording(self, request: ScheduleRequest) -> None:
        recording_list.schedule_recording(self._config_path, request.id, request.duration_s, request.start)

    def stop_recording(self, request: RecordingReference) -> None:
        self._client.send_request("stop_recording", id=request.id)

    def delete_recording(self, request: RecordingReference) -> None:
        self._client.send_request("delete_recording", id=request.id)

    def open_recording(self, request: RecordingReference) -> dict[str, Any]:
        """Return what the player needs, and start the replay so that it is ready for the review."""
        digest, settings = self._load_settings()
        if not settings.lines:
            raise TransomError("there is no line to validate; draw one first")
        clip = self._get_clip(request.id)
        self._get_replay(clip, digest)
        height, width = clip.read_capture(0, get_orientation(settings.camera)).image.shape[:2]
        return {
            "times": clip.times,
            "activeRanges": clip.list_active_ranges(),
            "aspect": height / width,
            "lines": [
                {
                    "name": name,
                    "points": line.points,
                    "insideSign": create_line(name, line.points, line.inside).inside_sign,
                }
                for name, line in settings.lines.items()
            ],
            "marking": self._marks.read_marking(clip.directory).rename_lines(settings.lines).marking,
        }

    def read_frames(self, request: FramesRequest) -> list[bytes]:
        orientation = get_orientation(self._load_settings().settings.camera)
        clip = self._get_clip(request.id)
        jpegs = []
        for index in request.indices:
            image = clip.read_capture(index, orientation).image
            height, width = image.shape[:2]
            scale = min(MAX_WIDTH_PX / width, 1)
            resized = Frame(0, image).get_resized((round(width * scale), round(height * scale)))
            jpegs.append(encode_jpeg(resized, PLAYBACK_JPEG_QUALITY))
        self._audit.add_images(len(jpegs))
        return jpegs

    def save_marking(self, request: SaveRequest) -> Marking:
        return self._marks.save_marking(self._get_clip(request.id).directory, request.marking)

    def get_tally(self, request: RecordingReference) -> Content:
        stored = self._marks.read_marking(self._get_clip(request.id).directory)
        marking = stored.rename_lines(self._load_settings().settings.lines).marking
        return Content("text/csv; charset=utf-8", format_tally(marking.marks).encode())

    def get_review(self, request: EvaluationRequest) -> dict[str, Any]:
        evaluation = self._evaluate(request)
        if isinstance(evaluation, float):
            return {"progress": evaluation}
        return {
            "disagreements": evaluation.list_disagreements(),
            "unjudged": list(evaluation.result.unjudged),
        }

    def get_certificate(self, request: EvaluationRequest) -> dict[str, Any]:
        evaluation = self._evaluate(request)
        if isinstance(evaluation, float):
            return {"progress": evaluation}
        recording = self._store.read_metadata(request.id)
        certificate = evaluation.create_certificate(
            self._config_path, recording, include_images=request.include_images
        )
        if request.include_images:
            self._audit.add_images(sum(map(len, certificate.error_images)))
        subject = certificate.subject
        return {
            "body": certificate.render_body(),
            "stylesheet": read_stylesheet(),
            "page": certificate.render_page(),
            "fileName": f"certificate-{subject.site}-{subject.device}-{subject.issued.date()}.html",
        }

    def _evaluate(self, request: EvaluationRequest) -> Evaluation | float:
        """Return the evaluation, or the replay's progress from 0 to 1 while it runs."""
        digest, settings = self._load_settings()
        clip = self._get_clip(request.id)
        replay = self._get_replay(clip, digest)
        if not replay.finished.wait(REPLAY_WAIT_S):
            return min(replay.progress_t / max(clip.times[-1], 1), 1.0)
        if replay.error:
            self._replays = {}
            raise TransomError(f"the recording could not be counted: {replay.error}")
        stored = self._marks.start_review(clip.directory).rename_lines(settings.lines)
        return Evaluation(settings, clip, stored, replay, request.target)

    def _load_settings(self) -> _LoadedSettings:
        """Read the file anew, because the other page changes it. Raises under the ban on images."""
        document = read_document(self._config_path)
        settings = decode_settings(document, self._config_path)
        settings.privacy.require_images_allowed()
        return _LoadedSettings(compute_digest(document), settings)

    def _get_clip(self, recording_id: str) -> Clip:
        if self._store.read_metadata(recording_id).state != "finished":
            raise TransomError(f"recording {recording_id} has not finished")
        directory = self._store.get_directory(recording_id)
        with self._lock:
            if self._clip is None or self._clip.directory != directory:
                self._clip = Clip(directory)
            return self._clip

    def _get_replay(self, clip: Clip, settings_digest: str) -> BackgroundReplay:
        """Return the replay of `clip` with these settings. Starting it stops any other."""
        key = (clip.directory, settings_digest)
        with self._lock:
            if key not in self._replays:
                for replay in self._replays.values():
                    replay.stop()
                self._replays = {key: BackgroundReplay(clip.video_path, self._config_path)}
            return self._replays[key]


def create_validation_page(config_path: Path) -> Page:
    routes = ValidationRoutes(config_path)
    routes_by_path: dict[str, Route] = {
        "list": routes.list_recordings,
        "schedule": _create_route(routes.schedule_recording, ScheduleRequest),
        "stop": _create_route(routes.stop_recording, RecordingReference),
        "delete": _create_route(routes.delete_recording, RecordingReference),
        "open": _create_route(routes.open_recording, RecordingReference),
        "frames": _create_route(routes.read_frames, FramesRequest),
        "save": _create_route(routes.save_marking, SaveRequest),
        "tally": _create_route(routes.get_tally, RecordingReference),
        "review": _create_route(routes.get_review, EvaluationRequest),
        "certificate": _create_route(routes.get_certificate, EvaluationRequest),
    }
    return Page("Validate", "/validation/", Path(__file__).with_name("static"), routes_by_path)


def _create_route(handler: Callable[[RequestT], object], request_type: type[RequestT]) -> Route:
    return lambda body: handler(msgspec.json.decode(body, type=request_type))
