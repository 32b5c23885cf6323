"""Turning a graph of tenfold's ops into one that has only TensorFlow's, and constants."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold._src.core import shapes
from tenfold._src.core.conversion import from_array
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.editing import nodes_behind
from tenfold._src.ir.graph import Const, Graph, Node, current_graph
from tenfold._src.ir.inference import infer, is_small
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.tf_ops.exporting.table import NoForm, Raw, raw, rules
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.tf_ops.table import NotKnown


class TranslatedGraph(Graph):
    """Any op that is applied in it is replaced at once, by its rule."""

    def __init__(self, name: str, parent: Graph | None = None) -> None:
        super().__init__(name, parent)
        # The stateful nodes, which must run, each with whether it may change what another one sees.
        self.stateful: dict[Node, bool] = {}
        self.is_loop_body = False
        # By the identity of a stack of a loop's results: the list that it was made from.
        self.lists: dict[int, Tensor] = {}
        # For the ops of higher layers.
        self.more_rules: dict[type[Op], Callable[..., Any]] = getattr(parent, "more_rules", {})
        # The identities of a loop's inputs that count up from a number that is not negative.
        self.counters: set[int] = set()
        self._effect = Effect.NONE

    def add(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        inputs = [self.local(each) for each in inputs]
        if op is Raw:
            outputs = super().add(op, inputs, attrs)
            if signature_of(attrs["of"]).is_stateful:
                self.stateful[self.nodes[-1]] = self._effect > Effect.READ
            return outputs
        inferred = infer(op, [each.operand for each in inputs], attrs)
        if inferred and all(each.value is not None for each in inferred):
            return [from_array(each.value, each.dtype) for each in inferred]
        with self.having(Node(op, [], attrs, None).effect):
            results = self._by_rule(op, inputs, attrs)
        return [self._as_inferred(op, *pair) for pair in zip(results, inferred, strict=True)]

    @contextlib.contextmanager
    def having(self, effect: Effect) -> Iterator[None]:
        """A scope whose stateful nodes are ordered as nodes with this effect must be."""
        before = self._effect
        self._effect = max(before, effect)
        try:
            yield
        finally:
            self._effect = before

    def local(self, tensor: Tensor) -> SymbolicTensor:
        """A constant from outside is written again here, where TensorFlow's tools can see its value."""
        if isinstance(tensor, EagerTensor):
            tensor = self.constant(tensor)
        elif tensor.graph is not self and (value := tensor.operand.value) is not None and is_small(tensor.operand):  # type: ignore[attr-defined]
            tensor = self.constant(EagerTensor(value, tensor.dtype))
        return super().local(tensor)

    def constant(self, tensor: EagerTensor) -> Tensor:
        if not tensor.dtype.is_numpy_compatible:
            raise NoForm("on an object that was made outside the function")
        return super().constant(tensor)

    def rule_for(self, op: type[Op]) -> Callable[..., Any]:
        if op in self.more_rules:
            return self.more_rules[op]
        if op.name not in rules():
            raise NoForm
        return rules()[op.name]

    def _by_rule(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> Sequence[Tensor]:
        try:
            try:
                found = self.rule_for(op)(*inputs, **attrs)
            except NotKnown:
                raise NoForm("on an input whose rank or value only the run can tell") from None
        except NoForm as error:
            error.op, error.source = error.op or op.name, error.source or self.source
            raise
        return (found or []) if op.multiple_results else [found]

    def _as_inferred(self, op: type[Op], result: Tensor, inferred: Operand) -> Tensor:
        result = self.local(result)
        # The handle of a table or an iterator is a variant here, and a resource there.
        assert result.dtype is inferred.dtype or not inferred.dtype.is_numpy_compatible, (op.name, result, inferred)
        own = result.operand
        if shapes.compatible(own.shape, inferred.shape):
            partial = own.partial if inferred.partial is None else inferred.partial
            result.operand = own._replace(shape=shapes.merge(own.shape, inferred.shape), partial=partial)
        return result


def current() -> TranslatedGraph:
    """The one that is being made."""
    graph = current_graph()
    assert isinstance(graph, TranslatedGraph)
    return graph


def translate(graph: Graph, arguments: Sequence[Tensor]) -> list[Tensor]:
    """The outputs of `graph`, in the translated graph that is being made, for a value of each of its parameters."""
    target = current()
    values = {id(parameter): argument for parameter, argument in zip(graph.parameters, arguments, strict=True)}
    before = target.source
    for node in nodes_behind(graph, graph.outputs, must_run=lambda node: node.effect > Effect.READ or node.can_fail):
        target.source = node.source or before
        if node.op is Const:
            results = [target.constant(node.attrs["value"])]
        else:
            results = target.add(node.op, [values[id(each)] for each in node.inputs], node.attrs)
        for old, new in zip(node.outputs, results, strict=True):
            if old.declared and shapes.compatible(old.dims, new.dims):
                new.set_shape(old.dims)
            values[id(old)] = new
    target.source = before
    return [values[id(output)] for output in graph.outputs]


def function_of(
    name: str, function: Callable[..., Sequence[Tensor]] | Graph, operands: Sequence[Operand]
) -> TranslatedGraph:
    """The translated graph of a function from tensors to a list of them. It can be the value of an attribute.

    An operand that has a value stays that constant. Whoever runs the graph passes what it has `captured` last.
    """
    graph = TranslatedGraph(name, current_graph())
    with graph.active():
        placeholders = [graph.placeholder(operand.dtype, operand.shape) for operand in operands]
        arguments = [
            placeholder if operand.value is None or not is_small(operand) else from_array(operand.value, operand.dtype)
            for placeholder, operand in zip(placeholders, operands, strict=True)
        ]
        graph.set_outputs(translate(function, arguments) if isinstance(function, Graph) else function(*arguments))
    return graph


def call(function: TranslatedGraph, arguments: Sequence[Tensor], name: str | None = None) -> list[Tensor]:
    """The outputs of a node that calls `function`, which is written once however often it is called."""
    op = "StatefulPartitionedCall" if function.stateful else "PartitionedCall"
    types = tuple(each.dtype for each in function.outputs)
    with current().having(Effect.WRITE if any(function.stateful.values()) else Effect.READ):
        results: list[Any] = getattr(raw, op)(arguments, Tout=types, f=function, notes={"name": name or op})
    for result, output in zip(results, function.outputs, strict=True):
        result.operand = Operand(output.dtype, output.dims)
    return results
