"""Types of request parameters, with their limits."""

from datetime import date
from typing import Annotated, Literal, NamedTuple

from fastapi import Depends, Path, Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from transom.server.access.grants import Grant, Role

MAX_ID = 2**53
MAX_TEXT_LENGTH = 256
MAX_SECRET_LENGTH = 1024
MAX_SITE_COUNT = 10_000

Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=r"^[^\x00-\x1f]*$")]
Secret = Annotated[str, StringConstraints(max_length=MAX_SECRET_LENGTH)]
ResourceId = Annotated[int, Path(ge=1, le=MAX_ID)]
OutputFormat = Annotated[
    Literal["json", "csv"], Query(alias="format", description="`csv` returns all items, without paging")
]


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class GrantBody(RequestBody):
    role: Role
    sites: Annotated[list[Text] | None, Field(max_length=MAX_SITE_COUNT, description="null for all sites")]

    def to_grant(self) -> Grant:
        return Grant(self.role, None if self.sites is None else tuple(sorted(set(self.sites))))


class DayRange(NamedTuple):
    """Inclusive business days. None stands for the site's current day."""

    first_day: date | None
    last_day: date | None


async def parse_day_range(
    first_day: Annotated[date | None, Query(alias="from")] = None,
    last_day: Annotated[date | None, Query(alias="to")] = None,
) -> DayRange:
    return DayRange(first_day, last_day)


Days = Annotated[DayRange, Depends(parse_day_range)]
