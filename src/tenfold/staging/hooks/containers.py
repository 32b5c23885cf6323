"""Lists, dictionaries, sets and arrays, with guards no wider than what the code looks at."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core.context import context, made_in_trace
from tenfold.core.conversion import convert_to_tensor, get_static_value
from tenfold.core.tensor import Tensor, TensorLike
from tenfold.ops import stacking
from tenfold.ops.casting import cast
from tenfold.ops.failing import fail_unless
from tenfold.staging.failure import cannot_stage
from tenfold.staging.flow.branching import distribute, stage_branch
from tenfold.staging.hooks import access, iteration, opaque
from tenfold.staging.journal.host_scalar import HostScalar
from tenfold.staging.journal.journal import Journal
from tenfold.staging.journal.places import ATOMS, CONTAINERS, UNBOUND, Contents, Item, call_native, native
from tenfold.staging.values.number import StagedNumber, kind_of
from tenfold.staging.values.sequences import StagedList
from tenfold.staging.values.stand_ins import Choice, Run
from tenfold.staging.values.structures import take_apart

_MAX_DEPTH = 32
# Methods that change their container. The rest only read it.
_CHANGING = frozenset(
    [
        "append",
        "appendleft",
        "extend",
        "extendleft",
        "insert",
        "pop",
        "popleft",
        "popitem",
        "remove",
        "clear",
        "sort",
        "reverse",
        "rotate",
        "update",
        "setdefault",
        "move_to_end",
        "add",
        "discard",
        "difference_update",
        "intersection_update",
        "symmetric_difference_update",
        "__setitem__",
        "__delitem__",
        "__iadd__",
        "__imul__",
        "__ior__",
        "__iand__",
        "__isub__",
        "__ixor__",
        "__init__",
    ]
)


def inspected(value: Any, depth: int = 1) -> Any:
    """`value`, for code that will look inside it to some depth: guarded, and with stand-ins for what varies."""
    journal = context.journal
    if journal is None or type(value) in ATOMS or depth == 0:
        return value
    if isinstance(value, np.ndarray):
        journal.read_array(value)
    elif isinstance(value, opaque.HOLDERS):
        opaque.read_whole(value)
    if not isinstance(value, (*CONTAINERS, tuple)):
        return value
    if not journal.is_guarded(value):
        journal.note_inspected(value)
        if ATOMS.issuperset(map(type, dict.values(value) if isinstance(value, dict) else value)):
            return value
        layout, items = take_apart(value, through_journal=False)
    else:
        layout, items = take_apart(value)
    if any(isinstance(each, Run) for each in items):
        return access.staged_list(value)
    seen = [inspected(each, depth - 1) for each in items]
    held = Contents(value).get()
    if all(map(operator.is_, seen, held.values() if isinstance(held, dict) else held)):
        return value
    copy = layout.build(seen)
    journal.adopt(copy)
    return copy


def deeply_inspected(value: Any) -> Any:
    return inspected(value, _MAX_DEPTH)


def _plain_key(key: Any) -> Any:
    """A key or index for a Python container."""
    if isinstance(key, HostScalar):
        return key.pin()
    if isinstance(key, StagedNumber | Tensor):
        known = get_static_value(key.tensor if isinstance(key, StagedNumber) else key)
        return key if known is None or np.ndim(known) else known.item()
    return key


def _is_staged_index(key: Any) -> bool:
    key = _plain_key(key)
    return context.graph is not None and (isinstance(key, StagedNumber) or (isinstance(key, Tensor) and key.dims == ()))


def read_keys(owner: Any) -> None:
    """Before a dictionary's keys are counted or gone through."""
    if any(isinstance(each, Choice) and is_bound(each) is not True for each in dict.values(owner)):
        cannot_stage("Which keys a dictionary has depends on a tensor condition.")
    context.journal.read_order(owner)


def item(owner: Any, key: Any) -> Any:
    journal = context.journal
    if journal is None:
        return owner[key]
    if isinstance(owner, Choice):
        return distribute(owner, lambda option: item(option, key))
    if isinstance(key, Choice):
        return distribute(key, lambda option: item(owner, option))
    if method := access.converted_method(owner, "__getitem__"):
        return method(key)
    if isinstance(owner, dict | list | tuple):
        return plain_item(owner, key)
    if isinstance(owner, TensorLike):
        return owner[deeply_inspected(key)]
    if isinstance(owner, opaque.HOLDERS):
        opaque.before_method(owner, "__getitem__", [key])
        return owner[_plain_key(key)]
    if isinstance(owner, np.ndarray) and _is_staged_index(key) and owner.dtype.kind in "biufc":
        row = convert_to_tensor(inspected(owner))[key]
        # A NumPy scalar takes the dtype of a tensor that it meets, as a Python number does.
        is_number = owner.ndim == 1 and owner.dtype.kind != "c"
        return StagedNumber.of(row, type(owner.dtype.type().item())) if is_number else row
    result = inspected(owner)[key if isinstance(owner, type) else _plain_key(inspected(key))]
    if isinstance(result, np.ndarray):
        # A view is covered by the guard on its base, and is still outside for the purpose of changing it.
        (journal.adopt if result.base is None or not journal.is_outside(owner) else journal.trust)(result)
    return result


