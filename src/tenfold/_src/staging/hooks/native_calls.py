"""Calls of unconverted code. Each is overridden, refused, or made once its arguments are guarded."""

from __future__ import annotations

import functools
import sys
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.autodiff.tape import GradientTape
from tenfold._src.core import nest, nest_prefixes
from tenfold._src.core.context import context
from tenfold._src.core.shapes import TensorShape
from tenfold._src.ops.debug import debugging
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.conversion.origins import is_own_file
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.hooks import (
    access,
    builtins,
    calls,
    choices,
    comprehensions,
    containers,
    foreign,
    inspection,
    iteration,
    list_calls,
    opaque,
    purity,
    queries,
    sizes,
    texts,
)
from tenfold._src.staging.hooks.ordinary import has_no_contents
from tenfold._src.staging.hooks.ranks import call_with_ranks_if_needed
from tenfold._src.staging.journal.class_caches import cached_by_class
from tenfold._src.staging.journal.host_scalar import HostScalar, derive, is_number
from tenfold._src.staging.journal.places import CONTAINERS, UNBOUND
from tenfold._src.staging.questions import can_ask
from tenfold._src.staging.values import merged_variables
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.lists import StagedList, ready_to_flatten, with_lists
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.on_host import text_as_tensor, text_of, without_previews
from tenfold._src.staging.values.proxies import StagedText
from tenfold._src.staging.values.treedefs import varies

_BOUND_NATIVES = (types.BuiltinMethodType, types.MethodWrapperType)
_UNBOUND_NATIVES = (types.WrapperDescriptorType, types.MethodDescriptorType)
_OVERRIDABLE = (type, types.FunctionType, types.BuiltinFunctionType, type(np.prod))
# The methods of a string that give a string.
_TEXT_METHODS = frozenset(
    {"format", "join", "upper", "lower", "title", "strip", "lstrip", "rstrip", "replace", "ljust", "rjust", "zfill"}
)
_TAKE_PLAIN_TEXT = (debugging.check_numerics, debugging.assert_all_finite)
_LOG_METHODS = frozenset({"debug", "info", "warning", "error", "critical", "log"})
_OVER_SEQUENCES = frozenset({zip, enumerate, range, all, any, tuple, list, int, min, max})
_SPECIAL_NAMES = frozenset({"send", "write", "flush"})
_NESTS = frozenset({id(vars(nest)), id(vars(nest_prefixes))})
# Which argument of each of these is a function that it calls.
_CALLBACK_POSITIONS: dict[object, int] = {
    nest.map_structure: 0,
    nest_prefixes.map_structure_with_tuple_paths: 0,
    nest_prefixes.get_traverse_shallow_structure: 0,
    nest_prefixes.map_structure_up_to: 1,
    nest_prefixes.map_structure_with_tuple_paths_up_to: 1,
}


