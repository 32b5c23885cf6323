"""Wrapping a function in place, for features that few programs use.

The function stays the same object, so those who imported it earlier get the wrapper too, and a program that never
asks for the feature pays nothing. However many features wrap it, an eager call that succeeds costs one more frame.
"""

from __future__ import annotations

import functools
import inspect
import os
import types
from collections.abc import Callable
from typing import Any

from tenfold._src.core.context import context

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
# Takes the function as it was, and the arguments of a call. It gives the call's result.
Interceptor = Callable[[Callable[..., Any], Arguments, Keywords], Any]
# Takes the arguments of a call that has failed. It gives the result, or `NotImplemented` to let the error go on.
Rescue = Callable[[Arguments, Keywords], Any]

# Keras stores a function as its bytecode, and rebuilds it among other globals, perhaps on TensorFlow. Such a copy
# lacks `HOOKS`, and calls the public function instead.
_TEMPLATE = """
def outer({cells}):
    def intercepted(*args, **kwargs):
        if False:
            ({cells})
        try:
            return (HOOKS.eager if HOOKS.context.graph is None else HOOKS.in_graph)(*args, **kwargs)
        except Exception:
            if "HOOKS" in globals():
                if HOOKS.rescue is None or (result := HOOKS.rescue(args, kwargs)) is NotImplemented:
                    raise
                return result
        import operator, tensorflow
        return operator.attrgetter("PATH")(tensorflow)(*args, **kwargs)
    return intercepted
"""
# No file has this name, so nothing takes another function's lines for the wrapper's source.
_WRAPPER_FILE = os.path.join(os.path.dirname(__file__), "<interception>")


class _Hooks:
    """What a wrapper calls."""

    __slots__ = ("context", "eager", "in_graph", "original", "rescue")

    def __init__(self, original: Callable[..., Any]) -> None:
        self.context = context
        self.original = self.eager = self.in_graph = original
        self.rescue: Rescue | None = None


_hooks: dict[Any, _Hooks] = {}
_rescuing: set[types.CodeType] = set()


@functools.cache
def _wrapper_code(cells: int) -> types.CodeType:
    """A function's code can be replaced only by code with as many free variables."""
    names: dict[str, Any] = {}
    source = _TEMPLATE.format(cells="".join(f"cell{position}," for position in range(cells)))
    exec(compile(source, _WRAPPER_FILE, "exec"), names)
    return names["outer"](*[None] * cells).__code__


def _hooks_of(function: Any) -> _Hooks:
    """Wraps the function, if nothing has yet."""
    if function in _hooks:
        return _hooks[function]
    original = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__, original.__qualname__ = function.__kwdefaults__, function.__qualname__
    name = f"_hooks_{len(_hooks)}"
    hooks = _hooks[function] = function.__globals__[name] = _Hooks(original)
    filled = {"HOOKS": name, "PATH": f"{function.__module__}.{function.__qualname__}".removeprefix("tenfold.")}
    code = _wrapper_code(len(function.__closure__ or ()))
    function.__signature__ = inspect.signature(function)
    function.__code__ = code.replace(
        co_name=function.__name__,
        co_names=tuple(filled.get(each, each) for each in code.co_names),
        co_consts=tuple(filled.get(each, each) for each in code.co_consts),
    )
    function.__defaults__ = function.__kwdefaults__ = None
    return hooks


def intercept(function: Any, interceptor: Interceptor, only_in_graphs: bool = False) -> None:
    """From now on, have `interceptor` answer each call of the Python function `function`."""

    def around(inner: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args, **kwargs: interceptor(inner, args, kwargs)

    hooks = _hooks_of(function)
    hooks.in_graph = around(hooks.in_graph)
    if not only_in_graphs:
        hooks.eager = around(hooks.eager)


def rescue_failures(function: Any, rescue: Rescue) -> None:
    """From now on, offer `rescue` each call of the Python function `function` that raises."""
    _hooks_of(function).rescue = rescue
    _rescuing.add(function.__code__)


def is_rescuing(frame: types.FrameType) -> bool:
    """Whether this is the frame of a call whose failure would be offered to a rescue."""
    return frame.f_code in _rescuing


def original_of(function: Any) -> Any:
    """The function as it was before it was intercepted."""
    return _hooks[function].original if function in _hooks else function


def source_file(function: Any) -> str:
    """The file that defines a function, whatever has wrapped or intercepted it. It is empty if there is none."""
    return getattr(getattr(original_of(inspect.unwrap(function)), "__code__", None), "co_filename", "")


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