def plain_item(owner: Any, key: Any) -> Any:
    journal, key = context.journal, _plain_key(key)
    if isinstance(owner, dict):
        return _entry(journal, owner, key)
    if isinstance(owner, list) and any(isinstance(each, Run) for each in owner):
        return _staged_item(access.staged_list(owner), key)
    if isinstance(key, StagedNumber | Tensor):
        return _chosen_item(journal.read_contents(owner), key.tensor if isinstance(key, StagedNumber) else key)
    if isinstance(key, slice):
        return made_in_trace(call_native(inspected(owner), "__getitem__", key))
    position = operator.index(key)
    appended = len(owner) - journal.original_length(owner)
    if position < 0 and appended and journal.is_guarded(owner) and -position <= appended:
        return call_native(owner, "__getitem__", position)
    if position < 0 or position >= len(owner) - appended:
        journal.read_layout(owner)
    value = call_native(owner, "__getitem__", position)
    position %= len(owner)
    return journal.read(Item(owner, position)) if position < len(owner) - appended else value


def _entry(journal: Journal, owner: dict[Any, Any], key: Any) -> Any:
    if isinstance(key, StagedNumber):
        return _chosen_entry(journal.read_contents(owner), key)
    value = journal.read(Item(owner, key))
    if value is not UNBOUND:
        return value
    if isinstance(owner, collections.defaultdict) and owner.default_factory is not None:
        journal.write(Item(owner, key), made_in_trace(owner.default_factory()))
    elif hasattr(owner, "__missing__"):
        return owner.__missing__(key)
    return call_native(owner, "__getitem__", key)


def _chosen_entry(entries: dict[Any, Any], key: StagedNumber) -> Any:
    if not entries or not all(map(kind_of, entries)):
        cannot_stage("A dictionary is looked up by a number that depends on a tensor.")
    fail_unless(sum(key == each for each in entries) > 0, lambda *ignored: KeyError("no entry has this number"))
    position = sum(order * (key == each) for order, each in enumerate(entries))
    return _chosen_item(list(entries.values()), convert_to_tensor(position))


def _staged_item(items: StagedList, key: Any) -> Any:
    return made_in_trace(items.sliced(key)) if isinstance(key, slice) else items.indexed().item(key)


def _chosen_item(items: Sequence[Any], index: Tensor) -> Any:
    """An item of a Python sequence, at an index that depends on a tensor."""
    return _at_index([lambda each=each: each for each in items], index)


def _at_index(sides: Sequence[Callable[..., Any]], index: Tensor) -> Any:
    count = len(sides)
    fail_unless((index >= -count) & (index < count), lambda *ignored: IndexError("index out of range"))
    return stage_branch(cast(index % max(count, 1), "int32"), sides)


def set_item(owner: Any, key: Any, value: Any) -> None:
    """Store `value`, or delete the item if that is `UNBOUND`."""
    journal, deletes = context.journal, value is UNBOUND
    if journal is None:
        return operator.delitem(owner, key) if deletes else operator.setitem(owner, key, value)
    if isinstance(owner, Choice):
        return distribute(owner, lambda option: set_item(option, key, value))
    name, arguments = ("__delitem__", (key,)) if deletes else ("__setitem__", (key, value))
    if method := access.converted_method(owner, name):
        return method(*arguments)
    if isinstance(owner, CONTAINERS):
        return call_method(owner, name, arguments, {})
    if isinstance(owner, opaque.HOLDERS):
        opaque.before_method(owner, name, arguments)
    refuse_unrecorded_change(owner)
    return operator.delitem(owner, key) if deletes else operator.setitem(owner, _plain_key(key), value)


def refuse_unrecorded_change(owner: Any) -> None:
    if isinstance(owner, np.ndarray | bytearray) and context.journal.must_log(owner):
        cannot_stage("An array from outside the function, or outside a tensor branch or loop, is changed in place.")


