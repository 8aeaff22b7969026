"""Encodes dataclasses as JSON or CSV."""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import date, datetime
from typing import Any

from fastapi import Response
from pydantic.alias_generators import to_snake

from transom.server.reports.csv_export import CSV_FILE_ENCODING, format_cell

CSV_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {}}}}
"""The OpenAPI description of a route that takes `format=csv`."""


class JsonResponse(Response):
    """Unlike FastAPI's encoder, this writes the offset 0 as `+00:00`. Python 3.10 cannot parse `Z`."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return encode_json(content).encode()


def encode_json(content: object) -> str:
    """Return one line of ASCII."""
    return json.dumps(content, default=_convert_value, separators=(",", ":"), allow_nan=False)


def create_csv_response(item_type: type[Any], items: Iterable[object]) -> Response:
    """Return a download with one column for each field of the dataclass `item_type`."""
    columns = [field.name for field in fields(item_type)]
    rows = ([_convert_cell(getattr(item, column)) for column in columns] for item in items)
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(columns)
    writer.writerows(rows)
    headers = {"Content-Disposition": f'attachment; filename="transom-{to_snake(item_type.__name__)}.csv"'}
    return Response(stream.getvalue().encode(CSV_FILE_ENCODING), media_type="text/csv", headers=headers)


def _convert_value(value: object) -> object:
    return _format_time(value) if isinstance(value, date) else vars(value)


def _convert_cell(value: object) -> object:
    return _format_time(value) if isinstance(value, date) else format_cell(value)


def _format_time(value: date) -> str:
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value.isoformat()
