"""Checks a release and new settings before the service is switched to them."""

from pathlib import Path

import msgspec

from transom.appliance.agent.enrolment import Enrolment
from transom.appliance.agent.programs import run_program
from transom.appliance.mqtt.connection import Connection
from transom.appliance.storage.sqlite_store import FORMAT_VERSION
from transom.common.errors import TransomError
from transom.common.files import replace_file


class SelfTestResult(msgspec.Struct, frozen=True):
    """What `transom agent --self-test` prints. Other releases read it."""

    store_format: int


def run_self_test(enrolment: Enrolment) -> SelfTestResult:
    """Log in to the broker, to show that this release's agent could receive a rollback."""
    Connection(enrolment.mqtt, f"{enrolment.client_id}-test", will=None).close(send_disconnect=True)
    return SelfTestResult(FORMAT_VERSION)


def check_release(release_directory: Path, camera: str) -> None:
    """Raise `TransomError` if the release's agent does not work, or a rollback could not read its store."""
    command = (release_directory / "bin/transom", "agent", "--self-test", f"--camera={camera}")
    result = msgspec.json.decode(run_program("The release's self-test", *command), type=SelfTestResult)
    if result.store_format != FORMAT_VERSION:
        raise TransomError(
            f"the release stores counts in format {result.store_format} and this one in format "
            f"{FORMAT_VERSION}, so a rollback could not read them; install it with systemd/install.sh"
        )


def check_settings(release_directory: Path, config_path: Path, text: bytes) -> None:
    """Raise `TransomError` if the release rejects `text` as the content of `config_path`."""
    candidate_path = config_path.with_name(f".{config_path.name}.candidate")
    replace_file(candidate_path, text, permissions_from=config_path)
    try:
        check_config(release_directory, candidate_path)
    finally:
        candidate_path.unlink()


def is_valid_config(release_directory: Path, config_path: Path) -> bool:
    try:
        check_config(release_directory, config_path)
    except TransomError:
        return False
    return True


def check_config(release_directory: Path, config_path: Path) -> None:
    """Raise `TransomError` if the release rejects the file at `config_path`."""
    run_program("`transom check`", release_directory / "bin/transom", "check", "--config", config_path)
