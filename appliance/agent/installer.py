"""Installs a desired state as a transaction: it passes its trial, or the device returns to its old state."""

import io
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from transom.appliance.agent import preflight, releases, services
from transom.appliance.agent.enrolment import Enrolment, decode_enrolment
from transom.appliance.agent.journal import Journal, Switch
from transom.appliance.agent.layout import BoardLayout
from transom.appliance.control.config_lock import lock_config, lock_file
from transom.appliance.control.trial import TrialBaseline, TrialLimits
from transom.common.config.editing import edit_document
from transom.common.config.tree import Tree, convert_to_tree, format_tree
from transom.common.config.yaml_loader import get_document_text, read_document, read_stream
from transom.common.errors import TransomError
from transom.common.files import replace_file
from transom.common.fleet.managed_settings import (
    compute_settings_digest,
    get_value,
    keep_image_ban,
    read_settings_tree,
    replace_managed_settings,
    select_managed_settings,
)
from transom.common.fleet.messages import MAX_DETAIL_LENGTH, DesiredState

MAX_ATTEMPTS = 3
"""A change that is interrupted this often may be the cause of the interruptions."""
RESTORED_DURATION_S = 0.5
MAX_EARLIER_SETTINGS = 8
OUTBOX_SIZE_KEY = ("device", "outbox_mb")
"""The only managed key that a reload cannot change."""

log = logging.getLogger(__name__)


