"""Connects the configuration decoder to the method registry."""

from functools import partial
from typing import Any

import msgspec

from transom.algorithms.defaults import DEFAULT_METHODS
from transom.algorithms.registry import Options, choose_method, find_method, list_methods
from transom.common.config.section import MethodSelector


def create_method_selector(role: str) -> MethodSelector:
    """Return the annotation for a field that selects a registered method of `role`."""

    def find_options_type(name: str) -> type[Options] | None:
        method = find_method(role, name)
        return method.options if method else None

    return MethodSelector(
        default_name=DEFAULT_METHODS[role],
        list_names=lambda: [method.name for method in list_methods(role)],
        find_options_type=find_options_type,
        create_value=lambda name, options: choose_method(role, name, **msgspec.structs.asdict(options)),
    )


def create_default_method_field(role: str) -> Any:
    """Return a struct field whose default is the default method of `role`, imported on first use."""
    return msgspec.field(default_factory=partial(choose_method, role, DEFAULT_METHODS[role]))
