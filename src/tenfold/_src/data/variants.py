"""Ragged and sparse tensors as variants, which is how TensorFlow's graphs put them in datasets and lists.

A variant holds a tensor's components: the flat values and nested row splits, or the indices, values and shape.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand
from tenfold._src.data import composites
from tenfold._src.ops.rules import Array, Namespace, always, box


class ToVariant(Op, name="ToVariant"):
    """One variant or, `by_row`, a vector of them."""

    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.variant))

    @staticmethod
    def kernel(xp: Namespace, *components: Array, is_sparse: bool, by_row: bool) -> Array:
        if not by_row:
            return box(components)
        count, row = (composites.sparse_rows if is_sparse else composites.ragged_rows)(components)
        return np.fromiter(map(row, range(count)), object, count)

    @staticmethod
    def shape(*components: Operand, is_sparse: bool, by_row: bool) -> Shape:
        return (None,) if by_row else ()


class FromVariant(Op, name="FromVariant"):
    """The components of the tensor that has a leading axis for each axis of the variants."""

    host_only = any_rank = multiple_results = True

    @staticmethod
    def kernel(xp: Namespace, variants: Array, *, is_sparse: bool, types: Sequence[DType]) -> Sequence[Array]:
        rows, count = list(variants.flat), len(types) - (0 if is_sparse else variants.ndim)
        wanted = [each.numpy for each in types[:count]]
        if not all(isinstance(row, tuple) and [each.dtype for each in row] == wanted for row in rows):
            raise errors.invalid(f"These variants do not hold tensors with components of the dtypes {types[:count]}.")
        if variants.ndim == 0:
            return variants.item()
        if is_sparse:
            if not rows:
                raise errors.invalid("There must be at least one sparse tensor to stack.")
            indices, values, shape = composites.stack_sparse(*map(list, zip(*rows, strict=True)))
            places = np.unravel_index(indices[:, 0], variants.shape)
            return np.column_stack([*places, indices[:, 1:]]), values, np.append(variants.shape, shape[1:])
        outer = [np.arange(math.prod(variants.shape[:i]) + 1) * variants.shape[i] for i in range(1, variants.ndim)]
        empty = np.zeros(0, types[0].numpy), *[np.zeros(1, int)] * count
        values, *inner = composites.stack_ragged(rows, types[-1]) if rows else empty
        return values, *outer, *inner

    @staticmethod
    def dtype(variants: Operand, *, types: Sequence[DType], **attrs: Any) -> Sequence[DType]:
        return types

    @staticmethod
    def shape(variants: Operand, *, is_sparse: bool, types: Sequence[DType]) -> Sequence[Shape]:
        return [(None, None), (None,), (None,)] if is_sparse else [None, *[(None,)] * (len(types) - 1)]
