"""Closure conversion for host calls: the traced tensors that a Python function closes over become inputs."""

from __future__ import annotations

import copy
import functools
import types
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from tenfold._src.core import nest
from tenfold._src.core.context import context
from tenfold._src.core.specs import spec_of_composite
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ir.symbolic import SymbolicTensor

# Builds a value again, given the values of the lifted tensors. It refers to no traced tensor.
Builder: TypeAlias = Callable[[Sequence[Tensor]], Any]


def lift_traced_tensors(function: Callable[..., Any]) -> tuple[list[Tensor], Builder]:
    """The traced tensors that `function` closes over, and what gives the function with values in their place."""
    graph = current_graph()
    if graph is None:
        return [], _fixed(function)
    lifter = _Lifter(graph)
    return lifter.tensors, lifter.builder(function) or _fixed(function)


def _fixed(value: object) -> Builder:
    return lambda values: value


class _Lifter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.tensors: list[Tensor] = []
        # By identity, with the value so that its `id` is not reused.
        self._found: dict[int, tuple[object, Builder | None]] = {}

    def builder(self, value: object) -> Builder | None:
        """`None` if `value` holds no traced tensor."""
        if id(value) not in self._found:
            self._found[id(value)] = value, None  # ends a cycle
            self._found[id(value)] = value, self._new_builder(value)
        return self._found[id(value)][1]

    def _new_builder(self, value: Any) -> Builder | None:
        if isinstance(value, SymbolicTensor) and self._graph.is_within(value.graph):
            position = len(self.tensors)
            self.tensors.append(value)
            return lambda values: values[position]
        if (spec := spec_of_composite(value)) is not None:
            return self._from_parts([spec._to_components(value)], spec._from_components)
        if isinstance(value, TensorLike):
            # A Python number that depends on a tensor holds it as `tensor`.
            return self._from_parts([getattr(value, "tensor", None)], lambda tensor: tensor.array.item())
        if isinstance(value, types.FunctionType):
            return self._function_builder(value)
        if isinstance(value, types.CellType):
            is_empty = value == types.CellType()
            return None if is_empty else self._from_parts([value.cell_contents], types.CellType)
        if isinstance(value, types.MethodType):
            return self._from_parts([value.__func__, value.__self__], types.MethodType)
        if isinstance(value, functools.partial):
            names = list(value.keywords)
            parts = [value.func, value.args, *value.keywords.values()]
            return self._from_parts(
                parts, lambda f, args, *named: functools.partial(f, *args, **dict(zip(names, named, strict=True)))
            )
        # The function may change an outside object, so it must get that very object.
        if not isinstance(value, tuple) and (context.journal is None or context.journal.is_outside(value)):
            return None
        return self._container_builder(value)

    def _from_parts(self, parts: Sequence[object], make: Callable[..., object]) -> Builder | None:
        found = [self.builder(part) for part in parts]
        if not any(found):
            return None
        builders = [builder or _fixed(part) for builder, part in zip(found, parts, strict=True)]
        return lambda values: make(*[builder(values) for builder in builders])

    def _function_builder(self, function: types.FunctionType) -> Builder | None:
        code, namespace, names = function.__code__, function.__globals__, list(function.__kwdefaults__ or ())

        def make(defaults: tuple[object, ...], closure: tuple[types.CellType, ...], *named: object) -> object:
            duplicate = types.FunctionType(code, namespace, None, defaults, closure)
            duplicate.__kwdefaults__ = dict(zip(names, named, strict=True))
            return duplicate

        parts = [function.__defaults__, function.__closure__, *(function.__kwdefaults__ or {}).values()]
        return self._from_parts(parts, make)

    def _container_builder(self, value: Any) -> Builder | None:
        kind = type(value)
        if kind in (list, tuple):
            return self._from_parts(value, lambda *items: kind(items))
        if nest.is_nested(value) and not isinstance(value, dict):
            layout = nest.map_structure(lambda leaf: None, value)
            return self._from_parts(nest.flatten(value), lambda *leaves: nest.pack_sequence_as(layout, leaves))
        entries = value if isinstance(value, dict) else getattr(value, "__dict__", None)
        if not isinstance(entries, dict) or not any([self.builder(item) for item in entries.values()]):  # noqa: C419
            return None
        keys, empty = list(entries), copy.copy(value)
        _entries_of(empty).clear()

        def make(*items: object) -> object:
            duplicate = copy.copy(empty)
            _entries_of(duplicate).update(zip(keys, items, strict=True))
            return duplicate

        return self._from_parts(list(entries.values()), make)


def _entries_of(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else vars(value)
