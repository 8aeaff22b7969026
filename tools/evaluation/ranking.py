"""`transom compare`: runs every method on one recording, and ranks the results."""

import multiprocessing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from tqdm import tqdm

from transom.algorithms.registry import choose_method, list_methods
from transom.appliance.settings.load import load_settings
from transom.appliance.settings.memory_budget import estimate_memory_mb
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.protocol.events import Crossing, Event
from transom.tools.evaluation.acceptance import TOLERANCE_S, AcceptanceResult, Score
from transom.tools.evaluation.ground_truth import (
    GroundTruthCrossing,
    check_times_within_recording,
    expand_rows,
    read_ground_truth_rows,
)
from transom.tools.evaluation.matching import match_crossings
from transom.tools.evaluation.totals import are_period_totals
from transom.tools.replay.replay_input import ReplayInput, read_configured_size

BASELINE_NAME = "as configured"


class MethodOverride(NamedTuple):
    role: str
    method_name: str


class RunResult(NamedTuple):
    crossings: list[Crossing]
    video_duration_s: float
    mean_frame_ms: float
    peak_rss_mb: float
    is_over_memory_budget: bool


def rank_methods(
    recording_path: Path, config_path: Path, ground_truth_path: Path | None, roles: Sequence[str]
) -> str:
    """Return a table of the methods of `roles`, sorted by error count and then by time.

    Without `ground_truth_path`, the crossings of the configured methods are the reference.
    """
    settings = load_settings(config_path)
    rows = read_ground_truth_rows(ground_truth_path, list(settings.lines)) if ground_truth_path else []
    ground_truth = expand_rows(rows) if ground_truth_path else None
    # Each run has its own process, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        baseline = pool.apply(_run_replay, (recording_path, config_path, None))
        if ground_truth_path and ground_truth:
            check_times_within_recording(ground_truth, ground_truth_path, baseline.video_duration_s)
        if are_period_totals(rows, baseline.video_duration_s):
            raise TransomError(
                f"{ground_truth_path}: these look like totals per period, which cannot rank methods; "
                "enter one row for each person, without a `count` column"
            )
        results = {BASELINE_NAME: baseline}
        for override in tqdm(_list_overrides(settings, roles), "comparing", disable=None, leave=False):
            name = f"{override.role}: {override.method_name}"
            results[name] = pool.apply(_run_replay, (recording_path, config_path, override))
    scores = {name: _score_run(name, result, baseline, ground_truth) for name, result in results.items()}
    return _format_table(results, scores, has_ground_truth=ground_truth is not None)


def _list_overrides(settings: Settings, roles: Sequence[str]) -> list[MethodOverride]:
    overrides = []
    for role in roles:
        choice = settings.detector if role == "detector" else getattr(settings.tracker, role)
        overrides += [
            MethodOverride(role, method.name)
            for method in list_methods(role)
            if method.name != choice.method.name
        ]
    return overrides


def _apply_override(settings: Settings, override: MethodOverride) -> Settings:
    choice = choose_method(override.role, override.method_name)
    if override.role == "detector":
        return replace(settings, detector=choice)
    return replace(settings, tracker=replace(settings.tracker, **{override.role: choice}))


def _run_replay(recording_path: Path, config_path: Path, override: MethodOverride | None) -> RunResult:
    settings = load_settings(config_path)
    if override:
        settings = _apply_override(settings, override)
    events: list[Event] = []
    replay_input = ReplayInput(recording_path, configured_size=read_configured_size(config_path, settings))
    player = replay_input.create_player(settings, events.append)
    player.play()
    if player.read_error:
        raise player.read_error
    stats = player.get_stats()
    estimated_memory_mb = sum(estimate_memory_mb(settings, player.pipeline.view.size).values())
    return RunResult(
        crossings=[event for event in events if isinstance(event, Crossing)],
        video_duration_s=player.video_time_s,
        mean_frame_ms=stats["frame_ms"]["mean"],
        peak_rss_mb=stats["peak_rss_mb"],
        is_over_memory_budget=estimated_memory_mb > settings.budget.memory_mb,
    )


def _score_run(
    name: str, result: RunResult, baseline: RunResult, ground_truth: Sequence[GroundTruthCrossing] | None
) -> Score:
    if ground_truth is not None:
        return AcceptanceResult(ground_truth, result.crossings, target_accuracy=0).overall
    unmatched = match_crossings(baseline.crossings, result.crossings, TOLERANCE_S)
    return Score(name, len(baseline.crossings), len(unmatched.missed), len(unmatched.extra))


def _format_table(
    results: Mapping[str, RunResult], scores: Mapping[str, Score], *, has_ground_truth: bool
) -> str:
    metric_name = "accuracy" if has_ground_truth else "agreement"
    lines = [f"{'method':34}{metric_name:>10}{'missed':>8}{'extra':>7}{'ms/frame':>12}{'MiB':>6}"]
    for name in sorted(results, key=lambda name: (scores[name].error_count, results[name].mean_frame_ms)):
        score = scores[name]
        result = results[name]
        accuracy = f"{1 - score.error_count / score.true_count:.3f}" if score.true_count else "-"
        warning = "  over budget.memory_mb" if result.is_over_memory_budget else ""
        lines.append(
            f"{name:34}{accuracy:>10}{score.missed_count:8}{score.false_count:7}"
            f"{result.mean_frame_ms:12.2f}{result.peak_rss_mb:6.0f}{warning}"
        )
    if not has_ground_truth:
        lines.append(
            "Agreement is with the configured methods, which can be wrong. Add --truth for accuracy."
        )
    return "\n".join(lines)
