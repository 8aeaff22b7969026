"""Base class, error type and shared field types of configuration sections."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from msgspec import Meta


class Section(msgspec.Struct, frozen=True):
    """Base class of a configuration section. Each field is a YAML key.

    A field declares its limits and description in `msgspec.Meta`. The text in `Meta(extra={"hint": ...})`
    is appended to a range or pattern error. `__post_init__` validates combinations of keys and raises
    `ConfigValidationError`.
    """


class ConfigValidationError(Exception):
    """An invalid configuration value. The message states the problem and the fix.

    Attributes:
        key: Path to the invalid key, relative to the section that raised the error.
    """

    def __init__(self, message: str, *key: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class MethodSelector:
    """Annotation for a field that selects a method by name, with the method's options beside the name.

    Attributes:
        default_name: The method to use if the section has options but no `method` key.
        list_names: Returns all valid method names.
        find_options_type: Returns the options struct of a method, or None if the name is unknown.
        create_value: Returns the field's value from a method name and its decoded options.
    """

    default_name: str
    list_names: Callable[[], Iterable[str]]
    find_options_type: Callable[[str], type[msgspec.Struct] | None]
    create_value: Callable[[str, Any], Any]


MAX_LOCATIONS = 99
"""The limit for each of lines, zones and occupancy areas."""
FRACTION_HINT = {"hint": "use fractions of the image, not pixels: divide by its width or height"}
NAME_HINT = {"hint": "use up to 64 letters, digits, spaces and - _ . ' and begin with a letter or digit"}
# The range U+0300 to U+1FFF adds the vowel signs of scripts such as Devanagari, which \w excludes.
NAME_PATTERN = r"^\w[\w\u0300-\u1fff .'-]{0,63}\Z"

Fraction = Annotated[float, Meta(ge=0, le=1, extra=FRACTION_HINT)]
Point = tuple[Fraction, Fraction]
Polygon = Annotated[tuple[Point, ...], Meta(min_length=3, max_length=64)]
Name = Annotated[str, Meta(pattern=NAME_PATTERN, extra=NAME_HINT)]
"""A user-defined name that is safe as one level of an MQTT topic."""
