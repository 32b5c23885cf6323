"""Running nodes on tenfold's tensors, eagerly or in a trace."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tenfold._src.core import errors
from tenfold._src.core.source import SourceLine, user_line
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import current_graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.identity import stop_gradient
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.attributes import read_shape
from tenfold._src.tf_ops.flow.optionals import Optional
from tenfold._src.tf_ops.flow.variants import Variant, form_of
from tenfold._src.tf_ops.importing import resources
from tenfold._src.tf_ops.importing.nodes import Node, Port, damaged
from tenfold._src.tf_ops.table import NotKnown

if TYPE_CHECKING:
    from tenfold._src.tf_ops.importing.library import Library

# What comes between the user's function and a node's name, in the line that an error shows.
_AT = ", at the "
# What entries raise when a node's attributes or inputs make no sense.
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError, NotKnown)
# The ops that take any dtype, and that gradients apply to lists and optional values.
_ON_VARIANTS: dict[str, Callable[..., Any]] = {
    "AddN": lambda *terms: functools.reduce(operator.add, terms),
    "ZerosLike": lambda x: x.zeros_like(),
    "StopGradient": lambda x: form_of(x).build(map(stop_gradient, form_of(x).flatten(x))),
}


class Reference:
    """A variable of TensorFlow 1 on an edge. Each op that takes a tensor reads it afresh."""

    def __init__(self, handle: Tensor) -> None:
        self.handle = handle


def dereferenced(value: Any) -> Any:
    return variables.read(value.handle) if type(value) is Reference else value


def as_tensor(value: Any) -> Any:
    """A result for a caller outside the graph. A list has no such form, and stays as it is."""
    return value.__tf_tensor__() if isinstance(value, Optional) else dereferenced(value)


class Plan:
    """Nodes in the order in which they run, and the tensors that are wanted of them."""

    def __init__(self, library: Library, nodes: Sequence[Node], outputs: Sequence[Port]) -> None:
        self.library, self.nodes, self.outputs = library, nodes, outputs
        last_uses = {port: place for place, node in enumerate(nodes) for port in node.inputs}
        self._used = {*last_uses, *outputs}
        self._finished: list[list[Port]] = [[] for _ in nodes]
        for port in last_uses.keys() - set(outputs):
            self._finished[last_uses[port]].append(port)

    def run(self, given: dict[Port, Any]) -> list[Any]:
        values, graph = dict(given), current_graph()
        before = graph.source if graph else None
        file, line, function = before or user_line() or ("<graph>", 0, "<module>")
        function = function.partition(_AT)[0] + _AT
        try:
            for node, finished in zip(self.nodes, self._finished, strict=True):
                if graph is not None:
                    graph.source = SourceLine(file, line, f"{function}{node}")
                try:
                    results = _apply(self.library, node, [_value_at(port, values) for port in node.inputs])
                except (errors.OpError, *_NONSENSE) as error:
                    raise _located(error, SourceLine(file, line, f"{function}{node}")) from None
                for index, result in enumerate(results):
                    if (node.name, index) in self._used:
                        values.setdefault((node.name, index), result)
                for port in finished:
                    del values[port]
        finally:
            if graph is not None:
                graph.source = before
        return [_value_at(port, values) for port in self.outputs]


def _value_at(port: Port, values: dict[Port, Any]) -> Any:
    if port not in values:
        raise damaged(f"The node `{port[0]}` has no output {port[1]}.")
    return values[port]


def _located(error: Exception, source: SourceLine) -> Exception:
    if hasattr(error, "unknown_tensor"):
        return error
    if not isinstance(error, errors.OpError):
        kind = TypeError if isinstance(error, TypeError) else ValueError
        message = (
            str(error) if isinstance(error, kind) else f"A node has inputs or attributes that do not fit: {error!r}"
        )
        error = errors.also_as(errors.invalid(message), kind).with_traceback(error.__traceback__)
    if error.source is None or _AT not in error.source.function:
        error.source = source
    return error


def _apply(library: Library, node: Node, inputs: list[Any]) -> list[Any]:
    if node.op in library:
        return library.function(node.op)(*map(dereferenced, inputs))
    signature, attributes = library.signature_of(node.op), library.attributes_of(node)
    if Reference in map(type, inputs):
        groups = zip(signature.inputs, signature.grouped(signature.inputs, inputs, attributes), strict=True)
        inputs = [
            each.handle if argument.is_reference and type(each) is Reference else dereferenced(each)
            for argument, group in groups
            for each in (group if argument.is_list else [group])
        ]
    if resources.is_source(signature):
        results = [library.resources.handle_of(node, inputs, attributes)]
    elif node.op in _ON_VARIANTS and inputs and isinstance(inputs[0], Variant):
        results = [_ON_VARIANTS[node.op](*inputs)]
    else:
        results = apply_entry(node.op, inputs, attributes)
    if signature.outputs and signature.outputs[0].is_reference:
        return [Reference(each) if isinstance(each, Tensor) and each.dtype.element else each for each in results]
    if any(type(each) is SymbolicTensor and each.dims is None for each in results):
        _take_noted_shapes(node, results)
    return results


def _take_noted_shapes(node: Node, results: Sequence[Any]) -> None:
    """Give results of unknown rank what TensorFlow knew. Feeding a graph can change any size, but rarely a rank."""
    if "_output_shapes" in node.proto.attr:
        for result, proto in zip(results, node.proto.attr["_output_shapes"].list.shape, strict=False):
            is_own = type(result) is SymbolicTensor and result.node is not None and result.dtype.is_numpy_compatible
            if is_own and result.dims is None and (shape := read_shape(proto)) is not None:
                result.set_shape(shape if node.owner else [None] * len(shape))
