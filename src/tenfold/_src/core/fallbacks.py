"""Letting another library answer the calls that fail, as Keras 2 does for ops on its symbolic tensors.

`overloads` serves the types that tenfold knows. A fallback sees any call of a function that has been opened to it.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from tenfold._src.core.context import context
from tenfold._src.core.interception import Arguments, Keywords, Rescue, is_rescuing, rescue_failures
from tenfold._src.core.source import PACKAGE_FOLDER

F = TypeVar("F", bound=Callable[..., Any])

# Each takes a function and the arguments with which it failed, and gives the result or `NotImplemented`.
GLOBAL_FALLBACKS: list[Callable[[Callable[..., Any], Arguments, Keywords], Any]] = []


def own_fallbacks(function: Callable[..., Any]) -> list[Rescue]:
    """The fallbacks of this function alone, which come before the global ones. Append to the list to add one."""
    return vars(getattr(function, "__func__", function)).setdefault("_fallbacks", [])


def fall_back(function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """What the first fallback that takes this call gives, or `NotImplemented`."""
    shared: list[Callable[..., Any]] = [functools.partial(each, function) for each in GLOBAL_FALLBACKS]
    for fallback in own_fallbacks(function) + shared:
        if (result := fallback(args, kwargs)) is not NotImplemented:
            return result
    return NotImplemented


def with_fallbacks(function: F) -> F:
    """Decorate a library's function, so that a call that raises `TypeError` or `ValueError` goes to the fallbacks."""

    @functools.wraps(function)
    def dispatcher(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError):
            if (result := fall_back(dispatcher, args, kwargs)) is NotImplemented:
                raise
            return result

    vars(dispatcher)["_fallbacks"] = []
    return dispatcher  # type: ignore[return-value]


def open_to_fallbacks(function: Callable[..., Any], answer: Rescue | None = None) -> None:
    """Send the failed calls of one of tenfold's functions to the fallbacks, or to `answer`."""
    rescue_failures(function, functools.partial(_if_outermost, answer or functools.partial(fall_back, function)))


def _if_outermost(answer: Rescue, args: Arguments, kwargs: Keywords) -> Any:
    """Fallbacks get the function that the program called, and not those of which tenfold has composed it."""
    caller = sys._getframe(1).f_back
    while caller is not None and caller.f_code.co_filename.startswith(PACKAGE_FOLDER):
        if is_rescuing(caller):
            return NotImplemented
        caller = caller.f_back
    return answer(args, kwargs)


def for_types(function: Callable[..., Any], *kinds: type) -> Callable[[F], F]:
    """Use the decorated function where `function` fails on one of `kinds`, by itself or in a list."""

    def register(handler: F) -> F:
        def fallback(args: Arguments, kwargs: Keywords) -> Any:
            given = (*args, *kwargs.values())
            items = [item for value in given for item in (value if isinstance(value, list | tuple) else [value])]
            if not any(isinstance(item, kinds) for item in items):
                return NotImplemented
            journal = context.journal
            return handler(*args, **kwargs) if journal is None else journal.invoke(handler, *args, **kwargs)

        own_fallbacks(function).append(fallback)
        return handler

    return register
