"""Fusion barriers and reductions that avoid the loops which XLA's CPU back end compiles badly.

XLA fuses elementwise work into whatever reads it, once for each reader. That is right for small tensors. For large
ones, a reader that transposes or reduces is not vectorised, and slows all that was fused into it several times over.
"""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ops.random.sampler import Sampler
from tenfold._src.ops.rules import Array

# Below this many elements, one fused loop costs less than a second call would.
LARGE = 2**14
# A sum is taken in stages of at most about this many terms, which keeps the rounding error near a pairwise sum's.
_TERMS_PER_STAGE = 256
# The floats in a vector register, and the longest reduction that XLA leaves as one loop.
_LANES, _MOST_FOLDS = 8, 32


def fusion_barrier(x: Array) -> Array:
    """A JAX array that, if large, is computed once and in full before anything reads it."""
    return lax.optimization_barrier(x) if x.size >= LARGE else x


def matrix_product(a: Array, b: Array, axis_a: int, axis_b: int) -> Array:
    """The product of two JAX matrices, summed over one axis of each, with no transposed copy of a large operand."""
    if axis_a == 0 and len(a) > a.shape[1] > b.shape[1 - axis_b] and a.size >= LARGE:
        # The routine is slow to read its first operand by columns, so that should be the smaller one.
        return fusion_barrier(lax.dot_general(b, a, (((axis_b,), (0,)), ((), ())))).T
    return lax.dot_general(a, b, (((axis_a,), (axis_b,)), ((), ())))


def largest(x: Array, axis: int) -> Array:
    """The maximum of floats along `axis`, which is kept. Long rows are first folded into a vector's width."""
    if x.size >= LARGE and axis in (-1, x.ndim - 1):
        while x.shape[-1] % _LANES == 0 and x.shape[-1] > 2 * _LANES:
            groups = x.shape[-1] // _LANES
            folds = next(n for n in range(min(groups, _MOST_FOLDS), 0, -1) if groups % n == 0)
            if folds == 1:
                break
            x = fusion_barrier(fusion_barrier(x).reshape(*x.shape[:-1], -1, folds, _LANES).max(-2)).reshape(
                *x.shape[:-1], -1
            )
    return x.max(axis, keepdims=True, initial=-np.inf)


def total(x: Array, axes: int | Sequence[int] | None, keepdims: bool = False) -> Array:
    """`x.sum(axes)` in the dtype of `x`. A large one is a product with ones, which is vectorised."""
    if x.size < LARGE or x.dtype not in (np.float32, np.float64):
        return x.sum(axes, x.dtype, keepdims=keepdims)
    summed = range(x.ndim) if axes is None else np.lib.array_utils.normalize_axis_tuple(axes, x.ndim)
    sizes = [1 if axis in summed else size for axis, size in enumerate(x.shape) if keepdims or axis not in summed]
    spanning = [axis for axis, size in enumerate(x.shape) if size > 1]
    runs = [
        (is_summed, math.prod(x.shape[axis] for axis in run))
        for is_summed, run in itertools.groupby(spanning, lambda axis: axis in summed)
    ]
    x, outer = fusion_barrier(x), 1
    for position, (is_summed, size) in enumerate(runs):
        if is_summed:
            inner = math.prod(later for _, later in runs[position + 1 :])
            x = _sum_middle(x.reshape(outer, size, inner))
        else:
            outer *= size
    return x.reshape(sizes)


def _sum_middle(x: Array) -> Array:
    outer, count, inner = x.shape
    terms = next(n for n in range(min(count, _TERMS_PER_STAGE), 0, -1) if count % n == 0)
    if x.size < LARGE or terms < 8:
        return x.sum(1)
    ones = jnp.ones(terms, x.dtype)
    if inner == 1:
        stage = x.reshape(-1, terms) @ ones
    elif outer == 1:
        stage = ones @ x.reshape(terms, -1)
    else:
        stage = jnp.matmul(jnp.ones((outer, 1, terms), x.dtype), x.reshape(outer, terms, -1))
    return stage if terms == count else _sum_middle(stage.reshape(outer, count // terms, inner))


def shared_noise(graph: Graph) -> set[Node]:
    """The nodes where random values, such as a dropout mask, first have several users. XLA would redraw for each."""
    readers = collections.Counter(id(tensor) for node in graph.nodes for tensor in node.inputs)
    unshared: set[Node] = set()
    found: set[Node] = set()
    for node in graph.nodes:
        if len(node.outputs) == 1 and not node.subgraphs:
            (result,) = node.outputs
            if issubclass(node.op, Sampler) or any(x.node in unshared and x.dims == result.dims for x in node.inputs):
                (found if readers[id(result)] > 1 else unshared).add(node)
    return found
