"""A numba decorator that imports numba and compiles the function on the first call."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, overload

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

DEFAULT_NUMBA_OPTIONS = {"cache": True, "fastmath": True, "nogil": True, "error_model": "numpy"}


class _LazyKernel:
    """Defers the import of numba, which uses about 100 MiB even if no kernel runs."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = DEFAULT_NUMBA_OPTIONS | options

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        return numba.njit(**self._options)(self._function)

    @property
    def _numba_type_(self) -> Any:
        """The attribute that numba reads when one kernel calls another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)


@overload
def kernel(function: FunctionT, /) -> FunctionT: ...
@overload
def kernel(**options: Any) -> Callable[[FunctionT], FunctionT]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Mark a function as a numba kernel: `@kernel`, or `@kernel(...)` with options of `numba.njit`."""
    if function is None:
        return lambda decorated_function: _LazyKernel(decorated_function, options)
    return _LazyKernel(function, options)
