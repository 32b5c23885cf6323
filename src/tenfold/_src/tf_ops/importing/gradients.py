"""Gradients that a graph gives in place of those of its ops and functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.autodiff.custom_gradient import CustomGradient, TracedBackward
from tenfold._src.core.context import context
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.tensor import Tensor
from tenfold._src.tf_ops.importing.nodes import Node, Port, damaged, gradient_type_of
from tenfold._src.tf_ops.importing.steps import value_in_caller

# From a gradient for each result, that of each input or `None`.
Backward = Callable[[list[Any]], Sequence[Any]]


class InFunction(NamedTuple):
    function: str
    port: Port


class SavedGradient(NamedTuple):
    """What only a saved model's objects say of a gradient function."""

    # How many tensors it gives for each input of the node: none, one, or the two or three of an `IndexedSlices`.
    counts: Sequence[int]
    # Each is `InFunction`, or a tensor, or something that has a `handle`.
    captures: Sequence[Any]


class Gradients:
    """`library` is the `Library` that has them. Whoever knows them fills `saved`, by the gradient functions' names."""

    def __init__(self, library: Any) -> None:
        self._library = library
        self._by_type = {each.registered_op_type: each.gradient_func for each in library.proto.registered_gradients}
        self.by_function = {each.function_name: each.gradient_func for each in library.proto.gradient}
        self.saved: dict[str, SavedGradient] = {}
        self._types_in = functools.cache(self._find_types_in)

    def function_of(self, node: Node) -> str | None:
        name = self._by_type.get(node.gradient_type or "")
        return name if name in self.saved else None

    def _find_types_in(self, function: str) -> set[str | None]:
        return {gradient_type_of(each) for each in self._library.function(function).definition.node_def}

    def _is_local(self, capture: Any, node: Node) -> bool:
        """Whether it is in the node's own function, or in one of which that is a copy."""
        if not isinstance(capture, InFunction):
            return False
        is_known = capture.function in self._library
        return capture.function == node.owner or (is_known and node.gradient_type in self._types_in(capture.function))

    def kept_by(self, node: Node) -> list[Port]:
        """The tensors of its function that the node's custom gradient needs, or one in a function that it calls."""
        if name := self.function_of(node):
            return [each.port for each in self.saved[name].captures if self._is_local(each, node)]
        if not (passed := self._passed_down.get(node.owner or "")):
            return []
        called, seen = [node.op, *node.functions()], set[str]()
        for name in called:
            if name in self._library and name not in seen:
                seen.add(name)
                inner = (Node(proto, 0, name) for proto in self._library.definitions[name].node_def)
                called += [each for found in inner for each in (found.op, *found.functions())]
        types = {each for name in seen for each in self._types_in(name)}
        return [port for gradient_type, port in passed if gradient_type in types]

    @functools.cached_property
    def _passed_down(self) -> dict[str, list[tuple[str, Port]]]:
        """By function, the tensors that only gradients in other functions capture, each with that gradient's type."""
        found: dict[str, list[tuple[str, Port]]] = {}
        for gradient_type, name in self._by_type.items():
            for each in self.saved[name].captures if name in self.saved else ():
                is_outer = isinstance(each, InFunction) and each.function in self._library
                if is_outer and gradient_type not in self._types_in(each.function):
                    found.setdefault(each.function, []).append((gradient_type, each.port))
        return found

    def attached(self, node: Node, inputs: Sequence[Any], results: list[Any], kept: Sequence[Any]) -> list[Any]:
        """The node's results, with the gradient that it names. `kept` are the values of its local captures."""
        if node.gradient_type == "Identity":
            return _with_gradient(results, inputs, lambda upstreams: [upstreams[0], *[None] * (len(inputs) - 1)])
        name, local = self.function_of(node), iter(kept)
        captures = [
            next(local, None) if self._is_local(each, node) else _outside(each)
            for each in (self.saved[name].captures if name else ())
        ]

        def backward(upstreams: list[Any]) -> Sequence[Any]:
            if name is None or any(each is None for each in captures):
                raise LookupError(f"The custom gradient `{node.gradient_type}` of the {node} was not saved with it.")
            flat = iter(self._library.call(name, [*upstreams, *captures]))
            parts = [[next(flat) for _ in range(count)] for count in self.saved[name].counts]
            return [tf.IndexedSlices(*each) if len(each) > 1 else each[0] if each else None for each in parts]

        return _with_gradient(results, inputs, backward)

    def attached_to_call(self, function: str, inputs: Sequence[Any], results: list[Any]) -> list[Any]:
        name = self.by_function[function]
        return _with_gradient(results, inputs, lambda upstreams: self._library.call(name, [*inputs, *upstreams]))


def _outside(capture: Any) -> Any:
    if isinstance(capture, InFunction):
        return value_in_caller(*capture)
    return capture.handle if hasattr(type(capture), "handle") else tf.convert_to_tensor(capture)


def _varies(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dtype.is_differentiable


def _with_gradient(results: list[Any], inputs: Sequence[Any], backward: Backward) -> list[Any]:
    places = [place for place, each in enumerate(results) if _varies(each) and not each.dtype.element]
    varying, sources = [results[place] for place in places], list(filter(_varies, inputs))
    if not varying or (context.graph is None and not context.recorders):
        return results

    def pullback(upstreams: Sequence[Any], captured: Sequence[Tensor]) -> list[Any]:
        given = dict(zip(places, upstreams, strict=True))
        found = backward([given[at] if at in given else _blank(each) for at, each in enumerate(results)])
        if len(found) != len(inputs):
            raise damaged(f"A custom gradient gives {len(found)} gradients for {len(inputs)} inputs.")
        return [gradient for gradient, each in zip(found, inputs, strict=True) if _varies(each)]

    rule: Any = pullback
    captured: list[Tensor] = []
    if context.graph is not None:
        rule = TracedBackward(pullback, varying)
        captured, rule.captured = rule.captured, []
    passed = apply_many(
        CustomGradient, *varying, *sources, *captured, count=len(varying), arity=len(sources), backward=rule
    )
    changed = dict(zip(places, passed, strict=True))
    return [changed.get(place, each) for place, each in enumerate(results)]


def _blank(value: Any) -> Any:
    return tf.zeros_like(value) if isinstance(value, Tensor) and value.dtype.is_numpy_compatible else value
