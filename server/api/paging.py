"""The envelope of lists, and its query parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Query, Response

from transom.server.api.parameters import MAX_ID
from transom.server.api.responses import JsonResponse

DEFAULT_PAGE_SIZE = 1000
MAX_PAGE_SIZE = 10_000

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None


@dataclass(frozen=True)
class PageRequest:
    limit: int
    cursor: int
    """0 on the first page. Each route defines the meaning of other values."""

    def create_response(self, items: Sequence[object]) -> Response:
        """Return the requested part of the complete list `items`. The cursor is an index into it."""
        return self.create_partial_response(items[self.cursor :])

    def create_partial_response(self, items: Sequence[object]) -> Response:
        """Like `create_response`, for `items` that start at the cursor and exceed `limit` if more exist."""
        next_cursor = str(self.cursor + self.limit) if len(items) > self.limit else None
        return JsonResponse(Page(list(items[: self.limit]), next_cursor))


async def parse_page_request(
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = DEFAULT_PAGE_SIZE,
    cursor: Annotated[int, Query(ge=0, le=MAX_ID, description="`next` of the previous page")] = 0,
) -> PageRequest:
    return PageRequest(limit, cursor)


Paging = Annotated[PageRequest, Depends(parse_page_request)]
