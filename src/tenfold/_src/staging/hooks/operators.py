"""Operators and f-strings."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold._src.autodiff.presence import presence_of
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import own_dtype
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.math.reduction import reduce_any
from tenfold._src.staging.conversion.hook_table import hook
from tenfold._src.staging.flow.branching import map_choice
from tenfold._src.staging.hooks import (
    calls,
    choices,
    comprehensions,
    conditions,
    containers,
    gradient_tests,
    inspection,
    library_data,
    opaque,
    texts,
)
from tenfold._src.staging.hooks.ordinary import is_real
from tenfold._src.staging.journal.host_scalar import HostScalar
from tenfold._src.staging.journal.places import ATOMS, CONTAINERS
from tenfold._src.staging.values import merged_variables
from tenfold._src.staging.values.arrays import StagedArray
from tenfold._src.staging.values.lists import StagedList
from tenfold._src.staging.values.number import StagedNumber, kind_of
from tenfold._src.staging.values.on_host import test_of, text_as_tensor, text_of
from tenfold._src.staging.values.proxies import Choice, StagedText
from tenfold._src.staging.values.staged_shape import StagedShape, StagedSize, are_equal

# By the name of the syntax node: the special method, and its reflected form.
_ARITHMETIC = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv", "Mod": "mod", "Pow": "pow"},
    **{"MatMult": "matmul", "LShift": "lshift", "RShift": "rshift", "BitAnd": "and", "BitOr": "or", "BitXor": "xor"},
}
_METHODS = {node: (f"__{name}__", f"__r{name}__") for node, name in _ARITHMETIC.items()} | {
    "Eq": ("__eq__", "__eq__"),
    "NotEq": ("__ne__", "__ne__"),
    "Lt": ("__lt__", "__gt__"),
    "LtE": ("__le__", "__ge__"),
    "Gt": ("__gt__", "__lt__"),
    "GtE": ("__ge__", "__le__"),
}
_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    node: getattr(operator, pair[0]) for node, pair in _METHODS.items()
} | {
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda x, container: x in container,
    "NotIn": lambda x, container: x not in container,
}
_UNARY = {"USub": "__neg__", "UAdd": "__pos__", "Invert": "__invert__"}
_CONSTANTS = ATOMS | {DType}
_MAYBE_GRADIENTS = (Tensor, IndexedSlices)
_SIMPLE = (int, float, Tensor, type(None))


@hook
def binary(name: str, x: object, y: object) -> object:
    function = _FUNCTIONS[name]
    if type(x) in _CONSTANTS and (type(y) in _CONSTANTS or (type(y) is frozenset and name.endswith("In"))):
        return function(x, y)
    if y is None and name in ("Is", "IsNot") and is_real(type(x)) and not isinstance(x, _MAYBE_GRADIENTS):
        return function(x, y)
    if (x is None or y is None) and (is_none := _none_test(name, y if x is None else x)) is not None:
        return is_none if name in ("Is", "Eq") else conditions.not_(is_none)
    if name in ("Is", "IsNot") and y is not None and (reader := context.journal and context.journal.reader):
        y = x if reader.aliases.are_one(x, y) else y
    if context.journal is None or (isinstance(x, _SIMPLE) and isinstance(y, _SIMPLE) and not name.endswith("In")):
        return function(x, y)
    if isinstance(x, Choice):
        return map_choice(x, lambda option: binary(name, option, y))
    if isinstance(y, Choice):
        return map_choice(y, lambda option: binary(name, x, option))
    if name in ("Is", "IsNot"):
        for staged, other in ((x, y), (y, x)):
            has_reads = context.journal.copies.variable_reads
            if has_reads and not isinstance(other, Tensor) and merged_variables.identities(other):
                merged_variables.note_inspected(staged)
            if isinstance(staged, StagedSize) and other is None:
                return staged.passes_for_none() is (name == "Is")
            if isinstance(staged, StagedNumber) and bool in staged.types and isinstance(other, bool):
                if staged.tag is not None:
                    return binary(name, choices.by_type(staged), other)
                return (staged == other) if name == "Is" else (staged != other)
        return function(x, y)
    if name in ("Eq", "NotEq") and type(x) is type(y) and _has_staged_numbers(x, y):
        equal = are_equal(list(inspection.inspected(x)), list(inspection.inspected(y)))
        return equal if name == "Eq" else conditions.not_(equal)
    if StagedText in (type(x), type(y)) and name not in _ARITHMETIC and own_dtype(x) is own_dtype(y) is None:
        return test_of(function, x, y)
    if name in ("In", "NotIn"):
        return _contains(y, x) if name == "In" else conditions.not_(_contains(y, x))
    if _makes_text(name, x, y):
        return text_of(function, x, texts.shown(y))
    x, y = (text_as_tensor(each) if isinstance(each, StagedText) else each for each in (x, y))
    if (method := calls.converted_method(x, _METHODS[name][0])) and not _reflected_has_priority(x, y):
        if (result := method(y)) is not NotImplemented:
            return result
    elif type(x) in (int, float) and (method := calls.converted_method(y, _METHODS[name][1])):
        result = method(x)
        if result is not NotImplemented:
            return result
    if name == "Add" and type(x) is list and type(y) is list:
        for scope in context.journal.scopes:
            scope.concatenated.add(id(x))
        return made_in_trace([*context.journal.read_contents(x), *context.journal.read_contents(y)])
    if np.ndarray in (type(x), type(y)) and (own_dtype(x) or own_dtype(y)):
        return context.journal.call_own(lambda pair: function(*pair), lambda: list(map(inspection.inspected, (x, y))))
    depth = 1 if name in _ARITHMETIC and own_dtype(x) is None and own_dtype(y) is None else 32
    x, y = inspection.inspected(x, depth), inspection.inspected(y, depth)
    if StagedList in (type(x), type(y)) and all(type(each) in (StagedList, list, int) for each in (x, y)):
        return _on_staged_lists(name, x, y)
    result = function(x, y)
    return made_in_trace(result) if isinstance(result, (*CONTAINERS, np.ndarray)) else result


def _on_staged_lists(name: str, x: object, y: object) -> object:
    """An operator with a list of unknown length on one side, and a list or an integer on the other."""
    if name in ("Eq", "NotEq") and [] in (other for other in (x, y) if type(other) is list):
        is_filled = conditions.truth(x if type(x) is StagedList else y)
        return is_filled if name == "NotEq" else conditions.not_(is_filled)
    x, y = ((each.entries if name == "Mult" else each.items()) if type(each) is StagedList else each for each in (x, y))
    return made_in_trace(_FUNCTIONS[name](x, y))


def _has_staged_numbers(*sequences: Any) -> bool:
    """Whether they are lists or tuples of numbers and `None`, such as sizes, of which some depend on a tensor."""
    if not all(type(each) in (list, tuple) for each in sequences):
        return False
    items = list(itertools.chain(*sequences))
    is_staged = any(isinstance(each, StagedNumber) for each in items)
    return is_staged and all(each is None or kind_of(each) for each in items)


def _none_test(name: str, other: object) -> bool | StagedNumber | None:
    is_staged = context.journal is not None and name in ("Is", "IsNot", "Eq", "NotEq") and presence_of(other)
    return gradient_tests.is_none(other) if is_staged else None


def _makes_text(name: str, x: object, y: object) -> bool:
    if name == "Mod":
        return isinstance(x, str)
    if StagedText not in (type(x), type(y)):
        return False
    if name == "Mult":
        return kind_of(x) is int or kind_of(y) is int
    return name == "Add" and isinstance(x, str) and isinstance(y, str)


def _reflected_has_priority(x: object, y: object) -> bool:
    return type(y) is not type(x) and isinstance(y, type(x))


def _contains(container: Any, x: object) -> object:
    if method := calls.converted_method(container, "__contains__"):
        return conditions.truth(method(x))
    if (view := context.journal.dictionaries.views.get(id(container))) is not None:
        container = view[1] if view[2] == "keys" else inspection.inspected(container)
    if isinstance(container, dict):
        return containers.call_method(container, "__contains__", [x], {})
    if isinstance(container, opaque.TYPES):
        opaque.before_method(container, "__contains__", [x])
        return x in container
    if isinstance(container, Tensor) and container.ndim == 1 and context.graph is not None:
        return StagedNumber(reduce_any(container == x))
    if isinstance(container, set | list) and (reader := context.journal.reader) and reader.holds_key(container, x):
        return True
    container = container.as_list() if type(container) is StagedShape else inspection.deeply_inspected(container)
    if isinstance(container, StagedList):

        def is_found(earlier: object, item: object) -> object:
            return conditions.or_(earlier, lambda: conditions.truth(binary("Eq", x, item)))

        return comprehensions.fold(is_found, container.indexed(), False)
    if x is None and isinstance(container, list | tuple) and any(map(presence_of, container)):
        return conditions.or_(False, *[functools.partial(binary, "Is", each, None) for each in container])
    context.journal.pin(x)
    staged = isinstance(x, StagedNumber) or own_dtype(x) is not None or _has_staged_numbers(container)
    if staged and isinstance(container, list | tuple | set | frozenset | range) and context.graph is not None:
        if any(x is each for each in container):
            return True
        tests = [lambda each=each: conditions.truth(x == each) for each in container]
        return conditions.or_(False, *tests)
    return x in container


@hook
def in_place(name: str, x: object, y: object) -> object:
    method = f"__i{_ARITHMETIC[name]}__"
    if isinstance(x, Choice):
        return map_choice(x, lambda option: in_place(name, option, y))
    if isinstance(x, StagedArray) and x.python_type is np.ndarray and own_dtype(y) is None:
        x.refuse()  # Other names for the array would have to see the change.
    if context.journal is None or isinstance(x, HostScalar) or not hasattr(type(x), method):
        return getattr(operator, method)(x, y) if context.journal is None else binary(name, x, y)
    if converted := calls.converted_method(x, method):
        result = converted(y)
        return binary(name, x, y) if result is NotImplemented else result
    if isinstance(x, list) and name == "Add":
        containers.call_method(x, "extend", [y], {})
        return x
    if isinstance(x, CONTAINERS):
        return containers.call_method(x, method, [y], {})
    if isinstance(x, np.ndarray) and own_dtype(y) is not None:
        return binary(name, x, y)
    library_data.refuse_change(x)
    return getattr(operator, method)(x, inspection.deeply_inspected(y))


@hook
def unary(name: str, x: object) -> object:
    method = _UNARY[name]
    if context.journal is not None:
        if isinstance(x, Choice):
            return map_choice(x, lambda option: unary(name, option))
        if converted := calls.converted_method(x, method):
            return converted()
    return getattr(operator, method)(inspection.inspected(x))


@hook
def compare_chain(names: tuple[str, ...], first: object, *rest: Callable[[], object]) -> object:
    """`a < b < c`, in which `b` is evaluated once and `c` only if it is needed."""
    second = rest[0]()
    result = binary(names[0], first, second)
    return result if len(names) == 1 else conditions.and_(result, lambda: compare_chain(names[1:], second, *rest[1:]))


def _format(value: object, conversion: int, spec: str) -> str:
    return format({ord("s"): str, ord("r"): repr, ord("a"): ascii}.get(conversion, lambda x: x)(value), spec)


@hook
def formatted_value(value: object, conversion: int, spec: str) -> object:
    if context.journal is None:
        return _format(value, conversion, spec)
    if conversion < 0:
        return texts.formatted(value, spec)
    return text_of(_format, texts.shown(value, str if conversion == ord("s") else repr), conversion, spec)


@hook
def joined_str(*parts: str) -> object:
    if not any(type(part) is StagedText for part in parts):
        return texts.join(*parts)
    text = text_of(texts.join, *parts)
    if isinstance(text, StagedText):
        text.is_filled = any(type(part) is str and part for part in parts)
    return text
