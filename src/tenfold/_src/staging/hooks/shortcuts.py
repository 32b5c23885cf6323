"""The hooks for a package's calls and attributes. They answer the commonest cases without the general search.

A library makes hundreds of calls for each op that it adds, and nearly all are on the trace's own plain values. Each
shortcut does what the general hook would do. What it rests on is found once, and kept in `journal.known`.
"""

from __future__ import annotations

import sys
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from tenfold._src.core.context import context
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.staging.conversion.converting import is_converted
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.conversion.origins import Origin, is_library_class
from tenfold._src.staging.hooks import access, calls, foreign
from tenfold._src.staging.hooks.ordinary import has_no_contents, is_ordinary
from tenfold._src.staging.journal.aliases import MADE_IN_CALLS
from tenfold._src.staging.journal.journal import Journal
from tenfold._src.staging.journal.known import UNTRACKED, Lookup
from tenfold._src.staging.journal.package_state import is_code
from tenfold._src.staging.journal.places import UNBOUND, Attribute, class_attribute
from tenfold._src.staging.values.proxies import Choice

_FUNCTION, _METHOD, _MODULE = types.FunctionType, types.MethodType, types.ModuleType
# Those with no attribute that can change.
_VALUES = calls.PLAIN_TYPES | {TensorShape}
_MAX_DEPTH = 6


@hook
def installed_call(function: Any, /, *args: Any, **kwargs: Any) -> object:
    journal = context.journal
    if journal is None:
        return function(*args, **kwargs)
    if type(function) is _METHOD:
        function, args = function.__func__, (function.__self__, *args)
    known, key = journal.known, id(function)
    if key in known.converted and not function.__closure__:
        result = known.converted[key][1](*args, **kwargs)
    elif function is isinstance and type(args[0]) in known.real and not kwargs:
        return isinstance(*args)
    elif key in known.natives and _are_inert(journal, (*args, *kwargs.values()) if kwargs else args):
        result = known.natives[key][1](function, args, kwargs)
    else:
        if function is isinstance and has_no_contents(type(args[0])) and not hasattr(type(args[0]), "presence"):
            known.real.add(type(args[0]))
        result = calls.call_any(function, args, kwargs, False)
    if type(result) not in UNTRACKED and sys.getrefcount(result) <= calls.SOLE_REFERENCE:
        journal.mark_created(result)
    return result


def _are_inert(journal: Journal, values: Iterable[Any], depth: int = 0) -> bool:
    """Whether unconverted code may be given these as they are: they hold no proxy, and nothing to be guarded."""
    inert = journal.known.inert
    for value in values:
        if inert.get(kind := type(value)):
            continue
        if kind is list or kind is dict or kind is np.ndarray:
            if not (journal.is_local(value) if kind is np.ndarray else journal.read_own(value)):
                return False
            parts = () if kind is np.ndarray else value.values() if kind is dict else value
        elif isinstance(value, tuple):
            if journal.reader is not None and journal.reader.known_path(value) is not None:
                return False
            parts = value
        elif kind is _FUNCTION or kind is types.GeneratorType:
            if not (is_converted(value.__code__ if kind is _FUNCTION else value.gi_code) and journal.is_local(value)):
                return False
            continue
        elif inert.setdefault(kind, _is_inert_class(kind)):
            continue
        else:
            return False
        if parts and (depth == _MAX_DEPTH or not _are_inert(journal, parts, depth + 1)):
            return False
    return True


def _is_inert_class(kind: type) -> bool:
    is_active = issubclass(kind, foreign.ROUTINES) or hasattr(kind, "__next__") or foreign.acts_as_data(kind)
    is_active = is_active or hasattr(kind, "__dataclass_fields__")
    if not issubclass(kind, type) and calls.is_convertible(class_attribute(kind, "__call__")):
        return False
    return has_no_contents(kind) and not is_active and kind not in MADE_IN_CALLS


@hook
def installed_attribute(owner: Any, name: str) -> object:
    kind, journal = type(owner), context.journal
    if kind in _VALUES or journal is None:
        return getattr(owner, name)
    if kind is _MODULE:
        return _module_attribute(journal, owner, name)
    if kind is SymbolicTensor and (name == "dtype" or (name == "shape" and owner.dims is not None)):
        return getattr(owner, name)
    lookup = journal.known.lookups.get((kind, name))
    if lookup is None:
        lookup = journal.known.lookups[kind, name] = _lookup(owner, name)
    way, found = lookup
    if way is Lookup.OWN:
        value = owner.__dict__.get(name, UNBOUND)
        if value is not UNBOUND:
            if not journal.created_since(owner, 0) or journal.copies.on_read:
                value = journal.read(Attribute(owner, name))
            if type(value) is not Choice:
                return value
    elif way is Lookup.METHOD:
        if name not in owner.__dict__:
            return _METHOD(found, owner)
    elif way is Lookup.FIXED_METHOD:
        return _METHOD(found, owner)
    elif way is Lookup.PROPERTY:
        return _unless_choice(calls.call_any(found, (owner,), {}, False), owner, name)
    return _unless_choice(access.optional_attribute(owner, name), owner, name)


def _unless_choice(value: object, owner: object, name: str) -> object:
    return access.required(value, owner, name) if type(value) is Choice else value


def _module_attribute(journal: Journal, module: types.ModuleType, name: str) -> object:
    """Most are functions or dtypes."""
    value, key = module.__dict__.get(name, UNBOUND), (id(module), name)
    if journal.known.of_modules.get(key, journal) is value:
        return value
    found = _unless_choice(access.optional_attribute(module, name), module, name)
    if found is value and (is_code(value) or type(value) is DType) and access.origin(module) is not Origin.USER:
        journal.known.of_modules[key] = value
    return found


def _is_fixed(kind: type) -> bool:
    """Whether nothing can come to shadow its methods."""
    return not kind.__dictoffset__ and access.origin(kind) is not Origin.USER


def _lookup(owner: object, name: str) -> tuple[Lookup, Any]:
    """How the instances of a package's class find this attribute."""
    kind, general = type(owner), (Lookup.GENERAL, None)
    if not is_ordinary(kind) or class_attribute(kind, "__getattribute__") is not object.__getattribute__:
        return general
    found = class_attribute(kind, name)
    if not kind.__dictoffset__ or is_library_class(kind):
        return (Lookup.FIXED_METHOD, found) if type(found) is _FUNCTION and _is_fixed(kind) else general
    if found is UNBOUND or not hasattr(type(found), "__get__"):
        return Lookup.OWN, None
    if type(found) is property and calls.is_convertible(found.fget) and not hasattr(kind, "__getattr__"):
        return Lookup.PROPERTY, found.fget
    is_users = any(access.origin(base) is Origin.USER for base in kind.__mro__)
    return (Lookup.METHOD, found) if type(found) is _FUNCTION and not is_users else general
