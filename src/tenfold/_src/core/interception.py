"""Wrapping a function in place, for features that few programs use.

The function stays the same object, so those who imported it earlier get the wrapper too, and a program that never
asks for the feature pays nothing.
"""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable
from typing import Any

# Takes the function as it was, and the arguments of a call. It gives the call's result.
Interceptor = Callable[[Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

_TEMPLATE = """
def outer({cells}):
    def intercepted(*args, _interceptor, _original, **kwargs):
        if False:
            ({cells})
        return _interceptor(_original, args, kwargs)
    return intercepted
"""


@functools.cache
def _wrapper_code(cells: int) -> types.CodeType:
    """A function's code can be replaced only by code with as many free variables."""
    names: dict[str, Any] = {}
    source = _TEMPLATE.format(cells="".join(f"cell{position}," for position in range(cells)))
    exec(compile(source, __file__, "exec"), names)
    return names["outer"](*[None] * cells).__code__


def intercept(function: Any, interceptor: Interceptor) -> None:
    """From now on, have `interceptor` answer each call of the Python function `function`."""
    original = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__, original.__qualname__ = function.__kwdefaults__, function.__qualname__
    function.__signature__ = inspect.signature(function)
    function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), "_interceptor": interceptor, "_original": original}
    function.__code__ = _wrapper_code(len(function.__closure__ or ()))


def source_file(function: Any) -> str:
    """The file that defines a function, whatever has wrapped or intercepted it. It is empty if there is none."""
    function = inspect.unwrap(function)
    while "_original" in (getattr(function, "__kwdefaults__", None) or ()):
        function = function.__kwdefaults__["_original"]
    return getattr(getattr(function, "__code__", None), "co_filename", "")


# The public functions and classes that have been loaded, and who wants to hear of later ones.
_published: list[Any] = []
_watchers: list[Callable[[Any], None]] = []


def note_published(value: Any) -> None:
    _published.append(value)
    for watcher in _watchers:
        watcher(value)


def watch_published(watcher: Callable[[Any], None]) -> None:
    """Call `watcher` on each public function and class, now or else when its namespace is loaded."""
    _watchers.append(watcher)
    for value in _published:
        watcher(value)
