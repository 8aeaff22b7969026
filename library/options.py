"""Validates method names and keyword arguments against the limits that the configuration file uses."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
import numpy as np

from transom.algorithms.registry import MethodChoice, choose_method
from transom.common.config.scalars import format_suggestion
from transom.common.config.type_info import TypeInfo
from transom.hal.camera.recording import MAX_FPS

MIN_FPS = 0.1
FrameRate = Annotated[float, msgspec.Meta(ge=MIN_FPS, le=MAX_FPS)]
TYPE_DESCRIPTIONS = {bool: "True or False", int: "an integer", float: "a number"}


def convert_argument(name: str, value: object, annotation: Any) -> Any:
    """Return `value` as the type of `annotation`. A NumPy scalar counts as the Python one.

    Raises:
        ValueError: `value` has another type, or is outside the limits in `annotation`.
    """
    try:
        return msgspec.convert(value.item() if isinstance(value, np.generic) else value, annotation)
    except msgspec.ValidationError:
        raise ValueError(f"{name} must be {_describe_annotation(annotation)}, got {value!r}") from None


def choose_validated_method(
    role: str,
    name: str,
    valid_names: Sequence[str],
    options: Mapping[str, object],
    excluded_options: Collection[str] = (),
) -> MethodChoice:
    """Return the method `name` of `role`, with `options` in place of its defaults.

    Args:
        role: A role of the registry.
        name: The caller's method name.
        valid_names: The methods of `role` that the caller may choose.
        options: The caller's keyword arguments.
        excluded_options: Options that have an effect only in the appliance.

    Raises:
        TypeError: The method has no option with the name of one of `options`.
        ValueError: `name` is not in `valid_names`, or the value of an option is invalid.
    """
    if name not in valid_names:
        raise ValueError(f"{name!r} is not a known method; {format_suggestion(str(name), valid_names)}")
    fields = msgspec.structs.fields(choose_method(role, name).method.options)
    fields_by_key = {field.encode_name: field for field in fields if field.name not in excluded_options}
    values = {}
    for key, value in options.items():
        if key not in fields_by_key:
            raise TypeError(f"{name} has no option {key!r}; {format_suggestion(key, list(fields_by_key))}")
        field = fields_by_key[key]
        values[field.name] = convert_argument(key, value, field.type)
    return choose_method(role, name, **values)


def _describe_annotation(annotation: Any) -> str:
    type_info = TypeInfo.from_annotation(annotation)
    if get_origin(type_info.base_type) is Literal:
        return "one of " + ", ".join(map(repr, get_args(type_info.base_type)))
    description = TYPE_DESCRIPTIONS.get(type_info.base_type, str(type_info.base_type))
    limits = type_info.format_range()
    return f"{description} of {limits}" if limits else description
