"""Describes the configurable methods, and finds them by role and name."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar

import msgspec

from transom.algorithms.method_table import METHOD_MODULES

if TYPE_CHECKING:  # These import numpy and OpenCV, which reading the registry does not need.
    from transom.algorithms.geometry.view import View
    from transom.algorithms.interfaces import InferenceBackend

ROLES = tuple(METHOD_MODULES)
NUMBA_MEMORY_MB = 110


class InvalidOptionError(ValueError):
    """The value of a method's option cannot be used, such as a model file that does not exist."""

    def __init__(self, reason: str, option: str) -> None:
        super().__init__(reason, option)
        self.reason = reason
        self.option = option


class Options(msgspec.Struct, frozen=True):
    """Base class of a method's options.

    The field names are YAML keys. Give each field a default, and a `msgspec.Meta` with its limits and
    description.
    """


def _reject_model(path: Path) -> NoReturn:
    raise ValueError(f"cannot load the model {path}: Setup.load_model is not set")


@dataclass(frozen=True)
class Setup:
    """The inputs that a method is built from, besides its options.

    Attributes:
        view: The image size and the scene's scale.
        max_tracks: The capacity of the track table.
        load_model: Loads a model file into an inference runtime. Only neural detectors need it.
    """

    view: "View"
    max_tracks: int
    load_model: Callable[[Path], "InferenceBackend"] = _reject_model


OptionsT = TypeVar("OptionsT", bound=Options)
ComponentT = TypeVar("ComponentT")


@dataclass(frozen=True)
class Method(Generic[OptionsT, ComponentT]):
    """One implementation of a role.

    Annotate each instance with its options and the role's interface, as in `Method[KalmanOptions,
    MotionFilter]`, so that the type checker verifies `build` against both.

    Attributes:
        source: The publication that describes the method.
        build: Creates the component. Kernels are compiled and models loaded here, not on the first frame.
        estimate_memory_mb: The memory of the component and of the libraries that only it loads, except numba.
    """

    name: str
    role: str
    summary: str
    source: str
    options: type[OptionsT]
    build: Callable[[OptionsT, Setup], ComponentT]
    estimate_memory_mb: Callable[[OptionsT, Setup], float] = lambda options, setup: 0.0
    uses_numba: bool = False


AnyMethod = Method[Any, Any]


class MethodChoice(msgspec.Struct, frozen=True):
    """A method and its configured options."""

    method: AnyMethod
    options: Options

    def build(self, setup: Setup) -> Any:
        """Return a new component, which implements the interface of the method's role."""
        return self.method.build(self.options, setup)


def find_method(role: str, name: str) -> AnyMethod | None:
    """Return the method, or None if `role` has no method called `name`. Imports only that method's module."""
    module_name = METHOD_MODULES[role].get(name)
    return None if module_name is None else _import_method(module_name)


def list_methods(role: str) -> list[AnyMethod]:
    """Return the methods of `role`, sorted by name."""
    return [_import_method(module_name) for _, module_name in sorted(METHOD_MODULES[role].items())]


def choose_method(role: str, name: str, **options: Any) -> MethodChoice:
    """Return the method with `options`, which are not validated against their limits.

    Raises:
        LookupError: If `role` has no method called `name`.
    """
    method = find_method(role, name)
    if method is None:
        raise LookupError(
            f"unknown {role} method {name!r}; expected one of {', '.join(METHOD_MODULES[role])}"
        )
    return MethodChoice(method, method.options(**options))


def _import_method(module_name: str) -> AnyMethod:
    method: AnyMethod = importlib.import_module(f"transom.algorithms.{module_name}").METHOD
    return method
