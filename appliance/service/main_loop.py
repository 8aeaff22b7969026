"""The service: start-up, shutdown, and the loop of the frame thread."""

import gc
import logging
import math
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from transom.appliance.control.image_access import ImageGuard, create_access_event, read_deferred_records
from transom.appliance.control.server import ControlServer
from transom.appliance.control.settings_file import SettingsFile
from transom.appliance.mqtt.uplink import Announcements, BrokerTarget
from transom.appliance.pipeline.scheduler import Scheduler
from transom.appliance.service.boot_aliases import UnsyncedBootAliases
from transom.appliance.service.camera_manager import CameraManager
from transom.appliance.service.camera_monitor import MOVED_ALERT_NAME
from transom.appliance.service.checkpoint import Checkpoint, decode_checkpoint, encode_checkpoint
from transom.appliance.service.clock_sync import read_clock_state, restore_clock_state
from transom.appliance.service.counting_session import (
    CountingSession,
    SessionState,
    require_memory_for_frame_size,
)
from transom.appliance.service.dispatcher import EventDispatcher
from transom.appliance.service.health import MAX_RECENT_FRAMES, FrameStatus, FrameTiming
from transom.appliance.service.kernel_cache import KernelCache
from transom.appliance.service.platform import Platform, create_platform
from transom.appliance.service.recording_actions import RecordingActions
from transom.appliance.service.reload import affects_counting, validate_reloadable
from transom.appliance.service.state_dir import lock_state_directory
from transom.appliance.settings.schema import Settings
from transom.appliance.storage.epoch_lease import create_epoch_lease
from transom.appliance.storage.epoch_state import DeviceIdentity
from transom.appliance.storage.frame_priority import FramePriorityGate, shorten_switch_interval
from transom.appliance.storage.outbox import OUTBOX_FILE_NAME, Outbox
from transom.appliance.storage.writer import CountingSnapshot
from transom.common.errors import TransomError
from transom.common.mqtt.home_assistant_topics import BIRTH_TOPIC
from transom.common.protocol.events import TIME_DECIMALS, Event
from transom.common.protocol.messages import ClockReading
from transom.common.units import MIB
from transom.hal.camera.base import CameraError, Capture, EndOfRecordingError
from transom.hal.systemd import notify_systemd

PERIODIC_CHECK_INTERVAL_S = 0.5
"""The interval at which the clock, the alerts, the status snapshot and the watchdog are updated."""
FINAL_SEND_TIMEOUT_S = 5.0

log = logging.getLogger(__name__)


