"""Recognising a counted `while` loop, whose trip count and induction variables are known before it starts."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import from_array
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.math import arithmetic, casting, logic

# For `counter <comparison> bound`: the direction in which the counter must move, and how far past the bound it may go.
_COMPARISONS = {logic.Less: (1, 0), logic.LessEqual: (1, 1), logic.Greater: (-1, 0), logic.GreaterEqual: (-1, 1)}


def counted_iterations(body: Graph, initial: Sequence[Tensor], proceed: Tensor, limit: Tensor) -> Tensor | None:
    """The trip count, if the loop's condition is true, or compares counters of fixed steps with fixed bounds."""
    iterations = _until_false(body, body.outputs[0], initial)
    if iterations is None:
        return None
    iterations = arithmetic.minimum(arithmetic.maximum(iterations, 1), casting.cast(limit, dtypes.int64))
    if iterations.operand.value is not None and iterations.operand.value >= dtypes.int32.max:
        return None  # only an error can end this loop
    return logic.select(proceed, casting.cast(iterations, dtypes.int32), 0)


def _until_false(body: Graph, condition: SymbolicTensor, initial: Sequence[Tensor], depth: int = 4) -> Tensor | None:
    if condition.dims == () and condition.operand.value:
        return from_array(np.array(dtypes.int64.max, np.int64), dtypes.int64)
    test = skip_copies(condition).node
    if test is not None and test.op is logic.LogicalAnd and depth:
        first, second = (_until_false(body, each, initial, depth - 1) for each in test.inputs)
        return None if first is None or second is None else arithmetic.minimum(first, second)
    if test is None or test.op not in _COMPARISONS or test.inputs[0].dtype not in dtypes.INDEX:
        return None
    direction, slack = _COMPARISONS[test.op]
    state = list(zip(body.inputs[1:], map(skip_copies, body.outputs[1:]), initial, strict=False))
    for sign, (moving, fixed) in ((direction, test.inputs), (-direction, test.inputs[::-1])):
        bound = _invariant_value(skip_copies(fixed), state)
        for before, after, start in state:
            step = sign * fixed_step(before, after) if after is skip_copies(moving) and after.dims == () else 0
            if bound is not None and bound.dims == () and step > 0:
                distance = sign * (casting.cast(bound, dtypes.int64) - casting.cast(start, dtypes.int64)) + slack
                return distance if step == 1 else -(-distance // step)
    return None


def skip_copies(tensor: SymbolicTensor) -> SymbolicTensor:
    """Looks through copies, and casts between index dtypes, which a Python counter goes through."""
    while (node := tensor.node) is not None and node.op in (Identity, casting.Cast):
        if node.op is casting.Cast and not dtypes.INDEX.issuperset([tensor.dtype, node.inputs[0].dtype]):
            break
        tensor = node.inputs[0]
    return tensor


def _invariant_value(tensor: SymbolicTensor, state: Sequence[tuple[Tensor, Tensor, Tensor]]) -> Tensor | None:
    """The value, outside the loop, of a tensor that is the same in every iteration."""
    if tensor.operand.value is not None:
        return from_array(tensor.operand.value, tensor.dtype)
    return next((start for before, after, start in state if before is tensor and after is tensor), tensor.origin)


def fixed_step(before: SymbolicTensor, after: SymbolicTensor, through_casts: bool = True) -> int:
    """The constant that one iteration adds to a piece of state, or 0."""
    node = after.node
    if node is None or node.op not in (arithmetic.Add, arithmetic.Subtract):
        return 0
    x, y = map(skip_copies, node.inputs) if through_casts else node.inputs
    if x is before and y.operand.value is not None:
        return int(y.operand.value) * (1 if node.op is arithmetic.Add else -1)
    return int(x.operand.value) if y is before and node.op is arithmetic.Add and x.operand.value is not None else 0


class Affine(NamedTuple):
    """An integer that is `start + step * index` in each iteration. Both belong to the graph outside the loop."""

    start: Any
    step: Any = 0


def as_affine(body: Graph, tensor: SymbolicTensor, initial: Sequence[Tensor], depth: int = 8) -> Affine | None:
    """A scalar in the body of a forward loop as an affine function of the index, if it is one."""
    tensor = skip_copies(tensor)
    if tensor.dims != () or tensor.dtype not in dtypes.INDEX or not depth:
        return None
    state = list(zip(body.inputs[1:], map(skip_copies, body.outputs[1:]), initial, strict=False))
    if (fixed := _invariant_value(tensor, state)) is not None:
        return Affine(casting.cast(fixed, dtypes.int64))
    if tensor is body.inputs[0]:
        return Affine(from_array(np.array(0, np.int64), dtypes.int64), 1)
    for before, after, start in state:
        if before is tensor and (step := fixed_step(before, after)):
            return Affine(casting.cast(start, dtypes.int64), step)
    node = tensor.node
    if node is None or node.op not in (arithmetic.Add, arithmetic.Subtract, arithmetic.Multiply):
        return None
    x, y = (as_affine(body, each, initial, depth - 1) for each in node.inputs)
    if x is None or y is None:
        return None
    if node.op is not arithmetic.Multiply:
        combine = operator.add if node.op is arithmetic.Add else operator.sub
        return Affine(combine(x.start, y.start), combine(x.step, y.step))
    if _is_constant(x) and _is_constant(y):
        return Affine(x.start * y.start)
    return (
        Affine(x.start * y.start, x.start * y.step + y.start * x.step) if _is_constant(x) or _is_constant(y) else None
    )


def _is_constant(affine: Affine) -> bool:
    return type(affine.step) is int and not affine.step