@hook
def call_native(
    function: Callable[..., object], args: Sequence[Any], kwargs: dict[str, object], is_users: bool
) -> object:
    name = getattr(function, "__name__", "")
    owner, rest = UNBOUND, args
    if isinstance(function, _BOUND_NATIVES):
        owner = function.__self__
    elif isinstance(function, _UNBOUND_NATIVES) and args:
        owner, rest = args[0], args[1:]
    if name in ("__setattr__", "__delattr__") and owner is not UNBOUND:
        access.set_plain_attribute(owner, *rest)
        return None
    if name == "__getattribute__" and owner is not UNBOUND and not isinstance(owner, type):
        return access.plain_attribute(owner, *rest)
    if isinstance(owner, CONTAINERS) and _is_container_method(type(owner), name):
        return containers.call_method(owner, name, rest, kwargs)
    receiver = args[0] if owner is UNBOUND and args and "." in getattr(function, "__qualname__", "") else owner
    if not has_no_contents(type(receiver)) and isinstance(receiver, opaque.TYPES):
        opaque.before_method(receiver, name, rest if receiver is owner else args[1:])
    if isinstance(owner, StagedText) and name not in _TEXT_METHODS:
        owner.refuse()
    if isinstance(owner, StagedText) or (isinstance(owner, str) and _may_make_staged_text(name, rest)):
        values = map(texts.shown, [*_listed(name, rest), *kwargs.values()])
        return text_of(functools.partial(_text_method, name, tuple(kwargs)), owner, *values)
    if function is map and args and any(args[0] is each for each in (str, repr, format)):
        args = (calls.traced(args[0]), *args[1:])
    if name in ("__str__", "__repr__") and len(args) == 1 and varies(args[0]):
        return calls.invoke(str if name == "__str__" else repr, args[0])
    override = builtins.OVERRIDES.get(function) if isinstance(function, _OVERRIDABLE) else None
    if function is not print and (choice := choices.in_call(args, kwargs)) is not None:
        call = functools.partial(call_native, function, is_users=is_users)
        if args and isinstance(args[0], GradientTape) and can_ask():
            # A tape changes when it is used, so only the option that the run takes can be tried.
            return call(*choices.as_asked(choice, (args, kwargs)))
        return choices.for_each_option(choice, (args, kwargs), lambda given: calls.marked_if_new(call(*given)))
    if is_users and args and (function is isinstance or function is type):
        merged_variables.note_inspected(args[0])
    if function is next or name in ("__next__", "send"):
        iterator = args[0] if (function is next or owner is UNBOUND) and args else owner
        if is_users or iteration.is_read_from_outside(iterator):
            iteration.refuse_outside_iterator(iterator)
    if override is not None and (result := override(*args, **kwargs)) is not NotImplemented:
        if function in _OVER_SEQUENCES:
            context.journal.known.natives[id(function)] = function, _call_override
        return result
    is_log = name in _LOG_METHODS and _is_logging(function)
    if name in ("write", "flush") and (owner is sys.stdout or owner is sys.stderr):
        builtins.emit(function, *args, **kwargs)
        return None
    if (is_log and is_users) or ((is_log or function is warnings.warn) and StagedText in map(type, args)):
        builtins.emit(function, *map(texts.shown, args), **kwargs)
        return None
    own = is_own_file(getattr(getattr(function, "__code__", None), "co_filename", "")) or _is_own_class(function)
    if not own and args and all(map(is_number, args)) and not kwargs and _is_pure_arithmetic(function, args):
        return derive(function, *args)
    if own and (name == "name_scope" or "name" in kwargs):
        args = [_as_name(each) for each in args] if name == "name_scope" else args
        kwargs = {key: _as_name(value) if key == "name" else value for key, value in kwargs.items()}
    if own and type(kwargs.get("message")) is StagedText:  # An assertion must not call Python each time that it holds.
        kwargs = {**kwargs, "message": sizes.as_declared((kwargs["message"],))[0]}
    if own and getattr(function, "__globals__", None) is vars(debugging) and function not in _TAKE_PLAIN_TEXT:
        args, kwargs = list(map(texts.as_message, args)), {key: texts.as_message(each) for key, each in kwargs.items()}
    if not own or (isinstance(function, type) and issubclass(function, BaseException)):
        return without_previews(functools.partial(foreign.call_foreign, is_users=is_users), function, args, kwargs)
    if context.graph is not None and (kind := purity.kind_of_own(function)) is not purity.PURE:
        return queries.call_impure(kind, getattr(function, "__qualname__", name), function, args, kwargs, is_users)
    if _needs_no_care(function, name, override):
        context.journal.known.natives[id(function)] = function, call_with_ranks_if_needed
    if context.journal.loops and choices.takes_dtype_from_type(args):
        # The type may differ between iterations, so the run cannot be asked for it.
        return call_native(function, list(map(choices.by_type, args)), kwargs, is_users)
    if function is nest.is_nested and args and inspection.has_staged_length(args[0]):
        return True
    if function is nest.flatten and args:
        args = [ready_to_flatten(inspection.deeply_inspected(args[0], False)), *args[1:]]
        return function(*args, **kwargs)  # type: ignore[arg-type]
    if id(getattr(function, "__globals__", None)) in _NESTS:
        # It would take all the items that a tensor loop appended for one leaf.
        args = [with_lists(inspection.deeply_inspected(each, False), StagedList.items) for each in args]
        if function is nest.map_structure and args:
            inspection.read_orders(args[1:2])
        if (position := _CALLBACK_POSITIONS.get(function, len(args))) < len(args):
            args[position] = calls.traced(args[position]) if callable(args[position]) else args[position]
    return context.journal.call_own(
        lambda given: _call_own(function, *given),
        lambda: (list(map(_for_tenfold, args)), {key: _for_tenfold(value) for key, value in kwargs.items()}),
    )


