"""Objects that make their own text, which may show tensors: those with a `__repr__` of the user's, and exceptions."""

from __future__ import annotations

import dataclasses
import functools
import operator
from collections.abc import Callable
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ops.debug.debugging import Phrase
from tenfold._src.staging.conversion.origins import Origin, origin_of
from tenfold._src.staging.hooks import calls
from tenfold._src.staging.journal.places import ATOMS, CONTAINERS, class_attribute
from tenfold._src.staging.values.on_host import depends_on_tensors, text_of
from tenfold._src.staging.values.proxies import StagedText
from tenfold._src.staging.values.staged_shape import StagedShape, StagedSize
from tenfold._src.staging.values.structures import is_record, take_apart

_MAX_DEPTH = 8
_Shows = Callable[[object], str]


@dataclasses.dataclass
class _Shown:
    """Takes the place of an object whose `str` and `repr` have been traced."""

    text: str
    representation: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return self.representation


def shown(value: Any, shows: _Shows | None = None, depth: int = 0) -> object:
    """What to give `text_of` in place of `value`. `shows` is `str` or `repr`, if it is known which will be called."""
    if type(value) in (StagedShape, StagedSize) and context.journal.is_for_saving:
        return TensorShape(value) if isinstance(value, TensorShape) else None  # A saved graph cannot call Python.
    if context.graph is None or type(value) in ATOMS or isinstance(value, TensorLike | str) or depth > _MAX_DEPTH:
        return value
    if shows and (text := _own_text(value, shows)) is not None:
        return made_in_trace(_Shown(text, text))
    if not shows and StagedText in map(type, both := [_own_text(value, str), _own_text(value, repr)]):
        return made_in_trace(_Shown(both[0] or str(value), both[1] or repr(value)))
    if not (isinstance(value, (*CONTAINERS, tuple)) or is_record(value)):
        return value
    layout, items = take_apart(value)
    replaced = [shown(item, shows and repr, depth + 1) for item in items]
    return value if all(map(operator.is_, replaced, items)) else made_in_trace(layout.build(replaced))


def formatted(value: object, spec: str = "") -> str:
    """`format(value, spec)`."""
    if type(value) not in ATOMS:
        if method := _users_method(value, "__format__"):
            return method(spec)
        if type(value).__format__ is object.__format__ and not spec:
            value = shown(value, str)
    return text_of(format, value, spec)


def join(*parts: str) -> str:
    return "".join(parts)


def as_message(value: object) -> object:
    """An assertion's argument. An f-string of scalars is left for the op to word, so that it needs no host call."""
    if type(value) is list and StagedText in map(type, value):
        return made_in_trace(list(map(as_message, value)))
    if type(value) is not StagedText:
        return value
    parts = [_as_scalar(part) for part in (value.arguments if value.render is join else [value])]
    return value if StagedText in map(type, parts) else Phrase(parts)


def _as_scalar(part: object) -> object:
    if type(part) is StagedText and part.render is format:
        value, spec = part.arguments
        if isinstance(value, Tensor) and value.dims == () and value.dtype in dtypes.REAL and type(spec) is str:
            return part if spec else value
    return part


def _own_text(value: object, shows: _Shows) -> str | None:
    is_repr = shows is repr or type(value).__str__ is object.__str__
    if method := _users_method(value, "__repr__" if is_repr else "__str__"):
        return method()
    if isinstance(value, BaseException):
        parts = shown(value.args), made_in_trace(dict(vars(value)))
        if depends_on_tensors(parts):
            return text_of(functools.partial(_exception_text, type(value), shows), *parts)
    return None


def _users_method(value: object, name: str) -> Callable[..., str] | None:
    method = class_attribute(type(value), name)
    is_users = calls.is_convertible(method) and origin_of(method.__code__.co_filename) is Origin.USER
    return functools.partial(calls.invoke, method, value) if is_users else None


def _exception_text(
    kind: type[BaseException], shows: _Shows, args: tuple[object], attributes: dict[str, object]
) -> str:
    error = kind.__new__(kind, *args)
    error.args = args
    vars(error).update(attributes)
    return shows(error)
