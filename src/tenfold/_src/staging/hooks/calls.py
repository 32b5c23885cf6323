"""Calls: finding the Python function behind any callable, and converting it."""

from __future__ import annotations

import functools
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard, TypeVar, cast

from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.staging.conversion.converting import ConversionError, convert, is_converted
from tenfold._src.staging.conversion.hook_table import hook, hook_table
from tenfold._src.staging.conversion.origins import Origin, origin_of
from tenfold._src.staging.conversion.syntax import PREFIX
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.flow.branching import map_choice
from tenfold._src.staging.hooks import choices, definitions, inspection, library_data, purity, sizes
from tenfold._src.staging.hooks.overrides import OVERRIDES
from tenfold._src.staging.journal.guards import Path
from tenfold._src.staging.journal.known import UNTRACKED
from tenfold._src.staging.journal.package_caches import with_weak_callback
from tenfold._src.staging.journal.places import ATOMS, UNBOUND, ClosureVariable, cell_value, class_attribute
from tenfold._src.staging.values.proxies import Choice
from tenfold._src.staging.values.treedefs import eager_example
from tenfold._src.state.trackable import AutoTrackable, as_assigned

_Result = TypeVar("_Result")
# The types whose attributes and special methods need neither guards nor conversion.
PLAIN_TYPES = ATOMS | {DType, tuple, list, dict, set, type(...), range, slice}
# Every function that `singledispatch` makes has this code.
_DISPATCHER = cast(types.FunctionType, functools.singledispatch(print)).__code__
# The hooks for loops and `with` know what these do on a library's objects.
_PROTOCOLS = frozenset({"__iter__", "__next__", "__enter__", "__exit__"})
# A third of a package's calls are of these, whose overrides need none of the preparation that other native code does.
_INSPECTORS = frozenset(map(id, (isinstance, issubclass, hasattr, getattr, callable, type, len)))
_PLACEHOLDER = getattr(functools, "Placeholder", object())  # from Python 3.14


def is_convertible(function: object) -> TypeGuard[types.FunctionType]:
    return type(function) is types.FunctionType and origin_of(function.__code__.co_filename) is not Origin.LIBRARY


def converted(function: types.FunctionType, control_flow: bool = True) -> Callable[..., Any]:
    """The converted form of a function or, if it has no source, one that guards what it can."""
    if is_converted(function.__code__):
        _guard_closure_from_a_call(function)
        return function
    _name_closure(function)
    definitions.guard_definition(function)
    try:
        result = convert(function, control_flow)
    except ConversionError as error:
        cannot_stage(str(error))
    return result or functools.partial(definitions.call_without_source, function)


def converted_method(value: object, name: str) -> Callable[..., Any] | None:
    """The special method `name` of `value`, bound, if it is convertible or depends on a library's hidden state."""
    kind = type(value)
    method = UNBOUND if kind in PLAIN_TYPES else class_attribute(kind, name)
    if is_convertible(method):
        return functools.partial(invoke, method, value)
    if method is UNBOUND or name in _PROTOCOLS or method is vars(object).get(name) or not callable(method):
        return None
    has_state = library_data.is_data(value) or purity.is_shared_state(value)
    return functools.partial(hook_table.installed_call, method, value) if has_state else None


def _name_closure(function: types.FunctionType) -> None:
    """Let the guards reach a closure through its function, so that they need not keep it alive."""
    reader = function.__closure__ and context.journal and context.journal.reader
    if reader and function.__closure__ and (path := reader.known_path(function)):
        for position, (cell, name) in enumerate(zip(function.__closure__, function.__code__.co_freevars, strict=True)):
            reader.name(cell, Path(f"{path.code}.__closure__[{position}]", name))


def _guard_closure_from_a_call(function: types.FunctionType) -> None:
    """A closure that an earlier staged call made reads its cells directly, as it did when they were that call's own."""
    reader = context.journal and context.journal.reader
    if reader and reader.known_path(function):
        _name_closure(function)
        for cell, name in zip(function.__closure__ or (), function.__code__.co_freevars, strict=True):
            if not name.startswith(PREFIX):
                inspection.deeply_inspected(context.journal.read(ClosureVariable(cell, name), specialise=True))


def traced(function: Callable[..., _Result]) -> Callable[..., _Result]:
    """A user's callback, wrapped so that it is converted when called, if a trace is running."""
    return function if context.journal is None else functools.partial(invoke, function)


@hook
def invoke(function: Callable[..., _Result], /, *args: object, **kwargs: object) -> _Result:
    """Call `function` as converted code would."""
    return call_any(function, args, kwargs, is_users=False)


