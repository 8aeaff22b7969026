"""Introspection of the type annotations in a configuration schema."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import Meta

from transom.common.config.section import ConfigValidationError, MethodSelector


class _BoundType(NamedTuple):
    meta_attribute: str
    description: str
    is_satisfied: Callable[[Any, Any], bool]


BOUND_TYPES = (
    _BoundType("ge", "at least", operator.ge),
    _BoundType("gt", "over", operator.gt),
    _BoundType("le", "at most", operator.le),
    _BoundType("lt", "under", operator.lt),
)


@dataclass
class TypeInfo:
    """An annotation with its `Annotated` and `| None` wrappers unpacked."""

    base_type: Any
    is_optional: bool = False
    method_selector: MethodSelector | None = None
    metas: list[Meta] = field(default_factory=list)

    @classmethod
    def from_annotation(cls, annotation: Any) -> "TypeInfo":
        info = cls(annotation)
        while get_origin(info.base_type) in (Annotated, Union, UnionType):
            arguments = get_args(info.base_type)
            if get_origin(info.base_type) is Annotated:
                info.base_type = arguments[0]
                info._add_metadata(arguments[1:])
            else:
                (info.base_type,) = (argument for argument in arguments if argument is not NoneType)
                info.is_optional = True
        return info

    @property
    def is_section(self) -> bool:
        """Whether the value is a struct whose fields are YAML keys."""
        is_struct = isinstance(self.base_type, type) and issubclass(self.base_type, msgspec.Struct)
        return is_struct and self.method_selector is None

    def get_meta_attribute(self, name: str) -> Any:
        """Return the attribute `name` of the outermost `Meta` that sets it, or None."""
        for meta in self.metas:
            if getattr(meta, name) is not None:
                return getattr(meta, name)
        return None

    def format_range(self) -> str:
        """Return the numeric limits, such as "at least 0 and at most 1", or "" if there are none."""
        return " and ".join(f"{bound_type.description} {limit:g}" for bound_type, limit in self._get_bounds())

    def check_limits(self, value: Any) -> None:
        """Raise `ConfigValidationError` if `value` violates a range, pattern or length limit."""
        extra = self.get_meta_attribute("extra") or {}
        hint = f"; {extra['hint']}" if "hint" in extra else ""
        if not all(bound_type.is_satisfied(value, limit) for bound_type, limit in self._get_bounds()):
            raise ConfigValidationError(f"is {value:g}, and must be {self.format_range()}{hint}")
        pattern = self.get_meta_attribute("pattern")
        if pattern and not re.search(pattern, value):
            raise ConfigValidationError(f"{value!r} cannot be used{hint}")
        min_length = self.get_meta_attribute("min_length")
        if min_length is not None and len(value) < min_length:
            raise ConfigValidationError(f"has {len(value)} entries; give at least {min_length}")
        max_length = self.get_meta_attribute("max_length")
        if max_length is not None and len(value) > max_length:
            raise ConfigValidationError(f"has {len(value)} entries; give at most {max_length}")

    def _add_metadata(self, metadata: tuple[Any, ...]) -> None:
        for item in metadata:
            if isinstance(item, Meta):
                self.metas.append(item)
            elif isinstance(item, MethodSelector):
                self.method_selector = item

    def _get_bounds(self) -> list[tuple[_BoundType, float]]:
        bounds = []
        for bound_type in BOUND_TYPES:
            limit = self.get_meta_attribute(bound_type.meta_attribute)
            if limit is not None:
                bounds.append((bound_type, limit))
        return bounds
