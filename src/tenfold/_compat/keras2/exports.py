"""TensorFlow's decorators that wrap functions, and those that record public names. Keras 2 serialises by these."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from tenfold._compat.keras2 import op_names
from tenfold._src.staging.function import Function

T = TypeVar("T")

_by_name: dict[str, Any] = {}


class Decoration(NamedTuple):
    decorated_target: Any
    decorator_argspec: Any


def make_decorator(
    target: Any,
    decorator_func: Any,
    decorator_name: str | None = None,
    decorator_doc: str = "",
    decorator_argspec: Any = None,
) -> Any:
    """`functools.wraps`, in a form that `unwrap` undoes."""
    own = dict(vars(decorator_func))
    functools.update_wrapper(decorator_func, target)
    vars(decorator_func).update(own, _tf_decorator=Decoration(target, decorator_argspec), __wrapped__=target)
    # That of a method's function would still have `self`.
    vars(decorator_func).pop("__signature__", None)
    if decorator_argspec is not None:
        decorator_func.__signature__ = _signature_from(decorator_argspec)
    elif hasattr(target, "__signature__") and not inspect.ismethod(target):
        decorator_func.__signature__ = target.__signature__
    if inspect.ismethod(target):
        decorator_func.__self__ = target.__self__
    return decorator_func


def _signature_from(spec: inspect.FullArgSpec) -> inspect.Signature:
    """A method's spec has `self`, which its decorator does not take."""
    make, names = inspect.Parameter, spec.args[spec.args[:1] == ["self"] :]
    defaults = dict(zip(names[::-1], (spec.defaults or ())[::-1], strict=False)) | (spec.kwonlydefaults or {})
    kinds = make.POSITIONAL_OR_KEYWORD, make.VAR_POSITIONAL, make.KEYWORD_ONLY, make.VAR_KEYWORD
    groups: Any = zip(kinds, (names, [spec.varargs], spec.kwonlyargs, [spec.varkw]), strict=True)
    return inspect.Signature(
        [make(name, kind, default=defaults.get(name, make.empty)) for kind, group in groups for name in group if name]
    )


def _decoration_of(target: Any) -> Any:
    if isinstance(target, Function):
        return Decoration(target.python_function, None)
    return getattr(target, "_tf_decorator", None)


def unwrap(maybe_tf_decorator: Any) -> tuple[list[Decoration], Any]:
    """The decorations from the outermost, and what they decorate."""
    decorations, target = [], maybe_tf_decorator
    while isinstance(decoration := _decoration_of(target), Decoration):
        decorations.append(decoration)
        target = decoration.decorated_target
    return decorations, target


class Export:
    """A decorator that gives a function or class its public names in `api`."""

    def __init__(self, api: str, *names: str, v1: Sequence[str] | None = None, **options: Any) -> None:
        self._attribute, self._names, self._v1_names = _attribute_for(api), names, names if v1 is None else v1

    def __call__(self, symbol: T) -> T:
        target = unwrap(symbol)[1]
        setattr(target, self._attribute, self._names)
        setattr(target, f"{self._attribute}_v1", self._v1_names)
        _by_name.update(dict.fromkeys([*self._names, *(f"compat.v1.{name}" for name in self._v1_names)], symbol))
        return symbol

    def export_constant(self, module_name: str, name: str) -> None:
        """Nothing looks a constant up by its name."""


def _attribute_for(api: str) -> str:
    return "_keras_api_names" if api == "keras" else "_tf_api_names"


def deprecated_endpoints(*names: str) -> Callable[[T], T]:
    """These names of the decorated object are never its canonical one."""

    def mark(symbol: Any) -> Any:
        symbol._tf_deprecated_api_names = names
        return symbol

    return mark


def get_canonical_name_for_symbol(
    symbol: Any, api_name: str = "tensorflow", add_prefix_to_v1_names: bool = False
) -> str | None:
    if api_name != "keras" and (name := op_names.name_of(symbol)):
        return name if add_prefix_to_v1_names else name.removeprefix("compat.v1.")
    marks, attribute = getattr(unwrap(symbol)[1], "__dict__", {}), _attribute_for(api_name)
    deprecated = marks.get("_tf_deprecated_api_names", ())
    for key, prefix in ((attribute, ""), (f"{attribute}_v1", "compat.v1." if add_prefix_to_v1_names else "")):
        if names := marks.get(key):
            return prefix + min(names, key=deprecated.__contains__)
    return None


def get_symbol_from_name(name: str) -> Any:
    return _by_name.get(name) or op_names.function_called(name)


def contextmanager(function: Callable[..., Any]) -> Any:
    return make_decorator(function, contextlib.contextmanager(function))


def unchanged(symbol: T) -> T:
    """For the decorators that only steer TensorFlow's generator of documentation."""
    return symbol


def deprecated(date: str | None, instructions: str, warn_once: bool = True) -> Callable[[T], T]:
    return unchanged
