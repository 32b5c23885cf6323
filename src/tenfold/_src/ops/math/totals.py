"""The sums and maxima that several kernels share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tenfold._src.ops.math import short_rows
from tenfold._src.ops.overriding import overridable
from tenfold._src.ops.rules import Array, Namespace


def total(xp: Namespace, x: Array, axes: int | Sequence[int] | None, keepdims: bool = False) -> Array:
    """`x.sum(axes)` in the dtype of `x`."""
    if xp is not np:
        return xla_total(x, axes, keepdims)
    if short_rows.applies(x, axes):
        return short_rows.reduce(np.add, x, keepdims)
    return x.sum(axes, x.dtype, keepdims=keepdims)


@overridable
def xla_total(x: Array, axes: int | Sequence[int] | None, keepdims: bool) -> Array:
    return x.sum(axes, x.dtype, keepdims=keepdims)


def largest(xp: Namespace, x: Array, axis: int) -> Array:
    """The maximum of floats along `axis`, which is kept."""
    if xp is not np:
        return xla_largest(x, axis)
    if short_rows.applies(x, axis):
        return short_rows.reduce(np.maximum, x, keepdims=True)
    return x.max(axis, keepdims=True, initial=-np.inf)


@overridable
def xla_largest(x: Array, axis: int) -> Array:
    return x.max(axis, keepdims=True, initial=-np.inf)
