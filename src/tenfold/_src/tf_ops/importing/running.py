"""Applying one node to tenfold's tensors, eagerly or in a trace."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.attributes import read_shape
from tenfold._src.tf_ops.flow.applying import apply_to_any
from tenfold._src.tf_ops.flow.variants import Variant
from tenfold._src.tf_ops.importing import resources
from tenfold._src.tf_ops.importing.nodes import Node, Port


class Reference:
    """A variable of TensorFlow 1 on an edge. Each op that takes a tensor reads it afresh."""

    def __init__(self, handle: Tensor) -> None:
        self.handle = handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other.handle is self.handle

    def __hash__(self) -> int:
        return id(self.handle)


def dereferenced(value: Any) -> Any:
    return variables.read(value.handle) if type(value) is Reference else value


def as_tensor(value: Any) -> Any:
    """A result for a caller outside the graph. Most lists have no such form, and stay as they are."""
    return value.as_tensor() if isinstance(value, Variant) else dereferenced(value)


class NodeStep:
    """`library` is the `Library` of the node's graph."""

    __slots__ = ("inputs", "library", "node")

    def __init__(self, library: Any, node: Node) -> None:
        self.library, self.node, self.inputs = library, node, node.inputs

    def __str__(self) -> str:
        return str(self.node)

    def apply(self, inputs: list[Any]) -> dict[Port, Any]:
        node, library = self.node, self.library
        own = inputs[: len(inputs) - node.kept_for_gradient]
        if node.op == "Identity" and len(own) == 1 and type(own[0]) is Reference:
            # In TensorFlow the copy shares the variable's memory, and programs rely on seeing later writes through it.
            results = own
        elif node.op in library:
            results = library.function(node.op)(*map(dereferenced, own))
        else:
            own = self._read(own)
            results = self._apply_op(own)
        if node.gradient_type is not None:
            results = library.gradients.attached(node, own, results, inputs[len(own) :])
        return {(node.name, index): result for index, result in enumerate(results)}

    def _read(self, inputs: list[Any]) -> list[Any]:
        """The inputs, with a handle for each variable that the op changes, and the value of each other one."""
        if Reference not in map(type, inputs):
            return inputs
        signature, attributes = self.library.signature_of(self.node.op), self.library.attributes_of(self.node)
        groups = zip(signature.inputs, signature.grouped(signature.inputs, inputs, attributes), strict=True)
        return [
            each.handle if argument.is_reference and type(each) is Reference else dereferenced(each)
            for argument, group in groups
            for each in (group if argument.is_list else [group])
        ]

    def _apply_op(self, inputs: list[Any]) -> list[Any]:
        node, library = self.node, self.library
        signature, attributes = library.signature_of(node.op), library.attributes_of(node)
        if resources.is_source(signature):
            results = [library.resources.handle_of(node, inputs, attributes)]
        else:
            results = apply_to_any(node.op, inputs, attributes)
        if signature.outputs and signature.outputs[0].is_reference:
            return [Reference(each) if isinstance(each, Tensor) and each.dtype.element else each for each in results]
        if any(type(each) is SymbolicTensor and each.dims is None for each in results):
            _take_noted_shapes(node, [each if all(each is not x for x in inputs) else None for each in results])
        return results


def _take_noted_shapes(node: Node, results: Sequence[Any]) -> None:
    """Give results of unknown rank what TensorFlow knew. Feeding a graph can change any size, but rarely a rank."""
    if "_output_shapes" in node.proto.attr:
        for result, proto in zip(results, node.proto.attr["_output_shapes"].list.shape, strict=False):
            is_own = type(result) is SymbolicTensor and result.node is not None and result.dtype.is_numpy_compatible
            if is_own and result.dims is None and not result.stretchy and (shape := read_shape(proto)) is not None:
                result.set_shape(shape if node.owner else [None] * len(shape))