@hook
def call(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    return marked_if_new(call_any(function, args, kwargs, is_users=True))


def marked_if_new(result: _Result) -> _Result:
    """Record a result as created by the trace if nothing else refers to it."""
    if type(result) not in UNTRACKED and sys.getrefcount(result) <= SOLE_REFERENCE and context.journal is not None:
        context.journal.mark_created(result)
    return result


def _count_references(result: object) -> int:
    return sys.getrefcount(result)


SOLE_REFERENCE = _count_references([])


def call_any(function: Any, args: Sequence[Any], kwargs: dict[str, object], is_users: bool) -> Any:
    if (journal := context.journal) is None:
        return function(*args, **kwargs)
    is_inspector = not is_users and id(function) in _INSPECTORS and not kwargs and not choices.in_tuples(args)
    if is_inspector and (result := OVERRIDES[function](*args)) is not NotImplemented:
        return result
    while True:
        kind = type(function)
        if kind is types.MethodType:
            function, args = function.__func__, (function.__self__, *args)
        elif kind is functools.partial:
            args, kwargs = _filled(function.args, args), {**definitions.keywords_of(function), **kwargs}
            function = function.func
        elif kind is staticmethod:
            function = function.__func__
        else:
            break
    if is_users and journal.has_staged_sizes:
        passed = functools.partial(sizes.as_argument_of, function)
        args, kwargs = list(map(passed, args)), {name: passed(each) for name, each in kwargs.items()}
    if kind is types.FunctionType and id(function) in journal.known.converted:
        if function.__closure__:
            _name_closure(function)
        return journal.known.converted[id(function)][1](*args, **kwargs)
    if kind is types.BuiltinMethodType and _is_on_plain_text(function, args) and not kwargs:
        return function(*args)
    if is_convertible(function):
        known = converted(function)
        if known is not function and origin_of(function.__code__.co_filename) is Origin.INSTALLED:
            journal.known.converted[id(function)] = function, known
        return known(*args, **kwargs)
    if function is AutoTrackable.__setattr__:  # In a trace it only passes the store on, which the journal must see.
        return call_any(super(AutoTrackable, args[0]).__setattr__, (args[1], as_assigned(*args)), kwargs, is_users)
    if kind is Choice:
        return map_choice(function, lambda option: call_any(option, args, kwargs, is_users))
    if is_convertible(special := class_attribute(kind, "__call__")):
        if _keeps_its_stores(special):
            with journal.keeping_stores():
                return converted(special)(function, *args, **kwargs)
        return converted(special)(function, *args, **kwargs)
    if isinstance(function, type) and special is type.__call__ and _has_python_constructor(function):
        return _construct(function, args, kwargs)
    if kind is types.FunctionType and args and function.__code__ is _DISPATCHER:
        if isinstance(first := choices.by_type(args[0]), Choice):
            return map_choice(first, lambda option: call_any(function, (option, *args[1:]), kwargs, is_users))
        return call_any(function.dispatch(eager_example(args[0]).__class__), args, kwargs, is_users)
    if kind is types.FunctionType and "converts" in vars(function):  # It only starts what is under way here.
        return call_any(vars(function)["converts"], args, kwargs, is_users)
    if kind is types.FunctionType and (rewrapped := _rewrapped(function)) is not None:
        return rewrapped(*args, **kwargs)
    if kind is types.FunctionType and "leaves_control_flow" in vars(function):
        return function(*args, **kwargs)
    if hasattr(kind, "__tf_call_in_trace__"):
        return function.__tf_call_in_trace__(*args, **kwargs)
    return hook_table.call_native(function, args, kwargs, is_users)


def _keeps_its_stores(call: types.FunctionType) -> bool:
    """Whether this is a package's layer, in a graph that is built once: for its shapes, or for a session.

    What it notes of its first call, such as that it is built, then holds whichever way a branch or loop goes.
    """
    graph: Any = context.graph
    if context.journal.reader is not None or graph is None or not (graph.is_scratch or graph.named is not None):
        return False
    return origin_of(call.__code__.co_filename) is Origin.INSTALLED


def _is_on_plain_text(method: types.BuiltinMethodType, args: Sequence[object]) -> bool:
    return type(method.__self__) is str and ATOMS.issuperset(map(type, args))


def _filled(bound: Sequence[object], given: Sequence[object]) -> Sequence[object]:
    """The positional arguments of a call of a `functools.partial`, whose placeholders take the first that are given."""
    if len(given) < sum(each is _PLACEHOLDER for each in bound):
        raise TypeError(f"missing positional arguments in 'partial' call; got {len(given)}")
    rest = iter(given)
    return (*[next(rest) if each is _PLACEHOLDER else each for each in bound], *rest)


def _has_python_constructor(kind: type) -> bool:
    return is_convertible(class_attribute(kind, "__init__")) or is_convertible(kind.__new__)


def _construct(kind: type[Any], args: Sequence[object], kwargs: dict[str, object]) -> object:
    make = kind.__new__
    given = with_weak_callback(args) if issubclass(kind, weakref.ref) else args
    instance = marked_if_new(
        invoke(make, kind, *given, **kwargs) if is_convertible(make) else make(kind, *given, **kwargs)
    )
    if isinstance(instance, kind):
        if (initialise := type(instance).__init__) is not object.__init__:
            invoke(initialise, instance, *args, **kwargs)
        if context.journal.created_since(instance, 0):
            context.journal.mark_parts_created(instance)
    return instance


def _rewrapped(wrapper: types.FunctionType) -> types.FunctionType | None:
    """A copy of a library decorator's wrapper that calls the converted form of the function that it wraps."""
    inner = vars(wrapper).get("__wrapped__")
    cells = wrapper.__closure__ or ()
    if type(inner) is not types.FunctionType or "leaves_control_flow" in vars(wrapper):
        return None
    if not any(cell_value(cell) is inner for cell in cells):
        return None
    replacement = converted(inner) if is_convertible(inner) else _rewrapped(inner)
    if replacement is None:
        return None
    closure = tuple(types.CellType(replacement) if cell_value(cell) is inner else cell for cell in cells)
    copy = types.FunctionType(wrapper.__code__, wrapper.__globals__, wrapper.__name__, wrapper.__defaults__, closure)
    copy.__kwdefaults__ = wrapper.__kwdefaults__
    return copy