class Service:
    """A signal handler or another thread may call `stop`, `reload` and `accept_view`."""

    def __init__(self, settings_file: SettingsFile, platform: Platform | None = None) -> None:
        """Load the settings, lock the state directory, open the camera and the outbox, and start the threads.

        Call `run` next, which releases them.

        Raises:
            TransomError: The settings are invalid, or the state directory cannot be used.
            CameraError: The camera cannot be opened.
        """
        settings = settings_file.load_with_fallback()
        self._settings_file = settings_file
        self._settings = settings
        self._platform = platform or create_platform(settings.camera)
        self._clock = self._platform.clock
        self._identity = DeviceIdentity(settings.device.site, settings.device.id, self._platform.machine_id)
        self._frame_gate = FramePriorityGate()
        self._recent_frames: deque[FrameTiming] = deque(maxlen=MAX_RECENT_FRAMES)
        self._image_guard = ImageGuard(settings.privacy)
        self._next_check_t = -math.inf
        self._is_stop_requested = False
        self._is_reload_requested = False
        self._is_view_acceptance_requested = False
        with ExitStack() as stack:
            stack.enter_context(shorten_switch_interval())
            stack.enter_context(lock_state_directory(settings.state_dir))
            self._boot_aliases = UnsyncedBootAliases(
                self._platform.runtime_directory, self._identity.name, self._platform.boot_id
            )
            self._kernel_cache = KernelCache(settings.state_dir)
            stack.callback(self._kernel_cache.save_checksum)
            self._camera = stack.enter_context(closing(CameraManager(settings, self._platform)))
            self.dispatcher, self._session = self._restore_state()
            stack.callback(self._close_dispatcher)
            self._recordings = stack.enter_context(
                closing(RecordingActions(settings_file, lambda: self._settings))
            )
            self._control_server = stack.enter_context(self._create_control_server())
            self._resources = stack.pop_all()

    def stop(self) -> None:
        self._is_stop_requested = True

    def reload(self) -> None:
        self._is_reload_requested = True

    def accept_view(self) -> None:
        """Make the camera's current view the reference, which clears `camera_knocked`."""
        self._is_view_acceptance_requested = True

    def run(self) -> None:
        """Run until `stop` is called or a recording ends. The counts are stored even after an exception.

        Raises:
            TransomError: At the end, messages could be neither saved nor sent.
        """
        with self._resources, suppress(EndOfRecordingError):
            self._resources.callback(self._finish_counting)
            self._start_counting()
            # The service is ready after the first frame, or once the camera is known to have failed.
            while not self._is_stop_requested and self._camera.monitor.state == "starting":
                self._run_iteration()
            self._report_ready()
            while not self._is_stop_requested:
                self._run_iteration()
        if self.dispatcher.data_loss:
            raise TransomError("the service has stopped, and messages are lost")

    # The loop

    def _run_iteration(self) -> None:
        capture = self._camera.read_capture()
        t = capture.t if capture else self._clock.now()
        with self._frame_gate.prioritize_frame():
            if capture:
                self._process_frame(capture)
            else:
                self._dispatch(t, self._session.advance(t))
            self._dispatch(t, self._image_guard.dequeue_events(t))
            if t >= self._next_check_t:
                self._run_periodic_check(t)
            if self.dispatcher.is_commit_due(t):
                self._commit(t)
        if not self._platform.is_real_time:
            self.dispatcher.writer.wait_until_committed()
        if self._is_reload_requested:
            self._reload_settings(t)
        if self._is_view_acceptance_requested:
            self._is_view_acceptance_requested = False
            self._camera.accept_current_view()

    def _process_frame(self, capture: Capture) -> None:
        session = self._session
        visibility = self._camera.assess_visibility(capture, has_people=bool(session.tracks))
        self._dispatch(capture.t, session.process_frame(capture, visibility))
        self._recent_frames.append(FrameTiming(capture.t, session.scheduler.latency_s))
        if session.pipeline:
            self._control_server.broadcaster.publish_frame(
                capture, session.pipeline, is_image_usable=visibility == "clear"
            )
        self._settings_file.mark_applied()

    def _dispatch(self, t: float, events: Sequence[Event]) -> None:
        self.dispatcher.add_events(t, events)
        for event in events:
            self._control_server.broadcaster.publish_event(event)

    def _commit(self, t: float) -> None:
        state = self._session.export_state(t)
        checkpoint = Checkpoint(
            clock_state=state.clock_state,
            analytics=state.analytics,
            device_alerts=state.device_alerts,
            reference_view=self._camera.get_reference_view(),
            system_boot_id=self._platform.boot_id,
        )
        snapshot = CountingSnapshot(
            clock_state=self.dispatcher.clock_state,
            progress=state.progress,
            records=encode_checkpoint(checkpoint),
            analytics_status=self._session.get_status(),
        )
        self.dispatcher.flush_events(t, snapshot)

    def _run_periodic_check(self, t: float) -> None:
        self._next_check_t = t + PERIODIC_CHECK_INTERVAL_S
        self._update_clock_state(t)
        previous = self.dispatcher.frame_status
        self._dispatch(t, self._session.alerts.update_device_alerts(t, self._find_problems()))
        self._publish_frame_status(t)
        status = self.dispatcher.frame_status
        if (status.problems, status.settings_digest) != (previous.problems, previous.settings_digest):
            self.dispatcher.uplink.request_report("health")
        notify_systemd("WATCHDOG=1")

    def _update_clock_state(self, t: float) -> None:
        previous = self.dispatcher.clock_state
        clock_state = read_clock_state(self._platform.wall_clock, previous.boot, previous)
        if clock_state != previous:
            # The intervals that a step closes are stored with the previous clock state.
            self._dispatch(t, self._session.set_clock(t, clock_state))
            self.dispatcher.clock_state = clock_state
            self._dispatch_clock_reading(t)

    def _dispatch_clock_reading(self, t: float) -> None:
        clock_state = self.dispatcher.clock_state
        reading = ClockReading(round(t, TIME_DECIMALS), clock_state.offset_s)
        self._dispatch(t, [reading])
        if not clock_state.synced:
            self._boot_aliases.add_boot_id(clock_state.boot)
            return
        for boot_id in self._boot_aliases.boot_ids:
            if boot_id != clock_state.boot:
                self.dispatcher.add_alias_reading(reading, boot_id)

    def _find_problems(self) -> dict[str, str]:
        problems = self._camera.monitor.problems | self.dispatcher.find_problems()
        settings_error = self._settings_file.running.error
        if settings_error:
            problems["settings_refused"] = f"the last good settings are in use: {settings_error}"
        return problems

    def _publish_frame_status(self, t: float) -> None:
        shed_counters = self._session.scheduler.get_shed_report()
        if self._session.pipeline:
            shed_counters["track_overflows"] = self._session.pipeline.tracker.overflow_count
        self.dispatcher.frame_status = FrameStatus(
            t=t,
            camera_state=self._camera.monitor.state,
            problems=self._session.alerts.device_alerts,
            dropped_frame_count=self._camera.dropped_frame_count,
            shed_counters=shed_counters,
            recent_frames=tuple(self._recent_frames),
            settings_digest=self._settings_file.settings_digest,
        )

    # Start-up and shutdown

    def _restore_state(self) -> tuple[EventDispatcher, CountingSession]:
        settings = self._settings
        platform = self._platform
        lease = create_epoch_lease(settings.state_dir, platform.runtime_directory)
        outbox = Outbox(
            settings.state_dir / OUTBOX_FILE_NAME,
            self._identity,
            settings.device.outbox_mb * MIB,
            lease=lease,
        )
        checkpoint = decode_checkpoint(outbox.records)
        clock_state = restore_clock_state(
            platform, checkpoint, self._boot_aliases, is_epoch_resumed=outbox.is_epoch_resumed
        )
        if checkpoint.reference_view:
            has_moved = MOVED_ALERT_NAME in checkpoint.device_alerts
            self._camera.restore_reference_view(checkpoint.reference_view, settings, has_moved=has_moved)
        session_state = SessionState(
            clock_state=checkpoint.clock_state,
            progress=outbox.current_epoch.progress,
            analytics=checkpoint.analytics,
            device_alerts=checkpoint.device_alerts,
        )
        scheduler = self._create_scheduler(settings)
        session = CountingSession(settings, scheduler, clock_state, session_state, platform.detector)
        return EventDispatcher(settings, outbox, clock_state, self._clock, self._frame_gate), session

    def _create_scheduler(self, settings: Settings) -> Scheduler:
        return Scheduler(self._clock, settings.budget.latency_ms / 1000)

    def _create_control_server(self) -> ControlServer:
        return ControlServer(
            self._settings.state_dir,
            self._settings_file,
            lambda: (self.dispatcher.get_state(), self.dispatcher.get_health()),
            {
                "set_occupancy": self._session.request_occupancy_correction,
                "accept_view": lambda _: self.accept_view(),
                **self._recordings.actions,
            },
            self._image_guard,
        )

    def _start_counting(self) -> None:
        t = self._clock.now()
        self._dispatch_clock_reading(t)
        self._dispatch(t, self._session.start(t))
        self._commit(t)
        self._report_deferred_image_accesses(t)
        self._update_broker_target()

    def _report_deferred_image_accesses(self, t: float) -> None:
        """A file is deleted only once its event is on the disk. The server ignores a repeated report."""
        records = read_deferred_records(self._settings.state_dir)
        if not records:
            return
        self._dispatch(t, [create_access_event(t, record) for record in records.values()])
        self._commit(t)
        self.dispatcher.writer.wait_until_committed()
        if self.dispatcher.outbox.disk_error is None:
            for path in records:
                path.unlink(missing_ok=True)

    def _report_ready(self) -> None:
        self._kernel_cache.save_checksum()
        # The objects that exist now are permanent, so a collection during a frame need not visit them.
        gc.freeze()
        self._publish_frame_status(self._clock.now())
        epoch_state = self.dispatcher.outbox.current_epoch
        log.info("running as %s, in epoch %s", epoch_state.identity.name, epoch_state.epoch)
        notify_systemd("READY=1")

    def _finish_counting(self) -> None:
        notify_systemd("STOPPING=1")
        t = self._clock.now()
        self._publish_frame_status(t)
        self._dispatch(t, self._image_guard.dequeue_events(t))
        self._dispatch(t, self._session.finish(t))
        self._commit(t)

    def _close_dispatcher(self) -> None:
        has_recording_ended = self._settings.camera.source == "file" and not self._is_stop_requested
        self.dispatcher.close(math.inf if has_recording_ended else FINAL_SEND_TIMEOUT_S)
        # Logged here because `run` raises no error of its own while another exception propagates.
        if self.dispatcher.data_loss:
            log.error("%s", self.dispatcher.data_loss)

    # Reloading

    def _reload_settings(self, t: float) -> None:
        self._is_reload_requested = False
        notify_systemd("RELOADING=1")
        try:
            self._apply_settings(t, self._settings_file.load())
            log.info("the settings are reloaded")
        except (TransomError, CameraError, OSError) as error:
            self._settings_file.mark_rejected(str(error))
        notify_systemd("READY=1")

    def _apply_settings(self, t: float, settings: Settings) -> None:
        """Every step that can fail comes before the first change of state."""
        previous = self._settings
        validate_reloadable(previous, settings)
        if settings.camera != previous.camera:
            self._camera.replace_camera(settings.camera)
        elif self._session.pipeline:
            require_memory_for_frame_size(settings, self._session.pipeline.view.size)
        self._settings = settings
        self.dispatcher.settings = settings
        self._image_guard.privacy = settings.privacy
        self._camera.update_settings(settings)
        if affects_counting(previous, settings):
            self._dispatch(t, self._session.reload(t, settings, self._create_scheduler(settings)))
        self._commit(t)
        self._update_broker_target()

    def _update_broker_target(self) -> None:
        settings = self._settings
        trigger_topics = (BIRTH_TOPIC,) if settings.home_assistant else ()
        announcements = Announcements(self._session.discovery_messages, trigger_topics)
        self.dispatcher.uplink.set_target(
            BrokerTarget(settings.mqtt, announcements) if settings.mqtt else None
        )
