"""Errors that the user can correct. The command line prints their message without a traceback."""


class TransomError(Exception):
    """Base class. `exit_status` is the exit status of the command that fails with this error."""

    exit_status = 1


class SettingsError(TransomError):
    """An invalid configuration. The message has one line per error: file, line, key and fix."""

    exit_status = 2
