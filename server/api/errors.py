"""Maps exceptions to responses of the form {"detail": TEXT}."""

import logging
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

from transom.common.errors import TransomError
from transom.server.api.responses import JsonResponse
from transom.server.db.base import DatabaseError
from transom.server.db.schema import NewerSchemaError

log = logging.getLogger(__name__)

MAX_REPORTED_ERRORS = 10
UNAVAILABLE_ERRORS = (DatabaseError, NewerSchemaError)


@dataclass(frozen=True)
class Error:
    detail: str


def create_not_found_error(kind: str, identifier: object) -> HTTPException:
    """Return the error for a resource that does not exist, or that belongs to another site."""
    return HTTPException(HTTPStatus.NOT_FOUND, f"{kind} {identifier!r} not found")


def add_error_handlers(app: FastAPI) -> None:
    app.exception_handler(RequestValidationError)(_handle_validation_error)
    app.exception_handler(TransomError)(_handle_input_error)
    for error_type in UNAVAILABLE_ERRORS:
        app.exception_handler(error_type)(_handle_database_error)


async def _handle_validation_error(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own handler repeats the input, which can be a password."""
    messages = [
        f"{'.'.join(map(str, entry['loc'][1:] or entry['loc']))}: {entry['msg']}"
        for entry in error.errors()[:MAX_REPORTED_ERRORS]
    ]
    return JsonResponse(Error("; ".join(messages)), HTTPStatus.UNPROCESSABLE_ENTITY)


async def _handle_input_error(_: Request, error: TransomError) -> Response:
    return JsonResponse(Error(str(error)), HTTPStatus.UNPROCESSABLE_ENTITY)


async def _handle_database_error(_: Request, error: TransomError) -> Response:
    """The message names the database's host or path, so only the log gets it."""
    log.warning("%s", error)
    return JsonResponse(Error("the database is unavailable"), HTTPStatus.SERVICE_UNAVAILABLE)