def call_method(owner: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call a built-in method of a container."""
    journal = context.journal
    special = _DICT_METHODS if isinstance(owner, dict) else _LIST_METHODS if isinstance(owner, list) else {}
    if name in special and not (kwargs and name != "update"):
        result = special[name](journal, owner, *args, **kwargs)
        if result is not NotImplemented:
            return result
    args = [
        _plain_key(each) if name in ("pop", "insert", "__setitem__", "__delitem__") and not order else each
        for order, each in enumerate(args)
    ]
    if name not in ("append", "appendleft", "add", "insert", "__setitem__"):
        args = [inspected(each) for each in args]
    if name not in _CHANGING:
        if name in ("keys", "values", "items"):
            read_keys(owner)
        seen = inspected(owner)
        return seen.refuse() if isinstance(seen, StagedList) else _native(seen, name)(*args, **kwargs)
    if isinstance(owner, list) and any(isinstance(each, Run) for each in owner):
        items = access.staged_list(owner)
        if name != "reverse":
            items.refuse()
        return journal.write(Contents(owner), items.sliced(slice(None, None, -1)))
    journal.before_changing(owner)
    return _native(owner, name)(*args, **kwargs)


def _native(owner: Any, name: str) -> Callable[..., Any]:
    kind: Any = type(owner)
    return native(kind, name).__get__(owner)


def _get(journal: Journal, owner: Any, key: Any, default: Any = None) -> Any:
    value = journal.read(Item(owner, _plain_key(key)))
    if isinstance(value, Choice):
        return Choice(value.tag, [default if option is UNBOUND else option for option in value.options])
    return default if value is UNBOUND else value


def _contains(journal: Journal, owner: Any, key: Any) -> Any:
    return is_bound(journal.read(Item(owner, _plain_key(key))))


def is_bound(value: Any) -> Any:
    if isinstance(value, Choice) and any(option is UNBOUND for option in value.options):
        return StagedNumber(stacking.stack([option is not UNBOUND for option in value.options])[value.tag])
    return value is not UNBOUND


def _set_entry(journal: Journal, owner: Any, key: Any, value: Any) -> None:
    journal.write(Item(owner, _plain_key(key)), value)


def _set_default(journal: Journal, owner: Any, key: Any, default: Any = None) -> Any:
    if _contains(journal, owner, key) is False:
        _set_entry(journal, owner, key, default)
    return _get(journal, owner, key, default)


def _pop_entry(journal: Journal, owner: Any, key: Any, default: Any = UNBOUND) -> Any:
    value = _get(journal, owner, key, default)
    if value is UNBOUND:
        raise KeyError(key)
    if key in owner:
        _set_entry(journal, owner, key, UNBOUND)
    return value


def _update(journal: Journal, owner: Any, *args: Any, **kwargs: Any) -> None:
    for key, value in dict(*map(inspected, args), **kwargs).items():
        _set_entry(journal, owner, key, value)


def _clear(journal: Journal, owner: Any) -> None:
    journal.write(Contents(owner), {} if isinstance(owner, dict) else [])


def _extend(journal: Journal, owner: Any, items: Any) -> None:
    journal.extend(owner, list(journal.read_contents(items) if isinstance(items, list) else iteration.iterate(items)))


def _set_position(journal: Journal, owner: Any, key: Any, value: Any) -> Any:
    position = _plain_key(key)
    if isinstance(key, slice) and key.start is key.stop is key.step is None:
        items = journal.read_contents(value) if isinstance(value, list) else iteration.iterate(value)
        return journal.write(Contents(owner), list(items))
    if any(isinstance(each, Run) for each in owner):
        return NotImplemented
    if owner and _is_staged_index(position):
        stores = [functools.partial(set_item, owner, each, value) for each in range(len(inspected(owner)))]
        return _at_index(stores, position.tensor if isinstance(position, StagedNumber) else position)
    if not isinstance(position, int) or not 0 <= position < journal.original_length(owner):
        return NotImplemented
    return journal.write(Item(owner, position), value)


_DICT_METHODS: dict[str, Callable[..., Any]] = {
    "get": _get,
    "__getitem__": lambda journal, owner, key: plain_item(owner, key),
    "__contains__": _contains,
    "__setitem__": _set_entry,
    "__delitem__": lambda journal, owner, key: (_pop_entry(journal, owner, key), None)[1],
    "setdefault": _set_default,
    "pop": _pop_entry,
    "update": _update,
    "clear": _clear,
}
_LIST_METHODS: dict[str, Callable[..., Any]] = {
    "append": lambda journal, owner, value: journal.extend(owner, [value]),
    "extend": _extend,
    "__getitem__": lambda journal, owner, key: plain_item(owner, key),
    "__setitem__": _set_position,
    "clear": _clear,
}
