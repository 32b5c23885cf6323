"""Calls: the callee is converted, or overridden, or called as it is on arguments that the journal has seen."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core.context import context
from tenfold.staging.conversion.converting import convert, is_converted
from tenfold.staging.conversion.origins import Origin, is_own_file, origin_of
from tenfold.staging.conversion.source import nested_codes
from tenfold.staging.flow.branching import distribute
from tenfold.staging.hooks import access, builtins, containers, impurity
from tenfold.staging.journal.guards import Path
from tenfold.staging.journal.host_scalar import HostScalar, derive, is_number
from tenfold.staging.journal.places import CONTAINERS, UNBOUND, Cell, Global, cell_value, class_attribute
from tenfold.staging.values.on_host import text_as_tensor, text_of
from tenfold.staging.values.stand_ins import Choice, StagedText
from tenfold.staging.values.structures import is_record, take_apart

_BOUND_NATIVES = (types.BuiltinMethodType, types.MethodWrapperType)
_UNBOUND_NATIVES = (types.WrapperDescriptorType, types.MethodDescriptorType)
_OVERRIDABLE = (type, types.FunctionType, types.BuiltinFunctionType)
_LOG_METHODS = frozenset({"debug", "info", "warning", "error", "critical", "log"})


def is_convertible(function: Any) -> bool:
    return type(function) is types.FunctionType and origin_of(function.__code__.co_filename) is not Origin.LIBRARY


def converted(function: Any, control_flow: bool = True) -> Callable[..., Any]:
    """The converted form of a Python function that conversion reaches."""
    from tenfold.staging.hooks import table

    if is_converted(function.__code__):
        return function
    _name_closure(function)
    result = convert(function, table, control_flow)
    if result is None:
        _guard_unconverted(function)
    return result or function


def _name_closure(function: types.FunctionType) -> None:
    """Let the guards reach a closure through its function, so that they need not keep it alive."""
    reader = context.journal and context.journal.reader
    if reader and function.__closure__ and (path := reader.known_path(function)):
        for position, (cell, name) in enumerate(zip(function.__closure__, function.__code__.co_freevars, strict=True)):
            reader.name(cell, Path(f"{path.code}.__closure__[{position}]", name))


def _guard_unconverted(function: types.FunctionType) -> None:
    """Without source, the best that can be done is to guard on every global and cell that the code names."""
    journal, code = context.journal, function.__code__
    if journal is not None and origin_of(code.co_filename) is Origin.USER:
        names = {name for each in nested_codes(code) for name in each.co_names} & function.__globals__.keys()
        cells = [Cell(cell, name) for cell, name in zip(function.__closure__ or (), code.co_freevars, strict=True)]
        for place in (*(Global(function.__globals__, name) for name in sorted(names)), *cells):
            containers.deeply_inspected(journal.read(place, pin=True))


def traced(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, as the library should call it back: converted, if this is a trace."""
    return function if context.journal is None else functools.partial(invoke, function)


