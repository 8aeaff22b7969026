"""List, schedule or delete the validation recordings on this device.

The service makes each recording at its time, and deletes it after `privacy.recording_days`. Mark it on the
Validate page of `transom preview`.
"""

import argparse

from transom.tools.arguments import add_config_argument, parse_positive_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_argument(parser)
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--add", type=parse_positive_number, metavar="MINUTES", help="schedule one of this length"
    )
    group.add_argument("--delete", metavar="ID", help="delete or cancel one, with its marks")
    parser.add_argument(
        "--at",
        metavar="TIME",
        help="with --add: its start, as in '2027-03-20 11:00', in device.timezone (default: now)",
    )


def run(arguments: argparse.Namespace) -> int:
    import secrets

    from transom.appliance.control.client import ServiceClient
    from transom.appliance.recording.store import RecordingStore
    from transom.appliance.settings.load import load_settings
    from transom.common.errors import SettingsError
    from transom.common.units import MINUTE_S
    from transom.tools.validation.recording_list import list_recordings, schedule_recording

    if arguments.at and not arguments.add:
        raise SettingsError("--at is the start of a new recording; add --add MINUTES")
    settings = load_settings(arguments.config)
    store = RecordingStore(settings.state_dir)
    if arguments.add:
        schedule_recording(arguments.config, secrets.token_hex(4), arguments.add * MINUTE_S, arguments.at)
    if arguments.delete:
        recording_id = store.read_metadata(arguments.delete.lower()).id
        ServiceClient(arguments.config).send_request("delete_recording", id=recording_id)
    listing = list_recordings(settings)
    for recording in listing.recordings:
        end_reason = f"; ended early: {recording.end_reason}" if recording.end_reason else ""
        minutes = recording.planned_s / MINUTE_S
        print(
            f"{recording.id}  {recording.start}  {minutes:.3g} min  {recording.state}, "
            f"{recording.size_mb:.1f} MiB, expires {recording.expiry}{end_reason}"
        )
    print(f"{listing.used_mb:g} of {listing.limit_mb} MiB are in use, in {store.directory}.")
    return 0
