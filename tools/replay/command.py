"""`transom replay`: connects a player to the requested outputs."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Protocol, TextIO

import msgspec

from transom.appliance.settings.load import load_settings
from transom.appliance.settings.schema import Settings
from transom.common.protocol.events import Event, EventSink
from transom.tools.outputs import STANDARD_OUTPUT, FileOutput, check_output_paths
from transom.tools.replay.mot_reader import is_mot_text
from transom.tools.replay.mot_writer import MotWriter
from transom.tools.replay.player import Player
from transom.tools.replay.progress import show_progress
from transom.tools.replay.render import VideoRenderer
from transom.tools.replay.replay_input import ReplayInput, read_configured_size
from transom.tools.replay.summary import format_performance, format_results

EXIT_ACCEPTANCE_FAILED = 3


class Evaluator(Protocol):
    """Receives the events of a replay, and evaluates them when it has ended."""

    def add_event(self, event: Event) -> None: ...

    def report_results(self, player: Player, output: TextIO) -> bool:
        """Print the results to `output`, and return whether acceptance failed."""


EvaluatorFactory = Callable[[argparse.Namespace, Settings, ReplayInput], Evaluator]


def run_replay(arguments: argparse.Namespace, create_evaluator: EvaluatorFactory | None = None) -> int:
    """Run the command and return its exit status.

    Raises:
        CameraError: The recording is damaged. The outputs for its readable part are written first.
    """
    settings = load_settings(arguments.config)
    if arguments.render:
        settings.privacy.require_images_allowed()
    inputs = [arguments.input, arguments.config, arguments.truth, arguments.against, arguments.detections]
    outputs = [arguments.events, arguments.stats, arguments.render, arguments.report, arguments.mot]
    check_output_paths(inputs, outputs)
    replay_input = ReplayInput(
        arguments.input,
        arguments.slowdown,
        arguments.detections,
        fps=arguments.fps,
        size=arguments.size,
        configured_size=read_configured_size(arguments.config, settings)
        if is_mot_text(arguments.input)
        else None,
    )
    evaluator = create_evaluator(arguments, settings, replay_input) if create_evaluator else None
    sinks: list[EventSink] = [evaluator.add_event] if evaluator else []

    def dispatch_event(event: Event) -> None:
        for sink in sinks:
            sink(event)

    # The input is opened first, so that an invalid one leaves existing output files intact.
    player = replay_input.create_player(settings, dispatch_event)
    _play_to_outputs(arguments, replay_input, player, sinks)

    result_stream = sys.stderr if STANDARD_OUTPUT in outputs else sys.stdout
    stats = player.get_stats()
    for line in format_results(stats):
        print(line, file=result_stream, flush=True)
    for line in format_performance(stats):
        print(line, file=sys.stderr)
    has_failed = evaluator is not None and evaluator.report_results(player, result_stream)
    if player.read_error:
        raise player.read_error
    return EXIT_ACCEPTANCE_FAILED if has_failed else 0


def _play_to_outputs(
    arguments: argparse.Namespace, replay_input: ReplayInput, player: Player, sinks: list[EventSink]
) -> None:
    """Open the outputs, append those that take events to `sinks`, and play the recording."""
    settings = player.settings
    with ExitStack() as stack:
        renderer = None
        if arguments.render:
            renderer = stack.enter_context(closing(VideoRenderer(arguments.render, settings.camera.fps)))
            sinks.append(renderer.annotator.add_event)
        if arguments.publish:
            # Imported here, so that a replay without --publish loads no network client.
            from transom.appliance.mqtt.replay_publisher import ReplayPublisher

            sinks.append(stack.enter_context(ReplayPublisher(settings, arguments.publish)).emit)
        stats_file = stack.enter_context(closing(FileOutput(arguments.stats))) if arguments.stats else None
        if arguments.events:
            events_file = stack.enter_context(closing(FileOutput(arguments.events)))
            sinks.append(lambda event: events_file.write(msgspec.json.encode(event) + b"\n"))
        if arguments.mot:
            mot_file = stack.enter_context(closing(FileOutput(arguments.mot)))
            writer = MotWriter(
                player.pipeline.get_boxes, replay_input.read_video_info(settings), mot_file.write
            )
            player.pipeline.track_observers.append(writer)
        captures = stack.enter_context(closing(player.process_frames()))
        for capture in show_progress(captures, player.duration_s):
            if renderer:
                renderer.render_frame(capture, player)
        if stats_file:
            stats_file.write(json.dumps(player.get_stats(), indent=2).encode() + b"\n")