class Installer:
    def __init__(self, layout: BoardLayout, camera: str, journal: Journal) -> None:
        self._layout = layout
        self._camera = camera
        self._journal = journal
        self._config_path = layout.get_config_path(camera)

    def get_installed_digest(self, enrolment: Enrolment) -> str | None:
        """Return the digest of the settings that the fleet last installed. Any other is drift."""
        return self._journal.state.installed_digest or enrolment.provisioned_digest

    def recover(self) -> None:
        """Finish or undo a switch that was interrupted."""
        switch = self._journal.state.switch
        if switch is None:
            return
        with self._lock(has_release=switch.new_release != switch.old_release):
            if switch.has_passed_trial:
                self._commit(switch)
            else:
                self._restore(switch)
                self._wait_until_restored(switch)

    def install_pending_state(self, enrolment: Enrolment) -> None:
        """Install the journal's pending state, and record the outcome there."""
        desired = self._journal.state.pending
        if desired is None:
            return
        if self._journal.state.attempt_count >= MAX_ATTEMPTS:
            self._record_failure(f"the change was interrupted {MAX_ATTEMPTS} times")
            return
        self._journal.save_changes(attempt_count=self._journal.state.attempt_count + 1)
        has_release = desired.target.release is not None
        with self._lock(has_release=has_release):
            try:
                switch = self._prepare_switch(desired, enrolment)
                self._try_switch(switch, desired)
            except Exception as error:  # The device must go back after any error.
                log.error(
                    "%s failed: %s", desired.change, error, exc_info=not isinstance(error, TransomError)
                )
                if self._journal.state.switch:
                    self._restore(self._journal.state.switch)
                self._record_failure(str(error) or repr(error))
            else:
                self._commit(switch)
                log.info("%s is applied", desired.change)
            if has_release:
                releases.remove_unused_releases(self._layout)

    @contextmanager
    def _lock(self, *, has_release: bool) -> Iterator[None]:
        """Exclude `transom apply` and, for a release, install.sh and the other cameras' agents."""
        with ExitStack() as stack:
            if has_release:
                stack.enter_context(lock_file(self._layout.install_lock_path))
            stack.enter_context(lock_config(self._config_path))
            yield

    def _prepare_switch(self, desired: DesiredState, enrolment: Enrolment) -> Switch:
        """Do and check all that is possible while the service stays as it is."""
        old_text = self._config_path.read_bytes()
        old_settings = read_settings_tree(self._config_path)
        new_settings = self._select_settings(desired, enrolment, old_settings)
        new_text = old_text
        if new_settings != old_settings:
            document = edit_document(read_document(self._config_path), new_settings, self._config_path)
            # This rejects settings without a broker, which would pass the trial and end all contact.
            decode_enrolment(document, self._config_path)
            new_text = f"{get_document_text(document)}\n".encode()
        old_release = self._layout.kept_link.resolve()
        new_release = old_release
        if desired.target.release:
            new_release = releases.prepare_release(
                self._layout, desired.target.release, enrolment.mqtt.ca_file
            )
        if new_release != old_release:
            preflight.check_release(new_release, self._camera)
            self._check_other_cameras(old_release, new_release)
        if (new_text, new_release) != (old_text, old_release):
            preflight.check_settings(new_release, self._config_path, new_text)
        has_new_outbox_size = get_value(old_settings, OUTBOX_SIZE_KEY) != get_value(
            new_settings, OUTBOX_SIZE_KEY
        )
        return Switch(old_text, new_text, str(old_release), str(new_release), has_new_outbox_size)

    def _check_other_cameras(self, old_release: Path, new_release: Path) -> None:
        """A camera whose settings the release rejects would count nobody until its trial timed out."""
        for config_path in map(self._layout.get_config_path, self._layout.list_cameras()):
            if config_path != self._config_path and preflight.is_valid_config(old_release, config_path):
                preflight.check_config(new_release, config_path)

    def _select_settings(self, desired: DesiredState, enrolment: Enrolment, old_settings: Tree) -> Tree:
        if desired.target.settings is None:
            return old_settings
        # Parsing normalizes the keys, so that another spelling of a local key or the ban cannot replace it.
        managed_settings = self._parse_settings(format_tree(desired.target.settings).encode())
        new_settings = replace_managed_settings(old_settings, managed_settings)
        old_digest = compute_settings_digest(old_settings)
        if old_digest == compute_settings_digest(new_settings):
            return old_settings
        if old_digest not in (self.get_installed_digest(enrolment), desired.overwritten_digest):
            raise TransomError(
                "the settings were changed on the device, and the state does not overwrite them"
            )
        if desired.target.is_from_report and not any(
            replace_managed_settings(old_settings, settings) == new_settings
            for settings in self._journal.state.earlier_settings
        ):
            raise TransomError(
                "the rollback's settings are not ones that this device has had; "
                "put the intended ones in the fleet file, and run `transom fleet apply`"
            )
        return new_settings

    def _try_switch(self, switch: Switch, desired: DesiredState) -> None:
        """Raises `TransomError` if a service fails its trial."""
        if (switch.new_text, switch.new_release) == (switch.old_text, switch.old_release):
            return
        limits = TrialLimits(desired.trial_s, desired.timeout_s)
        baselines = {
            camera: services.measure_baseline(self._layout.get_config_path(camera), limits.timeout_s)
            for camera in self._list_affected_cameras(switch)
        }
        # A download takes minutes, and an editor does not take the lock.
        if switch.new_text != switch.old_text != self._config_path.read_bytes():
            raise TransomError("the settings were changed on the device while the change was prepared")
        self._journal.save_changes(switch=switch, earlier_settings=self._extend_earlier_settings(switch))
        if switch.new_text != switch.old_text:
            replace_file(self._config_path, switch.new_text)
        if switch.new_release != switch.old_release:
            releases.replace_link(self._layout.current_link, Path(switch.new_release))
        self._activate(switch)
        version = releases.read_release_version(Path(switch.new_release))
        for camera, baseline in baselines.items():
            # Another camera that was already down does not fail the release.
            if baseline or camera == self._camera:
                config_path = self._layout.get_config_path(camera)
                services.verify_service(config_path, baseline or TrialBaseline(), limits, version)

    def _extend_earlier_settings(self, switch: Switch) -> tuple[Tree, ...]:
        settings = select_managed_settings(self._parse_settings(switch.old_text))
        others = [earlier for earlier in self._journal.state.earlier_settings if earlier != settings]
        return (*others, settings)[-MAX_EARLIER_SETTINGS:]

    def _commit(self, switch: Switch) -> None:
        if switch.new_release != switch.old_release:
            self._journal.save_changes(switch=msgspec.structs.replace(switch, has_passed_trial=True))
            if Path(switch.new_release) == self._layout.current_link.resolve():
                releases.replace_link(self._layout.previous_link, Path(switch.old_release))
                releases.replace_link(self._layout.kept_link, Path(switch.new_release))
        state = self._journal.state
        digest = state.installed_digest
        if state.pending and state.pending.target.settings is not None:
            digest = compute_settings_digest(self._parse_settings(switch.new_text))
        self._journal.save_changes(outcome="applied", pending=None, switch=None, installed_digest=digest)

    def _restore(self, switch: Switch) -> None:
        """Undo `switch`. A file or link that someone has changed since then stays."""
        log.warning("returning to the earlier settings and release")
        if switch.new_text != switch.old_text and self._config_path.read_bytes() == switch.new_text:
            self._restore_settings(switch)
        if self._layout.current_link.resolve() == Path(switch.new_release) != Path(switch.old_release):
            releases.replace_link(self._layout.current_link, Path(switch.old_release))
        self._activate(switch)
        self._journal.save_changes(switch=None)

    def _wait_until_restored(self, switch: Switch) -> None:
        """The next attempt must not take a problem that the change caused for one that was there before."""
        pending = self._journal.state.pending
        if pending:
            limits = TrialLimits(RESTORED_DURATION_S, pending.timeout_s)
            version = releases.read_release_version(Path(switch.old_release))
            with suppress(TransomError):
                services.verify_service(self._config_path, TrialBaseline(), limits, version)

    def _restore_settings(self, switch: Switch) -> None:
        """An image ban that came with the failed change stays, and is not drift."""
        old_settings = self._parse_settings(switch.old_text)
        settings = keep_image_ban(self._parse_settings(switch.new_text), old_settings)
        text = switch.old_text
        if settings != old_settings:
            document = edit_document(
                read_stream(io.BytesIO(text), self._config_path), settings, self._config_path
            )
            text = f"{get_document_text(document)}\n".encode()
            self._journal.save_changes(installed_digest=compute_settings_digest(settings))
        replace_file(self._config_path, text)

    def _activate(self, switch: Switch) -> None:
        if switch.needs_restart or switch.new_release != switch.old_release:
            services.restart_services(self._list_affected_cameras(switch))
        else:
            services.reload_service(self._layout, self._camera)

    def _list_affected_cameras(self, switch: Switch) -> list[str]:
        return [self._camera] if switch.new_release == switch.old_release else self._layout.list_cameras()

    def _parse_settings(self, text: bytes) -> Tree:
        settings: Tree = convert_to_tree(read_stream(io.BytesIO(text), self._config_path))
        return settings

    def _record_failure(self, detail: str) -> None:
        self._journal.save_changes(outcome="failed", detail=detail[:MAX_DETAIL_LENGTH], pending=None)
