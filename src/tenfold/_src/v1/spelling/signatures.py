"""Giving a function the signature that TensorFlow 1 had for it.

A signature is written as its parameters with spaces between them, each of which is passed on by its name:

    axis=None            a parameter and its default
    dim>axis=None        one that is passed on under another name. Only one of those for `axis` may be given
    -optimize=True       one that has no bearing on the result
    +blank_index=-1      no parameter: a value that is always passed
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any

from tenfold._src.core import dtypes


def with_signature(target: Callable[..., Any], name: str, written: str, doc: str | None) -> Callable[..., Any]:
    parameters: list[Parameter] = []
    passed_as: dict[str, str] = {}
    fixed: dict[str, Any] = {}
    for each in written.split():
        names, _, default = each.lstrip("+-").partition("=")
        old, _, new = names.partition(">")
        if each.startswith("+"):
            fixed[old] = _value(default)
            continue
        parameters.append(Parameter(old, Parameter.POSITIONAL_OR_KEYWORD, default=_value(default)))
        if not each.startswith("-"):
            passed_as[old] = new or old
    signature = Signature(parameters)
    defaults = {each.name: each.default for each in parameters if each.name in passed_as}
    # `None` stands for the target's own default, if it has one.
    required = {each.name for each in inspect.signature(target).parameters.values() if each.default is each.empty}
    preset = {new: None for new in passed_as.values() if new in required} | fixed
    preset |= {passed_as[old]: default for old, default in defaults.items() if default is not None}

    def function(*args: Any, **kwargs: Any) -> Any:
        try:
            arguments = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{name}{signature}: {error}") from None
        given: dict[str, str] = {}
        for old, value in arguments.items():
            if value is not None and old in passed_as and given.setdefault(passed_as[old], old) != old:
                raise ValueError(f"Cannot specify both '{given[passed_as[old]]}' and '{old}' in `{name}`. Give one.")
        values = preset | {new: arguments[old] for new, old in given.items()}
        return target(**{new: None if value is Parameter.empty else value for new, value in values.items()})

    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def spelled(written: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a function of the parameters that remain, once those with two names have one."""
    return lambda target: with_signature(target, target.__name__, written, target.__doc__)


def _value(written: str) -> Any:
    if not written:
        return Parameter.empty
    return dtypes.as_dtype(written.removeprefix("tf.")) if written.startswith("tf.") else ast.literal_eval(written)
