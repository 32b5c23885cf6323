"""Reading the slices of a tensor that a tensor of indices selects."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Dims, Shape, show
from tenfold._src.core.sharded import sharded_behind
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import axes, indexed_slices, rows, scatter, shaping, shards, stacking
from tenfold._src.ops.in_place import InPlace, PendingAddition
from tenfold._src.ops.math import casting
from tenfold._src.ops.rules import Array, Gradients, Namespace, per_element, same_shape


def _normalised(params: Dims, indices: Dims, axis: int, batch_dims: int) -> tuple[int, int]:
    """`axis` and `batch_dims` counted from the front, once they have been checked against the shapes."""
    axis = shapes.normalise_axis(axis, len(params))
    if not batch_dims:
        return axis, 0
    count = batch_dims + len(indices) if batch_dims < 0 else batch_dims
    if not 0 <= count <= min(axis, len(indices)):
        raise invalid(f"`batch_dims` is {batch_dims}, which exceeds the axis, {axis}, or the rank of {show(indices)}.")
    shapes.merge(params[:count], indices[:count], "The batch shapes of `params` and `indices`")
    return axis, count


def _as_table(xp: Namespace, shape: Any, indices: Array, axis: int, batch_dims: int) -> tuple[Any, Array]:
    """The shape of a table whose rows are the slices along `axis`, and the rows that a gather reads, in order."""
    batch, between = math.prod(shape[:batch_dims]), math.prod(shape[batch_dims:axis])
    firsts = xp.arange(batch * between, dtype=np.int64).reshape(batch, between, 1) * shape[axis]
    offsets = indices.reshape(batch, 1, math.prod(indices.shape[batch_dims:]))
    return (batch * between * shape[axis], *shape[axis + 1 :]), (firsts + offsets).reshape(-1)


class Gather(Op, name="Gather"):
    checks = checks_can_wait = judges_each_value = kernel_checks_shapes = rearranges = True
    work = staticmethod(per_element(1))

    @staticmethod
    def kernel(xp: Namespace, params: Array, indices: Array, *, axis: int, batch_dims: int) -> Array:
        shape = params.shape
        axis, batch_dims = _normalised(shape, indices.shape, axis, batch_dims)
        # TensorFlow looks at no index when the slices are empty.
        if params.size or (0 not in shape[:axis] and 0 not in shape[axis + 1 :]):
            rows.require_in_range(rows.in_range(indices, shape[axis]), indices, shape[axis])
        if not batch_dims:
            return rows.take(xp, params, indices, axis)
        layout, numbers = _as_table(xp, shape, indices, axis, batch_dims)
        found = rows.take(xp, params.reshape(layout), numbers)
        return found.reshape((*shape[:axis], *indices.shape[batch_dims:], *shape[axis + 1 :]))

    @staticmethod
    def shape(params: Operand, indices: Operand, *, axis: int, batch_dims: int) -> Shape:
        axis, batch_dims = _normalised(params.shape, indices.shape, axis, batch_dims)
        batch: Any = shapes.merge(params.shape[:batch_dims], indices.shape[:batch_dims])
        return (*batch, *params.shape[batch_dims:axis], *indices.shape[batch_dims:], *params.shape[axis + 1 :])

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        params, indices = operands
        return params.shape is None or not rows.known_in_range(indices, [params.shape[attrs["axis"]]])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, params: Tensor, indices: Tensor, **attrs: Any) -> Gradients:
        if attrs["axis"] == 0:
            return (lambda: row_gradient(upstream, shaping.shape(params), indices),)
        return (lambda: PendingAddition(GatherAdd, upstream, params, [indices], attrs),)


def row_gradient(upstream: Tensor, sizes: Tensor, indices: Tensor) -> indexed_slices.IndexedSlices:
    """The gradient of a table of shape `sizes` from which the rows at `indices` were read."""
    if indices.ndim != 1:
        upstream = shaping.reshape(upstream, stacking.concat([[shaping.size(indices)], sizes[1:]], 0))
        indices = shaping.reshape(indices, [-1])
    return indexed_slices.IndexedSlices(upstream, indices, sizes)


class GatherAdd(InPlace, name="GatherAdd"):
    """Adds values to the places from which `Gather` read them, and so needs to check no index."""

    any_rank = kernel_checks_shapes = True
    dtypes = dtypes.NUMERIC
    shape = staticmethod(same_shape)

    @staticmethod
    def update(target: Array, values: Array, indices: Array, *, axis: int, batch_dims: int) -> Array:
        target = np.asarray(target, order="C")
        layout, numbers = _as_table(
            np, target.shape, indices, *_normalised(target.shape, indices.shape, axis, batch_dims)
        )
        rows.combine(np.add, target.reshape(layout), numbers, values)
        return target

    @staticmethod
    def xla_kernel(target: Array, values: Array, indices: Array, *, axis: int, batch_dims: int) -> Array:
        import jax.numpy as jnp

        if not target.size or not values.size:
            return target
        axis, batch_dims = _normalised(target.shape, indices.shape, axis, batch_dims)
        if not batch_dims:
            return jnp.asarray(target).at[(*[slice(None)] * axis, indices)].add(values, wrap_negative_indices=False)
        layout, numbers = _as_table(jnp, target.shape, indices, axis, batch_dims)
        table = scatter.ScatterAdd.xla_combine(jnp.reshape(target, layout), numbers, values.reshape(-1, *layout[1:]))
        return table.reshape(target.shape)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, values: Tensor, at: Tensor, **attrs: Any) -> Gradients:
        return lambda: upstream, lambda: apply(Gather, upstream, at, **attrs)


class GatherNd(Op, name="GatherNd"):
    """Its attributes are those of the scatter ops. An index that is skipped reads zeros."""

    checks = checks_can_wait = kernel_checks_shapes = rearranges = True

    @staticmethod
    def kernel(xp: Namespace, params: Array, indices: Array, *, batch_dims: int = 0, skip: str | None = None) -> Array:
        rows.addressed_shape(params.shape, indices.shape, batch_dims)
        layout, numbers, keep = rows.locate(xp, params.shape, indices, batch_dims, skip)
        if keep is None:
            return rows.take(xp, params.reshape(layout), numbers)
        found = rows.take(xp, params.reshape(layout), xp.where(keep, numbers, 0))
        return xp.where(keep.reshape(keep.shape + (1,) * (len(layout) - 1)), found, rows.blank(xp, (), params.dtype))

    @staticmethod
    def shape(params: Operand, indices: Operand, *, batch_dims: int = 0, **attrs: Any) -> Shape:
        return rows.addressed_shape(params.shape, indices.shape, batch_dims)

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        params, indices = operands
        if attrs.get("skip") == rows.OUT_OF_RANGE:
            return False
        if params.shape is None or indices.value is None:
            return True
        return not rows.known_in_range(indices, params.shape[attrs.get("batch_dims", 0) :][: indices.shape[-1]])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, params: Tensor, indices: Tensor, **attrs: Any) -> Gradients:
        if indices.ndim == 2 and indices.dims[1] == 1 and not any(attrs.values()):
            return (lambda: row_gradient(upstream, shaping.shape(params), axes.squeeze(indices, 1)),)
        return (lambda: PendingAddition(scatter.ScatterAdd, upstream, params, [indices], attrs),)

    work = staticmethod(Gather.work)


def convert_integers(value: Any, what: str = "Indices") -> Tensor:
    """`convert_index`, which also widens the smaller signed integers."""
    if isinstance(value, list | tuple) and not value:
        return convert_index(value)
    tensor = convert_to_tensor(value)
    if tensor.dtype in dtypes.INDEX:
        return tensor
    return casting.cast(tensor, dtypes.int32) if tensor.dtype in dtypes.SIGNED else convert_index(tensor, what)


@overloadable
def gather(
    params: Any,
    indices: Any,
    validate_indices: Any = None,
    axis: Any = None,
    batch_dims: Any = 0,
    name: str | None = None,
) -> Tensor:
    """The slices of `params` at `indices` along `axis`. The first `batch_dims` axes of both are matched up.

    Indices are always validated, and a negative one is out of range. Along axis 0 the gradient is `IndexedSlices`.
    """
    batch_dims = axes.one_axis(batch_dims, "batch_dims")
    axis = batch_dims if axis is None else axes.one_axis(axis)
    sharded = sharded_behind(params) if axis == 0 else None
    # A wrapper that casts what it reads must be read in its own way.
    if sharded is not None and params.dtype == sharded.variables[0].dtype:
        return shards.gather_rows(sharded.variables, convert_integers(indices))
    # TensorFlow disregards `batch_dims` when it is told to gather along axis 0.
    return apply(
        Gather, convert_to_tensor(params), convert_integers(indices), axis=axis, batch_dims=axis and batch_dims
    )


@overloadable
def gather_nd(
    params: Any, indices: Any, batch_dims: Any = 0, name: str | None = None, bad_indices_policy: str = ""
) -> Tensor:
    """The slices of `params` at the coordinates in the last axis of `indices`, after `batch_dims` shared axes."""
    source, places = convert_to_tensor(params), convert_integers(indices)
    batch_dims = axes.one_axis(batch_dims, "batch_dims")
    if batch_dims and not all(0 < batch_dims < (t.ndim if t.ndim is not None else math.inf) for t in (source, places)):
        raise ValueError(
            f"`batch_dims` must be from 0 to one less than the ranks of `params`, {source.shape}, "
            f"and `indices`, {places.shape}, but is {batch_dims}."
        )
    return apply(GatherNd, source, places, batch_dims=batch_dims, skip=rows.skipped_by(bad_indices_policy))
