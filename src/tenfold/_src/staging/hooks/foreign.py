"""Calls of unconverted code outside tenfold, which must never take a proxy for a real value."""

from __future__ import annotations

import collections
import copy
import dataclasses
import functools
import types
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import numpy as np

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.staging.conversion.origins import Origin, is_library_class, origin_of
from tenfold._src.staging.failure import cannot_stage
from tenfold._src.staging.hooks import (
    calls,
    choices,
    dictionary_keys,
    inspection,
    iteration,
    library_data,
    opaque,
    purity,
    queries,
)
from tenfold._src.staging.hooks.overrides import OVERRIDES
from tenfold._src.staging.journal.class_caches import cached_by_class
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.places import ATOMS, CONTAINERS, UNBOUND, class_attribute
from tenfold._src.staging.values.lists import StagedList, ready_to_flatten, with_lists
from tenfold._src.staging.values.number import StagedNumber
from tenfold._src.staging.values.on_host import without_previews
from tenfold._src.staging.values.proxies import Proxy, StagedText
from tenfold._src.staging.values.structures import is_record, take_apart

_MAX_DEPTH = 8
_STORING_CLASSES = (*CONTAINERS, tuple, types.SimpleNamespace, functools.partial, BaseException, map, filter, zip)
# These only move their arguments' items about, or call special methods, which proxies implement.
_FORWARDING_FUNCTIONS = frozenset({copy.copy, copy.deepcopy, functools.reduce, iter, next, reversed})
_FORWARDING_MODULES = frozenset({"dataclasses", "itertools", "optree", "tree"})
_TAKE_CALLBACKS = frozenset({"numpy", "scipy", "pandas", "re", "heapq", "bisect", "optree", "tree"})
ROUTINES = (types.FunctionType, types.MethodType, types.BuiltinFunctionType, functools.partial)


class _UnknownStructure(Proxy):
    description = "the structure of a list to which a tensor loop or branch has appended"


def call_foreign(
    function: Callable[..., object], args: Sequence[Any], kwargs: dict[str, object], is_users: bool
) -> object:
    callee = purity.identify(function, args)
    if queries.is_cached_function(function):
        result = _call_pure(function, callee, args, kwargs)
        queries.guard_cached(function, args, kwargs, result)
        return result
    if context.graph is None or isinstance(callee.receiver, opaque.TYPES):
        return _call_pure(function, callee, args, kwargs)
    if (kind := purity.kind_of(function, callee, args, kwargs)) is not purity.PURE:
        return queries.call_impure(kind, callee.label, function, args, kwargs, is_users)
    if purity.changes_receiver(callee, kwargs):
        library_data.refuse_change(callee.receiver)
    if _needs_no_care(function, callee):
        context.journal.known.natives[id(function)] = function, _call_plainly
    if _only_stores(function):
        return _call_pure(function, callee, args, kwargs)
    for each in args:
        if hasattr(type(each), "__next__") and callee.module != "inspect" and iteration.is_read_from_outside(each):
            iteration.refuse_outside_iterator(each)
    if library_data.is_data(callee.receiver):
        library_data.read(callee.receiver)
    if callee.module == "collections.abc":
        read_attributes(callee.receiver)  # A mixin's method calls the user's without converting them.
    if isinstance(function, np.vectorize) and context.journal.is_outside(function):
        options = {name: getattr(function, name) for name in ("otypes", "excluded", "cache", "signature")}
        function = np.vectorize(as_callback(function.pyfunc), **options)
    arrays = library_data.outside_arrays([callee.receiver, *args, *kwargs.values()])
    if not arrays:
        return _call_pure(function, callee, args, kwargs)
    with library_data.unchanged(arrays):
        result = _call_pure(function, callee, args, kwargs)
    library_data.note_views(arrays, result)
    return result


def _needs_no_care(function: Callable[..., object], callee: purity.Callee) -> bool:
    """Whether a function that was pure in this call is in any call, and changes nothing but its own new arguments."""
    if not (isinstance(function, type) or callee.receiver is UNBOUND or callee.module == "inspect"):
        return False
    if isinstance(function, np.ufunc | np.vectorize) or function in OVERRIDES:
        return False
    if isinstance(function, type):
        return issubclass(function, dict | tuple) and _only_stores(function)
    if callee.module == "inspect":
        return type(function) is types.FunctionType
    return callee.module.partition(".")[0] == "numpy" and not callee.module.startswith("numpy.random")


def _call_plainly(function: Callable[..., object], args: Sequence[Any], kwargs: dict[str, object]) -> object:
    return without_previews(functools.partial(function, *args, **kwargs))


