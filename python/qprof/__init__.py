"""qprof's markers for Python.

    with qprof.region("solve"):
        ...

    @qprof.region
    def setup(): ...

Count flops and bytes with `qplot run -- python3 script.py`.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import operator
import os
from typing import Any, Callable, TypeVar, cast, overload

__all__ = ["Region", "begin", "end", "iterations", "model", "region"]

_Function = TypeVar("_Function", bound=Callable[..., Any])

# The build fills these in.
_SONAME = "libqprof.so.@PROJECT_VERSION_MAJOR@"
_LIBRARY_FOLDER = "@QPROF_PYTHON_TO_LIB@"


def _load() -> ctypes.PyDLL:
    """A copy that is loaded already comes first, so that C code shares its regions. PyDLL keeps the
    interpreter's lock, which another thread could otherwise take for milliseconds of a region's time."""
    beside = os.path.join(os.path.dirname(os.path.realpath(__file__)), _LIBRARY_FOLDER, _SONAME)
    for name, mode in (_SONAME, os.RTLD_NOLOAD), (beside, 0), (_SONAME, 0):
        try:
            return ctypes.PyDLL(name, mode)
        except OSError:
            continue
    raise ImportError(f"cannot load {_SONAME}; import qprof from where it was installed, "
                      "or add the library's folder to LD_LIBRARY_PATH")


def _bind(name: str, *parameters: type) -> Callable[..., None]:
    function = getattr(_library, name)
    function.argtypes, function.restype = parameters, None
    return cast(Callable[..., None], function)


_library = _load()
_begin = _bind("qprof_begin", ctypes.c_char_p)
_end = _bind("qprof_end", ctypes.c_char_p)
_iterations = _bind("qprof_iterations", ctypes.c_longlong)
_model = _bind("qprof_model", ctypes.c_double, ctypes.c_double)


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a region's name must be a str, not {type(name).__name__}")
    if "\0" in name:
        raise ValueError("a region's name cannot hold a NUL; remove it")
    return name.encode("utf-8", "backslashreplace")


def begin(name: str) -> None:
    """Begin a call of the region `name`."""
    _begin(_encode(name))


def end(name: str) -> None:
    """End the call that this thread began last under that name."""
    _end(_encode(name))


def iterations(trips: int) -> None:
    """Add loop trips to the innermost open call."""
    _iterations(operator.index(trips))


def model(flops: float = -1, ram_bytes: float = -1) -> None:
    """Declare the work of the innermost open call. A figure that is left out stays unknown."""
    _model(float(flops), float(ram_bytes))


class Region:
    """A region as a context manager or a decorator. It may be used again, recursively and on any thread."""

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _begin(self._name)

    def __exit__(self, *exception: object) -> None:
        _end(self._name)

    def __call__(self, function: _Function) -> _Function:
        if any(is_lazy(function) for is_lazy in
               (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)):
            raise TypeError("a call of a generator or a coroutine does none of its work; "
                            "put `with qprof.region(...)` around the code that runs it")

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(_Function, marked)


@overload
def region(name: str) -> Region: ...


@overload
def region(name: _Function) -> _Function: ...


def region(name: str | Callable[..., Any]) -> Region | Callable[..., Any]:
    """Mark a `with` block or a function. As a bare decorator, it names the region after the function."""
    return Region(name.__qualname__)(name) if callable(name) else Region(name)