def invoke(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _call(function, args, kwargs, is_users=False)


def installed_call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _adopted(_call(function, args, kwargs, is_users=False))


def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _adopted(_call(function, args, kwargs, is_users=True))


def _adopted(result: Any) -> Any:
    """Nothing else refers to the result of a call only if the call has just made it."""
    if context.journal is not None and sys.getrefcount(result) <= _SOLE_REFERENCE:
        context.journal.adopt(result)
    return result


def _count_references(result: Any) -> int:
    return sys.getrefcount(result)


_SOLE_REFERENCE = _count_references([])


def _call(function: Any, args: Sequence[Any], kwargs: dict[str, Any], is_users: bool) -> Any:
    if context.journal is None:
        return function(*args, **kwargs)
    while True:
        kind = type(function)
        if kind is types.MethodType:
            function, args = function.__func__, (function.__self__, *args)
        elif kind is functools.partial:
            function, args, kwargs = function.func, (*function.args, *args), {**function.keywords, **kwargs}
        elif kind is staticmethod:
            function = function.__func__
        else:
            break
    if is_convertible(function):
        return converted(function)(*args, **kwargs)
    if kind is Choice:
        return distribute(function, lambda option: _call(option, args, kwargs, is_users))
    if is_convertible(special := class_attribute(kind, "__call__")):
        return converted(special)(function, *args, **kwargs)
    if isinstance(function, type) and special is type.__call__ and _has_python_constructor(function):
        return _construct(function, args, kwargs)
    if kind is types.FunctionType and (rewrapped := _around_converted(function)) is not None:
        return rewrapped(*args, **kwargs)
    if kind is types.FunctionType and "leaves_control_flow" in vars(function):
        return function(*args, **kwargs)
    if hasattr(kind, "__tf_call_in_trace__"):
        return function.__tf_call_in_trace__(*args, **kwargs)
    return _call_native(function, args, kwargs, is_users)


def _has_python_constructor(kind: type) -> bool:
    return is_convertible(class_attribute(kind, "__init__")) or is_convertible(kind.__new__)


def _construct(kind: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    make = kind.__new__
    instance = _adopted(invoke(make, kind, *args, **kwargs) if is_convertible(make) else make(kind, *args, **kwargs))
    if isinstance(instance, kind):
        invoke(type(instance).__init__, instance, *args, **kwargs)
    return instance


def _around_converted(wrapper: types.FunctionType) -> types.FunctionType | None:
    """For a library's wrapper of a user's function, as a decorator makes: the same wrapper of its converted form."""
    inner = vars(wrapper).get("__wrapped__")
    cells = wrapper.__closure__ or ()
    if inner is None or "leaves_control_flow" in vars(wrapper) or not any(cell_value(cell) is inner for cell in cells):
        return None
    replacement = (
        converted(inner) if is_convertible(inner) else type(inner) is types.FunctionType and _around_converted(inner)
    )
    if not replacement:
        return None
    closure = tuple(types.CellType(replacement) if cell_value(cell) is inner else cell for cell in cells)
    twin = types.FunctionType(wrapper.__code__, wrapper.__globals__, wrapper.__name__, wrapper.__defaults__, closure)
    twin.__kwdefaults__ = wrapper.__kwdefaults__
    return twin


def _call_native(function: Any, args: Sequence[Any], kwargs: dict[str, Any], is_users: bool) -> Any:
    """Call what is not converted."""
    name = getattr(function, "__name__", "")
    owner, rest = UNBOUND, args
    if isinstance(function, _BOUND_NATIVES):
        owner = function.__self__
    elif isinstance(function, _UNBOUND_NATIVES) and args:
        owner, rest = args[0], args[1:]
    if name in ("__setattr__", "__delattr__") and owner is not UNBOUND:
        return access.set_plain_attribute(owner, *rest)
    if name == "__getattribute__" and owner is not UNBOUND and not isinstance(owner, type):
        return access.plain_attribute(owner, *rest)
    if isinstance(owner, CONTAINERS) and _is_container_method(owner, name):
        return containers.call_method(owner, name, rest, kwargs)
    if isinstance(owner, str) and name in ("format", "join"):
        return text_of(
            functools.partial(_text_method, name, tuple(kwargs)), owner, *_listed(name, rest), *kwargs.values()
        )
    override = builtins.OVERRIDES.get(function) if isinstance(function, _OVERRIDABLE) else None
    if override is not builtins.OVERRIDES[print] and (choice := _find_choice((args, kwargs))) is not None:
        given = args, kwargs
        return distribute(choice, lambda option: _call(function, *_replaced(given, choice, option), is_users=is_users))  # type: ignore[misc]
    if is_users:
        impurity.refuse_if_impure(function, owner, args)
    if override is not None and (result := override(*args, **kwargs)) is not NotImplemented:
        return result
    if is_users and name in _LOG_METHODS and _is_logging(function):
        return builtins.emit(function, *args, **kwargs)
    own = is_own_file(getattr(getattr(function, "__code__", None), "co_filename", "")) or _is_own_class(function)
    if not own and args and all(map(is_number, args)) and not kwargs and _is_pure_arithmetic(function, args):
        return derive(function, *args)
    prepare = _for_tenfold if own else functools.partial(_for_foreign, function)
    if not own and args and impurity.changes_first_argument(function):
        context.journal.before_changing(args[0])
        return function(args[0], *map(prepare, args[1:]), **kwargs)
    return function(*map(prepare, args), **{key: prepare(value) for key, value in kwargs.items()})


def _is_container_method(owner: Any, name: str) -> bool:
    return any(
        name in vars(base)
        for base in type(owner).__mro__
        if base is not object and base.__module__ in ("builtins", "collections")
    ) and name not in ("fromkeys", "__class_getitem__", "__new__")


def _listed(name: str, args: Sequence[Any]) -> Sequence[Any]:
    return [access.made(list(containers.inspected(each))) for each in args] if name == "join" else args


def _text_method(name: str, keywords: Sequence[str], text: str, *values: Any) -> str:
    split = len(values) - len(keywords)
    return getattr(text, name)(*values[:split], **dict(zip(keywords, values[split:], strict=True)))


def _is_logging(function: Any) -> bool:
    return getattr(function, "__module__", "") in ("logging", "absl.logging") and not isinstance(function, type)


def _is_own_class(function: Any) -> bool:
    kind = function if isinstance(function, type) else type(function)
    return kind.__module__.startswith(("tenfold.", "tensorflow."))


def _is_pure_arithmetic(function: Any, args: Sequence[Any]) -> bool:
    pure = isinstance(function, np.ufunc) or getattr(function, "__module__", "") in ("math", "_operator")
    return (pure or function in (int, float, abs, round, pow, divmod)) and any(isinstance(x, HostScalar) for x in args)


def _for_tenfold(value: Any) -> Any:
    return text_as_tensor(value) if isinstance(value, StagedText) else containers.deeply_inspected(value)


def _for_foreign(function: Any, value: Any) -> Any:
    """An argument for Python's own, or another library's, code."""
    if isinstance(value, HostScalar) and not _only_keeps(function):
        return value.pin()
    if is_convertible(value) and _calls_back(function):
        return traced(value)
    if is_record(value) and not isinstance(value, type) and context.journal.is_guarded(value):
        for item in take_apart(value, pin=True)[1]:
            containers.deeply_inspected(item)
    return containers.deeply_inspected(value)


def _only_keeps(function: Any) -> bool:
    """Whether a function puts its arguments in a container and does nothing else with them."""
    if isinstance(function, type):
        return issubclass(function, dict | tuple | types.SimpleNamespace | functools.partial) or hasattr(
            function, "__dataclass_fields__"
        )
    return getattr(function, "__module__", "") == "dataclasses"


def _calls_back(function: Any) -> bool:
    return function in (map, filter, sorted, functools.reduce) or getattr(function, "__module__", "") == "itertools"


def _find_choice(value: Any, depth: int = 0) -> Choice | None:
    if isinstance(value, Choice):
        return value
    if (
        type(value) not in (list, tuple, dict)
        or depth > 4
        or (depth > 1 and type(value) is not tuple and context.journal.is_guarded(value))
    ):
        return None
    for item in value.values() if type(value) is dict else value:
        if type(item) in (Choice, list, tuple, dict) and (found := _find_choice(item, depth + 1)) is not None:
            return found
    return None


def _replaced(value: Any, choice: Choice, option: Any) -> Any:
    if value is choice:
        return option
    if _find_choice(value) is None or type(value) is Choice:
        return value
    if type(value) is dict:
        return access.made({key: _replaced(item, choice, option) for key, item in value.items()})
    return access.made(type(value)(_replaced(item, choice, option) for item in value))
