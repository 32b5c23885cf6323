"""TensorFlow writes a dilated convolution as a plain one between two rearrangements. One op does without the copies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.blocks import SpaceToBatch
from tenfold._src.ops.nn.convolution_ops import Convolution


def as_dilated_convolution(end: Node, is_shared: Callable[[SymbolicTensor], bool]) -> Tensor | None:
    middle = end.inputs[0].node
    if not middle or middle.op is not Convolution or is_shared(end.inputs[0]):
        return None
    start = middle.inputs[0].node
    if start and start.op is SpaceToBatch and (attrs := _dilated(start, middle, end)):
        return apply(Convolution, start.inputs[0], middle.inputs[1], **attrs)
    return None


def _dilated(start: Node, middle: Node, end: Node) -> dict[str, Any] | None:
    """The attributes of the one convolution that does all three steps, if there is one."""
    values = [each.operand.value for each in (*start.inputs[1:], *end.inputs[1:])]
    if any(each is None for each in values):
        return None
    block, paddings, end_block, crops = values
    ones, padding = (1,) * len(block), paddings - crops
    is_plain = middle.attrs == {"strides": ones, "dilations": ones, "padding": ((0, 0),) * len(block)}
    if not is_plain or block.tolist() != end_block.tolist() or (padding < 0).any():
        return None
    return {"strides": ones, "dilations": tuple(block.tolist()), "padding": tuple(map(tuple, padding.tolist()))}