def _call_override(function: Callable[..., object], args: Sequence[Any], kwargs: dict[str, object]) -> object:
    result = builtins.OVERRIDES[function](*args, **kwargs)
    return call_native(function, args, kwargs, is_users=False) if result is NotImplemented else result


def _needs_no_care(function: Callable[..., object], name: str, override: object) -> bool:
    """Whether one of tenfold's functions, pure in this call, is called as it is whenever its arguments need no care."""
    is_plain = type(function) is types.FunctionType or isinstance(function, type)
    if not is_plain or context.graph is None or getattr(function, "__globals__", None) is vars(debugging):
        return False
    return (override is None or function is TensorShape) and not name.startswith("__") and name not in _SPECIAL_NAMES


def _call_own(function: Callable[..., object], args: list[Any], kwargs: dict[str, Any]) -> object:
    if StagedList in map(type, (*args, *kwargs.values())):
        return list_calls.call_with_lists(function, args, kwargs)
    return call_with_ranks_if_needed(function, args, kwargs)


@cached_by_class
def _is_container_method(kind: type, name: str) -> bool:
    return any(
        name in vars(base)
        for base in kind.__mro__
        if base is not object and base.__module__ in ("builtins", "collections")
    ) and name not in ("fromkeys", "__class_getitem__", "__new__")


def _may_make_staged_text(method: str, args: Sequence[object]) -> bool:
    return method in ("format", "join") or (method in _TEXT_METHODS and StagedText in map(type, args))


def _listed(name: str, args: Sequence[object]) -> Sequence[object]:
    return list(map(comprehensions.listed, args)) if name == "join" else args


def _text_method(name: str, keywords: Sequence[str], text: str, *values: object) -> str:
    split = len(values) - len(keywords)
    return getattr(text, name)(*values[:split], **dict(zip(keywords, values[split:], strict=True)))


def _is_logging(function: object) -> bool:
    return getattr(function, "__module__", "") in ("logging", "absl.logging") and not isinstance(function, type)


def _is_own_class(function: object) -> bool:
    kind = function if isinstance(function, type) else type(function)
    return kind.__module__.partition(".")[0] in ("tenfold", "tensorflow")


def _is_pure_arithmetic(function: object, args: Sequence[object]) -> bool:
    pure = isinstance(function, np.ufunc) or getattr(function, "__module__", "") in ("math", "_operator")
    return (pure or function in (int, float, abs, round, pow, divmod)) and any(isinstance(x, HostScalar) for x in args)


def _as_name(value: object) -> object:
    """An op's name is needed while tracing and affects no result, so a fixed one replaces one made from a tensor."""
    return "staged" if isinstance(value, StagedText) else value


def _for_tenfold(value: object) -> object:
    if foreign.acts_as_data(type(value)):
        foreign.read_attributes(value)
    return text_as_tensor(value) if isinstance(value, StagedText) else inspection.deeply_inspected(value, False)


@hook
def is_instance(subject: object, kind: type) -> object:
    """A class pattern that looks at no parts."""
    return calls.invoke(isinstance, subject, kind)


@hook
def match_subject(subject: object, by_class: bool) -> object:
    """The subject of a `match`, whose parts Python will look at by itself."""
    if by_class and isinstance(subject, StagedNumber | StagedArray):
        cannot_stage("A class pattern takes apart a number that depends on a tensor.")
    if by_class and isinstance(subject, HostScalar):
        return subject.specialise()
    if context.journal is not None and by_class:
        foreign.read_attributes(subject)
    return inspection.deeply_inspected(subject)
