"""The evaluations of `transom replay`: `--truth`, `--report`, `--against` and `--explain`."""

import argparse
from contextlib import closing
from typing import TextIO

from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.errors import SettingsError, TransomError
from transom.common.protocol.events import Crossing, Event
from transom.common.spreadsheet import TableError
from transom.tools.evaluation.acceptance import AcceptanceResult
from transom.tools.evaluation.certificate import Certificate, Subject, describe_subject
from transom.tools.evaluation.config_diff import format_config_diff
from transom.tools.evaluation.diagnosis import MiscountDiagnoser
from transom.tools.evaluation.error_images import draw_error_images
from transom.tools.evaluation.explain import TrackExplainer
from transom.tools.evaluation.ground_truth import (
    GroundTruthRow,
    check_times_within_recording,
    expand_rows,
    read_ground_truth_rows,
)
from transom.tools.evaluation.totals import TotalsResult, are_period_totals
from transom.tools.evaluation.video_time import format_video_time
from transom.tools.outputs import FileOutput
from transom.tools.replay.player import Player
from transom.tools.replay.replay_input import ReplayInput

READING_NOTES = {
    "totals": "Each row is read as the total of a period. If it is one group, add --truth-kind tally.",
    "tally": "Each row is read as one group. If it is the total of a period, add --truth-kind totals.",
}


class ReplayEvaluator:
    """An `Evaluator`. The constructor reads all files, so that errors in them appear before the replay."""

    def __init__(self, arguments: argparse.Namespace, settings: Settings, replay_input: ReplayInput) -> None:
        if arguments.report and not arguments.truth:
            raise SettingsError("--report shows the errors against ground truth; add --truth FILE")
        if arguments.report and not arguments.report.parent.is_dir():
            raise TransomError(f"{arguments.report.parent}: no such directory")
        self._arguments = arguments
        self._settings = settings
        self._replay_input = replay_input
        self._ground_truth = (
            read_ground_truth_rows(arguments.truth, list(settings.lines)) if arguments.truth else None
        )
        self._other_settings = load_settings(arguments.against) if arguments.against else None
        self._explainer = TrackExplainer()
        self._crossings: list[Crossing] = []

    def add_event(self, event: Event) -> None:
        if isinstance(event, Crossing):
            self._crossings.append(event)
        self._explainer.add_event(event)

    def report_results(self, player: Player, output: TextIO) -> bool:
        """Print the results to `output`, and return whether acceptance failed."""
        if self._arguments.explain:
            for explanation in self._explainer.explain_tracks(player.pipeline.lines, player.pipeline.view):
                print(explanation, file=output)
        if self._other_settings:
            other_crossings = self._count_crossings(self._other_settings)
            print(format_config_diff(self._crossings, other_crossings, self._arguments.against), file=output)
        # A damaged recording is not evaluated, because every crossing in the lost time would be a miss.
        if self._ground_truth is None or player.read_error:
            return False
        check_times_within_recording(self._ground_truth, self._arguments.truth, player.video_time_s)
        kind = self._arguments.truth_kind
        if kind is None:
            kind = "totals" if are_period_totals(self._ground_truth, player.video_time_s) else "tally"
            if any(row.count != 1 for row in self._ground_truth):
                print(READING_NOTES[kind], file=output)
        evaluate = self._evaluate_totals if kind == "totals" else self._evaluate_tally
        certificate = evaluate(self._ground_truth, player, output)
        if self._arguments.report:
            with closing(FileOutput(self._arguments.report)) as report_file:
                report_file.write(certificate.render_page().encode(errors="replace"))
        return certificate.result.status == "failed"

    def _evaluate_totals(self, rows: list[GroundTruthRow], player: Player, output: TextIO) -> Certificate:
        try:
            result = TotalsResult(rows, self._crossings, self._arguments.accuracy, self._settings.lines)
        except TableError as error:
            raise error.add_file_name(str(self._arguments.truth)) from None
        print(result.format_text(), file=output)
        return Certificate(self._describe_subject(player), result)

    def _evaluate_tally(self, rows: list[GroundTruthRow], player: Player, output: TextIO) -> Certificate:
        settings = self._settings
        lines = player.pipeline.lines
        result = AcceptanceResult(
            expand_rows(rows), self._crossings, self._arguments.accuracy, list(settings.lines)
        )
        diagnoser = MiscountDiagnoser(self._explainer, lines, player.pipeline.view, player.video_time_s)
        diagnoses = diagnoser.diagnose_miscounts(result.errors)
        print(result.format_text([diagnosis.reason for diagnosis in diagnoses]), file=output)
        images = []
        if self._arguments.report and not settings.privacy.forbid_images:
            captures = self._replay_input.create_player(settings, lambda _: None).process_frames()
            images = draw_error_images(diagnoses, captures, lines)
        return Certificate(self._describe_subject(player), result, diagnoses, images)

    def _describe_subject(self, player: Player) -> Subject:
        recording = f"{self._replay_input.path.name}, {format_video_time(player.video_time_s)} long"
        return describe_subject(self._arguments.config, self._settings, recording)

    def _count_crossings(self, settings: Settings) -> list[Crossing]:
        events: list[Event] = []
        self._replay_input.create_player(settings, events.append).play()
        return [event for event in events if isinstance(event, Crossing)]
