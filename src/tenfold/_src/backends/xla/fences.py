"""Keeping XLA's algebraic simplifier from the rewrites that change a result by more than rounding.

A GPU needs that pass for its speed. So where an op and the maker of its operand form a pattern that the pass would
rewrite, such as `log(exp(x))`, the operand goes through a fence: an identity that XLA cannot see through.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold._src.core import dtypes
from tenfold._src.core.op import Op
from tenfold._src.ir.graph import Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.math.arithmetic import (
    Add,
    AddN,
    Divide,
    FloorDivide,
    Log,
    Multiply,
    Power,
    Subtract,
    TruncateDivide,
)
from tenfold._src.ops.math.casting import Cast
from tenfold._src.ops.math.elementary import Exp, Reciprocal, Rsqrt, Sigmoid, Softsign, Sqrt, Square
from tenfold._src.ops.math.guarded import DivideNoNan, MultiplyNoNan, Xdivy, Xlogy
from tenfold._src.ops.resource.variables import UpdateVariable
from tenfold._src.ops.rules import Array

_SUMS = frozenset({Add, AddN, Subtract})
_PRODUCTS = frozenset({Multiply, MultiplyNoNan, Square})
_QUOTIENTS = frozenset({Divide, DivideNoNan, Xdivy, FloorDivide, TruncateDivide, Reciprocal})
_EXACT_DIVISORS = frozenset(2.0**exponent for exponent in range(-14, 15))
# For each op, the makers of an operand that XLA would merge with it.
_MERGED: dict[type[Op], frozenset[type[Op]]] = {
    **dict.fromkeys([Log, Xlogy], frozenset({Exp, Power})),
    **dict.fromkeys([Sqrt, Rsqrt], frozenset({Square, Multiply, Power, Reciprocal, Divide})),
    **dict.fromkeys(_QUOTIENTS, _QUOTIENTS | {Exp, Power, Sigmoid, Softsign}),
    **dict.fromkeys(_PRODUCTS, frozenset({Exp})),
    Power: frozenset({Exp, Power}),
}


def fenced_inputs(node: Node, values: Sequence[Any]) -> list[Any]:
    """The values of the inputs of `node`, each behind a fence if it needs one."""
    found = [_fence(x) if _is_merged(node, tensor) else x for tensor, x in zip(node.inputs, values, strict=True)]
    if _divides_by_repeats(node):
        found[1] = _fence(found[1], varying_like=found[0])
    return found


def _fence(x: Array, varying_like: Array = None) -> Array:
    """The bits of `x`, flipped by a zero that the compiler cannot see. This fuses, as a barrier around `x` would not.

    A `reduce_precision` that changes nothing will not do: XLA's GPU pipeline removes those, and then simplifies again.
    """
    x = jnp.asarray(x)
    if x.dtype.kind == "c":
        like = None if varying_like is None else varying_like.real
        return lax.complex(_fence(x.real, like), _fence(x.imag, like))
    zero = lax.optimization_barrier(np.zeros((), f"u{x.dtype.itemsize}"))
    if varying_like is not None:
        zero &= lax.bitcast_convert_type(varying_like, zero.dtype)
    return lax.bitcast_convert_type(lax.bitcast_convert_type(x, zero.dtype) ^ zero, x.dtype)


def _divides_by_repeats(node: Node) -> bool:
    """XLA would multiply by the reciprocal of a constant or broadcast divisor, and `49.0 // 49.0` would be 0."""
    if node.op not in _QUOTIENTS or len(node.inputs) < 2 or (divisor := node.inputs[1]).dtype not in dtypes.INEXACT:
        return False
    is_broadcast = math.prod(_source(divisor).dims) < math.prod(node.outputs[0].dims)
    return (is_broadcast or _is_constant(divisor)) and not _is_power_of_two(divisor)


def _is_merged(node: Node, operand: SymbolicTensor) -> bool:
    """Whether XLA would merge `node` with the maker of this input."""
    op = node.op
    if op is UpdateVariable and operand is node.inputs[-1]:
        return operand.dtype in dtypes.INEXACT and _is_constant(operand)  # two steps would be taken as one
    if operand.dtype not in dtypes.INEXACT or not (op in _MERGED or op in _SUMS or op is Cast):
        return False
    if _is_constant(operand) or (maker := _maker(operand)) is None:
        return False
    if maker.op is Cast:
        source = maker.inputs[0].dtype
        if op is Cast:  # a round trip through fewer bits would not round
            return source in dtypes.INEXACT and operand.dtype.size < min(source.size, node.outputs[0].dtype.size)
        return source is dtypes.bool and op in _PRODUCTS | _QUOTIENTS  # `0 * inf` would be a choice of 0
    # Two constants would be combined first, which could cancel or overflow.
    is_chain = any(op in family and maker.op in family for family in (_SUMS, _PRODUCTS))
    if is_chain and _has_constant(maker) and _has_constant(node):
        return True
    return maker.op in _MERGED.get(op, ())


def _source(tensor: SymbolicTensor) -> SymbolicTensor:
    """Looks through the ops that only move elements, as XLA does."""
    while (node := tensor.node) and node.op.rearranges and node.inputs and node.inputs[0].dtype is tensor.dtype:
        tensor = node.inputs[0]
    return tensor


def _maker(tensor: SymbolicTensor) -> Node | None:
    return _source(tensor).node


def _is_constant(tensor: SymbolicTensor) -> bool:
    source = _source(tensor)
    return source.operand.value is not None or (source.node is not None and not source.node.inputs)


def _has_constant(node: Node) -> bool:
    return any(map(_is_constant, node.inputs))


def _is_power_of_two(constant: SymbolicTensor) -> bool:
    """Whether it is one scalar whose reciprocal is exact, even in float16."""
    value = _source(constant).operand.value
    return value is not None and value.size == 1 and value.item() in _EXACT_DIVISORS
