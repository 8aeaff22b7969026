"""`transom apply`: installs new settings, and rolls back if the service develops a new problem."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from transom.appliance.control.client import ServiceClient, ServiceUnavailableError
from transom.appliance.control.config_lock import lock_config
from transom.appliance.control.protocol import ServiceStatus
from transom.appliance.control.settings_file import compute_digest, find_state_dir, get_last_good_path
from transom.appliance.control.trial import TrialLimits, create_baseline, run_trial, wait_for_rollback
from transom.appliance.service.reload import validate_reloadable
from transom.appliance.settings.load import decode_settings
from transom.appliance.settings.schema import Settings
from transom.common.config.editing import edit_document
from transom.common.config.tree import convert_to_tree
from transom.common.config.yaml_loader import get_document_text, read_document, read_stream
from transom.common.errors import SettingsError, TransomError
from transom.common.files import replace_file
from transom.common.fleet.managed_settings import keep_image_ban, read_settings_tree
from transom.tools.commissioning.drafts import Draft, MergedConfig, merge_draft
from transom.tools.commissioning.last_good import read_running_content
from transom.tools.commissioning.omitted_keys import check_omitted_keys
from transom.tools.commissioning.settings_diff import diff_settings

log = logging.getLogger(__name__)


def apply_settings(config_path: Path, draft: Draft | None, limits: TrialLimits) -> str:
    """Install `draft`, have the service reload, and return a summary that lists every changed key.

    Args:
        draft: The new settings, or None to apply the configuration file as edited in place.

    Raises:
        TransomError: The settings are invalid, need a restart, or failed the trial and were rolled back.
    """
    client = ServiceClient(config_path)
    with lock_config(config_path):
        merged = _read_new_config(config_path, draft, client.state_dir)
        new_content = f"{get_document_text(merged.document)}\n".encode() if draft else None
        try:
            initial_status = client.get_status()
        except ServiceUnavailableError:
            return _apply_without_service(config_path, merged, new_content)
        return _apply_with_trial(client, initial_status, config_path, merged, new_content, limits)


def describe_changes(config_path: Path, draft: Draft | None) -> str:
    """Return the keys that `apply_settings` would change, one to a line, and write nothing."""
    state_dir = find_state_dir(config_path)
    merged = _read_new_config(config_path, draft, state_dir)
    old_path = config_path if draft else get_last_good_path(config_path, state_dir)
    return "\n".join(_format_changes(_load_if_valid(old_path, config_path), merged.settings))


def read_rollback_draft(config_path: Path) -> Draft:
    """Return the settings from before the last change. They keep `privacy.forbid_images` on."""
    previous_path = _get_backup_path(config_path, "previous")
    if not previous_path.exists():
        raise TransomError(f"{previous_path} does not exist, so there is no change to roll back")
    settings = read_settings_tree(previous_path)
    with suppress(SettingsError):
        settings = keep_image_ban(read_settings_tree(config_path), settings)
    return Draft(edit_document(read_document(previous_path), settings, previous_path), previous_path, "whole")


def _read_new_config(config_path: Path, draft: Draft | None, state_dir: Path) -> MergedConfig:
    merged = merge_draft(draft or Draft(read_document(config_path), config_path, "whole"), config_path)
    if merged.settings.state_dir.resolve() != state_dir.resolve():
        raise TransomError(
            f"state_dir would change from {state_dir}, where the counts are; "
            f"to move them, stop the service, move that directory and edit {config_path}"
        )
    if draft and draft.mode == "sections":
        last_good_path = get_last_good_path(config_path, state_dir)
        current = _load_if_valid(config_path, config_path) or _load_if_valid(last_good_path, config_path)
        if current:
            check_omitted_keys(draft.document, draft.path, current, merged.settings)
    return merged


def _apply_without_service(config_path: Path, merged: MergedConfig, new_content: bytes | None) -> str:
    summary = [f"{config_path} is valid, but untested: the service is not running."]
    if new_content is not None:
        summary += _format_changes(_load_if_valid(config_path, config_path), merged.settings)
        old_content = config_path.read_bytes()
        if new_content != old_content:
            _write_backup(config_path, "previous", old_content)
            replace_file(config_path, new_content)
    return "\n".join(summary)


def _apply_with_trial(
    client: ServiceClient,
    initial_status: ServiceStatus,
    config_path: Path,
    merged: MergedConfig,
    new_content: bytes | None,
    limits: TrialLimits,
) -> str:
    running_content = read_running_content(config_path, client.state_dir, convert_to_tree(merged.document))
    running_settings = _decode_if_valid(running_content, config_path)
    if running_settings:
        _check_reloadable(running_settings, merged.settings, config_path, has_draft=new_content is not None)
    digest = compute_digest(merged.document)
    is_changed = digest != initial_status.settings.digest
    with _save_previous_unless_failed(config_path, running_content if is_changed else None):
        try:
            if new_content is not None:
                replace_file(config_path, new_content)
            client.send_request("reload")
            log.info("The service is testing the settings for %g s.", limits.healthy_duration_s)
            old_problems = run_trial(client, create_baseline(initial_status), digest, limits)
        except BaseException:
            _roll_back(client, config_path, running_content)
            wait_for_rollback(client, initial_status, limits.timeout_s)
            raise
    changes = _format_changes(running_settings, merged.settings)
    return "\n".join(["Applied.", *changes, *(f"As before, {problem}" for problem in old_problems)])


@contextmanager
def _save_previous_unless_failed(config_path: Path, content: bytes | None) -> Iterator[None]:
    """Write `content`, unless it is None, to the `.previous` file, and undo that if the block raises.

    The file is written first, so that it is also right after a power failure during the trial.
    """
    if content is None:
        yield
        return
    previous_path = _get_backup_path(config_path, "previous")
    older_content = previous_path.read_bytes() if previous_path.exists() else None
    _write_backup(config_path, "previous", content)
    try:
        yield
    except BaseException:
        if older_content is None:
            previous_path.unlink()
        else:
            _write_backup(config_path, "previous", older_content)
        raise


def _check_reloadable(running: Settings, new: Settings, config_path: Path, *, has_draft: bool) -> None:
    try:
        validate_reloadable(running, new)
    except TransomError as error:
        if not has_draft:
            raise
        raise TransomError(
            f"{error}\nNothing was changed: edit {config_path} itself before the restart. "
            "A section in a draft replaces the whole section, so repeat its other keys, or use --merge."
        ) from None


def _roll_back(client: ServiceClient, config_path: Path, running_content: bytes) -> None:
    rejected_path = _write_backup(config_path, "rejected", config_path.read_bytes())
    replace_file(config_path, running_content)
    # If the service has exited, systemd restarts it with the restored file.
    with suppress(ServiceUnavailableError):
        client.send_request("reload")
    log.warning("Rolled back to the earlier settings. The rejected ones are in %s.", rejected_path)


def _load_if_valid(path: Path, config_path: Path) -> Settings | None:
    """Load `path` with relative paths resolved against `config_path`. Return None if it is invalid."""
    try:
        return decode_settings(read_document(path), config_path)
    except SettingsError:
        return None


def _decode_if_valid(content: bytes, config_path: Path) -> Settings | None:
    try:
        return decode_settings(read_stream(io.BytesIO(content), config_path), config_path)
    except SettingsError:
        return None


def _format_changes(old: Settings | None, new: Settings) -> list[str]:
    if old is None:
        return ["The earlier settings were invalid, so the changes cannot be listed."]
    return [f"  {change}" for change in diff_settings(old, new)] or ["No setting changed."]


def _get_backup_path(config_path: Path, suffix: str) -> Path:
    return config_path.with_name(f"{config_path.name}.{suffix}")


def _write_backup(config_path: Path, suffix: str, content: bytes) -> Path:
    backup_path = _get_backup_path(config_path, suffix)
    replace_file(backup_path, content, permissions_from=config_path)
    return backup_path
