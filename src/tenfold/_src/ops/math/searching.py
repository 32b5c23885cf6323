"""Finding where values stand in an order."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.math import reduction
from tenfold._src.ops.rules import Array, Namespace, always, dtype_attribute, widened


def _as_rows(x: Array) -> Array:
    return widened(x).reshape(math.prod(x.shape[:-1]), x.shape[-1])


def _with_nan_placed(xp: Namespace, found: Array, values: Array, side: str) -> Array:
    """No element is below NaN, so from the left it goes first. NumPy and JAX put it last from either side."""
    found = found.reshape(values.shape)
    return xp.where(values != values, 0, found) if side == "left" else found


class SearchSorted(Op, name="SearchSorted"):
    dtype = staticmethod(dtype_attribute)
    dtypes = dtypes.REAL
    same_dtype = slice(None)

    @staticmethod
    def kernel(xp: Namespace, edges: Array, values: Array, *, side: str, dtype: DType) -> Array:
        found = [row.searchsorted(wanted, side) for row, wanted in zip(_as_rows(edges), _as_rows(values), strict=True)]
        return _with_nan_placed(np, np.array(found, dtype.numpy), values, side)

    @staticmethod
    def xla_kernel(edges: Array, values: Array, *, side: str, dtype: DType) -> Array:
        import jax

        search = jax.vmap(functools.partial(jax.numpy.searchsorted, side=side))
        return _with_nan_placed(jax.numpy, search(_as_rows(edges), _as_rows(values)), values, side)

    @staticmethod
    def shape(edges: Operand, values: Operand, **attrs: Any) -> Shape:
        both = f"{show(edges.shape)} and {show(values.shape)}"
        if not edges.shape or not values.shape:
            raise errors.invalid(f"`searchsorted` needs rows, but got shapes {both}.\n\nWrap a scalar in a list.")
        if not shapes.compatible((shapes.element_count(edges.shape[:-1]),), (shapes.element_count(values.shape[:-1]),)):
            raise errors.invalid(f"`searchsorted` needs as many sorted rows as rows of values, but got shapes {both}.")
        return values.shape

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 1000.0 * math.prod(outputs[0][:-1]) + 20 * math.prod(outputs[0])


class InTopK(Op, name="InTopK"):
    dtype = staticmethod(always(dtypes.bool))
    dtypes = dtypes.FLOATING

    @staticmethod
    def kernel(xp: Namespace, scores: Array, targets: Array, k: Array) -> Array:
        is_target = xp.arange(scores.shape[1]) == targets[:, None]
        own = xp.where(is_target, widened(scores), 0).sum(1, keepdims=True)
        return is_target.any(1) & xp.isfinite(scores).all(1) & ((scores > own).sum(1) < k)

    @staticmethod
    def shape(scores: Operand, targets: Operand, k: Operand) -> Shape:
        if len(scores.shape) != 2 or len(targets.shape) != 1 or k.shape:
            got = f"{show(targets.shape)}, {show(scores.shape)} and {show(k.shape)}"
            raise errors.invalid(f"`in_top_k` needs a vector, a matrix and a scalar, but got shapes {got}.")
        return shapes.merge(targets.shape, scores.shape[:1], "The numbers of targets and of rows of predictions")


class InvertPermutation(Op, name="InvertPermutation"):
    checks = True

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        require((x >= 0) & (x < x.size), f"A permutation of {x.size} elements cannot hold {{}}.", x)
        inverse = xp.argsort(x)
        ordered = x[inverse]
        require(ordered[1:] != ordered[:-1], "A permutation cannot hold {} twice.", ordered[1:])
        return inverse

    @staticmethod
    def shape(x: Operand) -> Shape:
        if len(x.shape) != 1:
            raise errors.invalid(f"A permutation must be a vector, but this has shape {show(x.shape)}.")
        return x.shape


def searchsorted(
    sorted_sequence: Any, values: Any, side: str = "left", out_type: Any = dtypes.int32, name: str | None = None
) -> Tensor:
    """Where each value would go in its own row of `sorted_sequence`: before any equal elements, or after them."""
    if side not in ("left", "right"):
        raise ValueError(f"`side` must be 'left' or 'right', but got {side!r}.")
    dtype = dtypes.as_dtype(out_type)
    if dtype not in dtypes.INDEX:
        raise errors.invalid(f"`out_type` must be int32 or int64, but got {dtype.name}.")
    return apply(SearchSorted, convert_to_tensor(sorted_sequence), convert_to_tensor(values), side=side, dtype=dtype)


def in_top_k(targets: Any, predictions: Any, k: Any, name: str | None = None) -> Tensor:
    """Whether fewer than `k` classes score above each target. It is false for a row that is not all finite."""
    return apply(InTopK, convert_to_tensor(predictions), convert_index(targets, "Targets"), convert_index(k, "`k`"))


def invert_permutation(x: Any, name: str | None = None) -> Tensor:
    """The permutation `y` for which `y[x[i]]` is `i`."""
    return apply(InvertPermutation, convert_index(x, "A permutation"))


def is_non_decreasing(x: Any, name: str | None = None) -> Tensor:
    """Whether each element of the flattened `x` is at least the one before it."""
    flat = shaping.reshape(x, [-1])
    return reduction.reduce_all(flat[:-1] <= flat[1:])


def is_strictly_increasing(x: Any, name: str | None = None) -> Tensor:
    """Whether each element of the flattened `x` is above the one before it."""
    flat = shaping.reshape(x, [-1])
    return reduction.reduce_all(flat[:-1] < flat[1:])
