"""`transom demo`: runs a simulated doorway through the real pipeline and MQTT client."""

import queue
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from transom.appliance.mqtt.replay_publisher import ReplayPublisher
from transom.appliance.settings.load import settings_from_dict
from transom.appliance.settings.schema import Settings
from transom.common.errors import TransomError
from transom.common.mqtt.client import create_client
from transom.common.mqtt.settings import MqttSettings
from transom.common.protocol.events import Event, EventSink
from transom.common.protocol.messages import TOPIC_ROOT, TRACK_DETAIL_TYPES, get_event_type
from transom.common.units import HOUR_S
from transom.tools.local_broker import LOOPBACK, LocalBroker, find_mosquitto
from transom.tools.replay.player import Player
from transom.tools.replay.render import VideoRenderer
from transom.tools.simulator import doorway

LINE_NAME = "door"
LINE_POINTS = [(0.0, 0.5), (1.0, 0.5)]
INSIDE_POINT = (0.5, 0.8)
IMAGE_SIZE = (480, 360)
MAX_DURATION_S = HOUR_S
BROKER_TIMEOUT_S = 20


def run_demo(seed: int, duration_s: float, video_path: Path) -> None:
    """Count a simulated scene, write the annotated video, and print the messages and the totals."""
    if duration_s > MAX_DURATION_S:
        raise TransomError(f"--seconds is {duration_s:g}; it must be at most {MAX_DURATION_S}")
    scene = doorway(seed, duration_s, IMAGE_SIZE)
    settings = settings_from_dict(
        {
            "device": {"site": "demo", "id": "front-door"},
            "scene": {"shoulder_width": round(scene.shoulder_width, 3)},
            "lines": {LINE_NAME: {"points": LINE_POINTS, "inside": INSIDE_POINT}},
        }
    )
    with ExitStack() as stack:
        renderer = stack.enter_context(closing(VideoRenderer(video_path, settings.camera.fps)))
        if find_mosquitto():
            _print_status("Counting a simulated doorway. Its messages arrive through a local Mosquitto:")
            output_event = stack.enter_context(_publish_through_local_broker(settings))
        else:
            _print_status("Counting a simulated doorway. Mosquitto is not installed, so events are printed:")
            output_event = _print_event

        def dispatch_event(event: Event) -> None:
            renderer.annotator.add_event(event)
            output_event(event)

        player = Player(settings, scene, dispatch_event)
        for capture in stack.enter_context(closing(player.process_frames())):
            renderer.render_frame(capture, player)
    true_counts = Counter(crossing.dir for crossing in scene.crossings(LINE_POINTS, INSIDE_POINT))
    print(f"\n{'':4}{'counted':>8}{'true':>6}")
    for direction in ("in", "out"):
        print(f"{direction:4}{player.totals[LINE_NAME, direction]:8}{true_counts[direction]:6}", flush=True)
    mean_frame_ms = player.get_stats()["frame_ms"]["mean"]
    _print_status(f"\nCounting took {mean_frame_ms:.2f} ms per frame. The annotated video is {video_path}")


@contextmanager
def _publish_through_local_broker(settings: Settings) -> Iterator[EventSink]:
    """Yield a sink that publishes. A subscriber prints the messages, except those with track detail."""
    notifications: queue.Queue[str] = queue.Queue()

    def print_message(topic: str, payload: bytes | bytearray) -> None:
        if msgspec.json.decode(payload).get("type") not in TRACK_DETAIL_TYPES:
            print(topic, payload.decode(), flush=True)
        if topic.endswith("/state"):  # The publisher's last message.
            notifications.put("state received")

    with tempfile.TemporaryDirectory() as directory, LocalBroker(Path(directory)) as broker:
        subscriber = create_client(MqttSettings(broker.url), "demo-subscriber")
        subscriber.on_connect = lambda client, *_: client.subscribe(f"{TOPIC_ROOT}/#", qos=1)
        subscriber.on_subscribe = lambda *_: notifications.put("subscribed")
        subscriber.on_message = lambda _, __, message: print_message(message.topic, message.payload)
        subscriber.connect(LOOPBACK, broker.port)
        subscriber.loop_start()
        try:
            notifications.get(timeout=BROKER_TIMEOUT_S)
            with ReplayPublisher(settings, broker.url) as publisher:
                yield publisher.emit
            notifications.get(timeout=BROKER_TIMEOUT_S)
        except queue.Empty:
            raise TransomError(f"the local Mosquitto did not respond within {BROKER_TIMEOUT_S} s") from None
        finally:
            subscriber.disconnect()
            subscriber.loop_stop()


def _print_event(event: Event) -> None:
    if get_event_type(event) not in TRACK_DETAIL_TYPES:
        print(msgspec.json.encode(event).decode(), flush=True)


def _print_status(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
