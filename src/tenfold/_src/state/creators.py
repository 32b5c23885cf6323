"""The stack of variable creators, through which every request for a variable passes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from tenfold._src.core.backend import routing
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.placement import HOST, placed_on
from tenfold._src.core.tensor import Tensor

Creator = Callable[..., Any]


class _Stack(threading.local):
    creators: tuple[Creator, ...] = ()


_stack = _Stack()


def active_creators() -> tuple[Creator, ...]:
    """This thread's creators, outermost first."""
    return _stack.creators


def set_creators(creators: tuple[Creator, ...]) -> None:
    """Replace the whole stack, until it is set again."""
    _stack.creators = creators


@contextlib.contextmanager
def using_creators(creators: tuple[Creator, ...]) -> Iterator[None]:
    """Replace the whole stack, for code that runs later or elsewhere on behalf of whoever had `creators`."""
    before = _stack.creators
    try:
        _stack.creators = creators
        yield
    finally:
        _stack.creators = before


@contextlib.contextmanager
def variable_creator_scope(variable_creator: Creator) -> Iterator[None]:
    """A scope in which this thread's `tf.Variable(...)` calls `variable_creator(next_creator, **request)`.

    Whatever that returns is the result. It may pass the request on to `next_creator`, changed or not, which is
    the creator of the enclosing scope or, in the end, the one that makes a plain variable.
    """
    if not callable(variable_creator):
        raise TypeError(
            f"A variable creator must be a function `creator(next_creator, **request)`, but got {variable_creator!r}. "
            "To prefix the names of variables, use `tf.name_scope`."
        )
    with using_creators((*_stack.creators, variable_creator)):
        yield


def create(default: Callable[..., Any], request: dict[str, Any]) -> Any:
    """Pass `request` down the stack, from the innermost creator to `default`."""
    if context.journal is not None:
        context.journal.read_creators()
    next_creator = default
    for creator in _stack.creators:
        next_creator = _link(creator, next_creator)
    return next_creator(**request)


def _link(creator: Creator, next_creator: Callable[..., Any]) -> Callable[..., Any]:
    return lambda **request: _call_back(creator, next_creator, **request)


def initial_tensor(initial_value: Any, dtype: Any) -> Tensor:
    """The tensor that a request's `initial_value` stands for."""
    if callable(initial_value):
        # An initialiser runs once for each shape, so NumPy is faster than compiling it for a GPU.
        is_for_gpu = routing.is_on and context.graph is None
        with placed_on(HOST if is_for_gpu else context.device):
            initial_value = _call_back(initial_value)
    return convert_to_tensor(initial_value, dtype)


def _call_back(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """In a trace the function is staged as any callee is: its reads are guarded, and its stores replayed."""
    journal = context.journal
    return function(*args, **kwargs) if journal is None else journal.invoke(function, *args, **kwargs)
