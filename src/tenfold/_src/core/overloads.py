"""How functions written for dense tensors come to take other kinds, such as ragged ones.

A function marked `overloadable` runs as it is written. Only if that fails, as it does when an argument cannot be
converted to a dense tensor, are its arguments searched for a type that has an overload.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# For a function and a type, what to call in the function's place.
_overloads: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}
# For a type, `handler(function, *operands)`, which applies a function of dense operands element by element.
ELEMENTWISE_HANDLERS: dict[type, Callable[..., Any]] = {}
# The user's overloads, latest last. Each takes the function, the names of its elementwise operands and a call's
# `BoundArguments`, and gives the result or `NotImplemented`.
USER_RULES: list[Callable[..., Any]] = []


class Irregular:
    """A kind of tensor that is never converted to a dense one implicitly."""

    __slots__ = ()
    is_tensor_like = True
    # NumPy defers to this object in `array + tensor`.
    __array_ufunc__ = None
    # The call that makes a dense tensor of `x`, for error messages.
    _densified_by: ClassVar[str]


def _candidates(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        yield from value if isinstance(value, list | tuple) else [value]


def _handler_for(handlers: dict[type, Callable[..., Any]], values: Iterable[object]) -> Callable[..., Any] | None:
    return next((handlers[kind] for x in _candidates(values) for kind in handlers if isinstance(x, kind)), None)


def _with_fallback(function: Callable[..., object], operands: tuple[str, ...]) -> Any:
    # Keras 2 writes the closure of a `Lambda` layer's function as JSON, so the overloads are kept out of it.
    @functools.wraps(function)
    def dispatcher(*args: object, **kwargs: object) -> object:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError):
            values = (*args, *kwargs.values())
            handler = _handler_for(_overloads[dispatcher], values)
            generic = _handler_for(ELEMENTWISE_HANDLERS, values) if operands else None
            if handler is None and generic is None and not USER_RULES:
                raise
            call = inspect.signature(function).bind(*args, **kwargs)
            for rule in reversed(USER_RULES):
                if (result := rule(dispatcher, operands, call)) is not NotImplemented:
                    return result
            if handler is None and generic is None:
                raise
        call.apply_defaults()
        if handler is not None:
            return handler(*[value for name, value in call.arguments.items() if name != "name"])

        def on_dense(*dense: object) -> object:
            call.arguments.update(zip(operands, dense, strict=True))
            return function(*call.args, **call.kwargs)

        assert generic is not None
        return generic(on_dense, *[call.arguments[name] for name in operands])

    _overloads[dispatcher] = {}
    return dispatcher


def is_overloadable(function: Callable[..., Any]) -> bool:
    return function in _overloads


def overloadable(function: F) -> F:
    """Let `overload` give `function` other implementations."""
    return _with_fallback(function, ())


def elementwise(*operands: str) -> Callable[[F], F]:
    """`overloadable`, for a function that works element by element on the named arguments. It needs no overloads."""
    return lambda function: _with_fallback(function, operands)


def overload(function: Callable[..., Any], kind: type) -> Callable[[F], F]:
    """Use the decorated function where `function` is given a `kind`, by itself or in a list.

    It gets all of the arguments but `name`, by position and with the defaults filled in.
    """

    def register(handler: F) -> F:
        _overloads[function][kind] = handler
        return handler

    return register