def _call_pure(
    function: Callable[..., object], callee: purity.Callee, args: Sequence[Any], kwargs: dict[str, object]
) -> object:
    changed: Sequence[object] = ()  # Passed as it is, since the change would be lost on a copy.
    if args and _changes_first_argument(function):
        if isinstance(items := inspection.inspected(args[0]), StagedList):
            items.refuse()
        context.journal.before_changing(args[0])
        changed, args = args[:1], args[1:]
    args = [_prepared(function, callee, value) for value in args]
    kwargs = {key: _prepared(function, callee, value) for key, value in kwargs.items()}
    found = list(find_proxies([*changed, *args, *kwargs.values()]))
    if not found:
        return function(*changed, *args, **kwargs)
    if StagedList in map(type, found):
        if callee.module.startswith("optree") and callee.name == "tree_flatten" and len(args) == 1:
            # Keras looks through the arguments of each op in this way, and has no use for their structure.
            return made_in_trace(function(ready_to_flatten(args[0]), **kwargs)[0]), _UnknownStructure()  # type: ignore[index]
        keeps = _only_stores(function) and function not in (map, filter, zip, collections.deque)
        keeps = keeps or callee.name == "tree_is_leaf"
        args, kwargs = with_lists((args, kwargs), lambda items: items.source if keeps else items.items())
    if not _only_stores(function):
        # Text is the one proxy whose placeholder native code can read without asking.
        refused = Proxy if function in (dataclasses.asdict, dataclasses.astuple) else StagedText
        for each in found:
            if isinstance(each, refused) and (refused is Proxy or not _forwards(function)):
                each.refuse()
        if not _forwards(function):
            args, kwargs = _specialised(args), _specialised(kwargs)
    try:
        return function(*changed, *args, **kwargs)
    except (TypeError, ValueError, AttributeError):
        if context.journal.failure is None:
            name = getattr(function, "__name__", type(function).__name__)
            cannot_stage(f"`{name}` needs a Python value, and is given one that depends on a tensor.")
        raise


def _prepared(function: Callable[..., object], callee: purity.Callee, value: object) -> object:
    if isinstance(value, HostScalar) and not _only_stores(function):
        return value.specialise()
    is_uncertain = isinstance(value, dict) and dictionary_keys.is_uncertain(value)
    if is_uncertain and (function is types.SimpleNamespace or hasattr(function, "__dataclass_fields__")):
        return value  # It is only kept, and a copy would miss later changes.
    if isinstance(value, ROUTINES):
        if _calls_back(function):
            return calls.traced(value)
        if callee.module.lstrip("_").partition(".")[0] in _TAKE_CALLBACKS and not callee.name.startswith("register"):
            return as_callback(value)
    is_looked_into = acts_as_data(type(value)) and not _only_stores(function)
    if is_looked_into or is_record(value) or getattr(function, "__module__", "") in ("copy", "operator"):
        read_attributes(value)
    return inspection.deeply_inspected(value)


def as_callback(value: Any) -> Any:
    """`value` or, if it is a function of the user's, one that looks the same and calls it converted."""
    target = value.func if isinstance(value, functools.partial) else value
    target = target.__func__ if isinstance(target, types.MethodType) else target
    if not calls.is_convertible(target) or origin_of(target.__code__.co_filename) is not Origin.USER:
        return value
    return functools.wraps(value)(lambda *args, **kwargs: calls.invoke(value, *args, **kwargs))


def _changes_first_argument(function: Callable[..., object]) -> bool:
    module = getattr(function, "__module__", "")
    if function is collections.Counter.update or function is collections.Counter.subtract:
        return True
    return (module == "_heapq" and function.__name__.startswith("heap")) or (
        module == "_bisect" and "insort" in function.__name__
    )


@cached_by_class
def acts_as_data(kind: type) -> bool:
    """Whether unconverted code may run the user's special methods to take an object for a number or an array."""
    methods = [class_attribute(kind, f"__{name}__") for name in ("array", "float", "int", "index", "lt", "getitem")]
    codes = [each.__code__ for each in methods if isinstance(each, types.FunctionType)]
    return not issubclass(kind, (*CONTAINERS, tuple)) and any(origin_of(x.co_filename) is Origin.USER for x in codes)


def read_attributes(value: object) -> None:
    is_plain = is_record(value) or isinstance(value, types.SimpleNamespace) or not is_library_class(type(value))
    if is_plain and not isinstance(value, type):
        choices.refuse_uncertain_keys(getattr(value, "__dict__", {}).values())
        if context.journal.is_guarded(value):
            for item in take_apart(value, specialise=True)[1]:
                inspection.deeply_inspected(item)


def find_proxies(items: Collection[object], depth: int = 0) -> Iterator[object]:
    """The proxies among `items`, searching nested containers and records too."""
    if depth > _MAX_DEPTH or ATOMS.issuperset(map(type, items)):
        return
    for item in items:
        if isinstance(item, Proxy | StagedText | StagedNumber | HostScalar):
            yield item
        elif isinstance(item, (*CONTAINERS, tuple)) or (is_record(item) and not isinstance(item, type)):
            yield from find_proxies(take_apart(item, through_journal=False)[1], depth + 1)


def _specialised(value: object) -> Any:
    """`value` with each `HostScalar` replaced by its present value, which is then guarded."""
    if isinstance(value, HostScalar):
        return value.specialise()
    if not isinstance(value, (*CONTAINERS, tuple)) or HostScalar not in map(type, find_proxies([value])):
        return value
    layout, items = take_apart(value, through_journal=False)
    return made_in_trace(layout.build(list(map(_specialised, items))))


def _only_stores(function: Callable[..., object]) -> bool:
    """Whether a function puts its arguments in a container and does nothing else with them."""
    if isinstance(function, type):
        keeps = issubclass(function, _STORING_CLASSES) and not issubclass(function, set | collections.Counter)
        return keeps or hasattr(function, "__dataclass_fields__")
    return function is dataclasses.replace


def _forwards(function: Callable[..., object]) -> bool:
    module = getattr(function, "__module__", None) or ""
    return any(function is each for each in _FORWARDING_FUNCTIONS) or module.partition(".")[0] in _FORWARDING_MODULES


def _calls_back(function: Callable[..., object]) -> bool:
    return function in (map, filter, sorted, functools.reduce) or getattr(function, "__module__", "") == "itertools"
