"""The result of one diagnostic check."""

from typing import Literal, NamedTuple

STATUS_WIDTH = 6
SUBJECT_WIDTH = 13


class CheckResult(NamedTuple):
    status: Literal["ok", "warn", "FAIL"]
    subject: str
    message: str
    """What was observed and, unless the status is ok, how to fix it."""

    def __str__(self) -> str:
        prefix = self.status.ljust(STATUS_WIDTH) + self.subject.ljust(SUBJECT_WIDTH)
        return prefix + self.message.replace("\n", "\n" + " " * len(prefix))
