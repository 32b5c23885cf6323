"""Making, reading and writing resource variables, through their handles."""

from __future__ import annotations

import functools

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import gather, rows, scatter
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.resource import assignment, variables
from tenfold._src.state.rows import with_row_each
from tenfold._src.tf_ops.table import entry, same_as


def checked(handle: Tensor, dtype: DType | None = None) -> Tensor:
    """`handle`, which must be that of a variable, and of one that has `dtype` if that is given."""
    if (own := handle.dtype.element) is None:
        raise invalid("This op needs the handle of a variable, but got another resource.")
    if dtype is not None and own is not dtype:
        raise invalid(f"A variable of {own.name} cannot be read or written as {dtype.name}.")
    return handle


def value_of(handle: Tensor, dtype: DType | None = None) -> Tensor:
    return variables.read(checked(handle, dtype))


@entry("VarHandleOp")
def new_variable(*, dtype: DType, shape: Shape, shared_name: str, debug_name: str) -> Tensor:
    return variables.VariableStorage(dtype, shape, None, f"{debug_name or shared_name or 'Variable'}:0").new_handle()


@entry("VarIsInitializedOp")
def has_value(handle: Tensor) -> Tensor:
    storage = variables.storage_of(checked(handle))
    # A variable never loses its value.
    return tf.constant(True) if storage and storage.value is not None else apply(assignment.HasValue, handle)


@entry("DisableCopyOnRead")
def never_copy_on_read(handle: Tensor) -> None:
    """No read makes a copy here in any case."""


@entry("ReadVariableOp")
def read(handle: Tensor, *, dtype: DType) -> Tensor:
    return value_of(handle, dtype)


@entry("VariableShape")
def shape(handle: Tensor, *, out_type: DType) -> Tensor:
    return tf.shape(value_of(handle), out_type)


@entry("ResourceGather")
def read_rows(handle: Tensor, indices: Tensor, *, dtype: DType, batch_dims: int) -> Tensor:
    return tf.gather(value_of(handle, dtype), indices, batch_dims=batch_dims)


@entry("ResourceGatherNd")
def read_slices(handle: Tensor, indices: Tensor, *, dtype: DType) -> Tensor:
    return tf.gather_nd(value_of(handle, dtype), indices)


@entry("AssignVariableOp")
def assign(handle: Tensor, value: Tensor) -> None:
    variables.assign(checked(handle, value.dtype), value)


def _step(op: type[assignment.Step], handle: Tensor, delta: Tensor) -> None:
    variables.update(checked(handle, delta.dtype), op, delta)


def _scatter_rows(op: type[scatter.Scatter], handle: Tensor, indices: Tensor, updates: Tensor) -> None:
    updates = with_row_each(checked(handle, updates.dtype), indices, updates)
    variables.update(handle, op, updates, tf.expand_dims(gather.convert_integers(indices), -1))


def _scatter(
    op: type[scatter.Scatter], handle: Tensor, indices: Tensor, updates: Tensor, *, bad_indices_policy: str
) -> None:
    skip = rows.skipped_by(bad_indices_policy)
    variables.update(checked(handle, updates.dtype), op, updates, gather.convert_integers(indices), skip=skip)


same_as(
    AssignAddVariableOp=functools.partial(_step, assignment.Increment),
    AssignSubVariableOp=functools.partial(_step, assignment.Decrement),
    ResourceScatterAdd=functools.partial(_scatter_rows, scatter.ScatterAdd),
    ResourceScatterDiv=functools.partial(_scatter_rows, scatter.ScatterDivide),
    ResourceScatterMax=functools.partial(_scatter_rows, scatter.ScatterMax),
    ResourceScatterMin=functools.partial(_scatter_rows, scatter.ScatterMin),
    ResourceScatterMul=functools.partial(_scatter_rows, scatter.ScatterMultiply),
    ResourceScatterSub=functools.partial(_scatter_rows, scatter.ScatterSubtract),
    ResourceScatterUpdate=functools.partial(_scatter_rows, scatter.ScatterUpdate),
    ResourceScatterNdAdd=functools.partial(_scatter, scatter.ScatterAdd),
    ResourceScatterNdMax=functools.partial(_scatter, scatter.ScatterMax),
    ResourceScatterNdMin=functools.partial(_scatter, scatter.ScatterMin),
    ResourceScatterNdSub=functools.partial(_scatter, scatter.ScatterSubtract),
    ResourceScatterNdUpdate=functools.partial(_scatter, scatter.ScatterUpdate),
)


@entry("ResourceCountUpTo")
def count_up(handle: Tensor, *, limit: int, T: DType) -> Tensor:
    before = value_of(handle, T)
    fail_unless(before < limit, tf.errors.OutOfRangeError, f"The counter has reached its limit of {limit}.")
    variables.assign(handle, before + 1)
    return before
