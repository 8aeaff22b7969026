"""The Jinja environment of the static report and the weekly e-mail."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from transom.server.reports.formatting import format_duration, format_number, format_percent

templates = Environment(
    loader=PackageLoader("transom.server.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
templates.filters.update(number=format_number, percent=format_percent, duration=format_duration)
