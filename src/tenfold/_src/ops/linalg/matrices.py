"""Transposes, identities and bands, and the shape rules that ops on matrices share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, pieces, shapes
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Dims, Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping, stacking
from tenfold._src.ops.math import blas, casting, choosing
from tenfold._src.ops.rules import Array, Gradients, Namespace, dtype_attribute, scipy_for

# For matrices of these sizes LAPACK starts threads, and then spends more time waiting for them than they save.
SIZES_FOR_ONE_THREAD = range(32, 641)


def matrix_shape(shape: Dims) -> tuple[Dims, Any, Any]:
    """The batch shape, and the numbers of rows and of columns."""
    if len(shape) < 2:
        raise invalid(f"A matrix, or a batch of them, has at least two axes, but this tensor has shape {show(shape)}.")
    return shape[:-2], shape[-2], shape[-1]


def square_shape(shape: Dims) -> tuple[Dims, Any]:
    """The batch shape, and the size of the square matrices."""
    batch, rows, columns = matrix_shape(shape)
    if rows != columns and rows is not None and columns is not None:
        raise invalid(f"Input matrix must be square, but has shape {show(shape)}.")
    return batch, columns if rows is None else rows


def solution_shape(matrix: Dims, rhs: Dims, *, broadcast: bool) -> Dims:
    """The shape of `x` in `matrix @ x = rhs`."""
    (batch, rows, unknowns), (rhs_batch, rhs_rows, columns) = matrix_shape(matrix), matrix_shape(rhs)
    if rows != rhs_rows and rows is not None and rhs_rows is not None:
        raise invalid(f"A matrix and its right-hand side need as many rows, but are {show(matrix)} and {show(rhs)}.")
    if batch == rhs_batch:
        return (*batch, unknowns, columns)
    common: Any = (
        shapes.broadcast(batch, rhs_batch) if broadcast else shapes.merge(batch, rhs_batch, "The batch shapes")
    )
    return (*common, unknowns, columns)


class Factorising(Op):
    """An op of the kind that LAPACK runs. Its first input holds square matrices, unless `shape` says otherwise."""

    dtypes = dtypes.INEXACT - {dtypes.bfloat16}
    large_size = 2**12

    @classmethod
    def large_kernel(cls, *arrays: Array, **attrs: Any) -> Any:
        """The pool's threads share a batch, with one thread of LAPACK each."""
        size = max(arrays[0].shape[-2:])
        if size >= SIZES_FOR_ONE_THREAD.stop:
            return cls.kernel(np, *arrays, **attrs)
        if size in SIZES_FOR_ONE_THREAD:
            scipy_for(np, "linalg")  # Only a library that is loaded can be limited.
        batch_rank = arrays[0].ndim - 2 if len({x.ndim for x in arrays}) == 1 else 0
        in_pieces = pieces.by_rows(batch_rank, cost=16).__func__
        return blas.run(lambda _: in_pieces(cls, *arrays, **attrs), [None])[0]

    @staticmethod
    def shape(matrix: Operand, /, *others: Any, **attrs: Any) -> Any:
        batch, size = square_shape(matrix.shape)
        return (*batch, size, size)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return float(max(map(math.prod, (*inputs, *outputs))) * (20 + min(inputs[0][-2:]) / 10))


class MatrixTranspose(Op, name="MatrixTranspose"):
    kernel_checks_shapes = True

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        return x.mT

    @staticmethod
    def shape(x: Operand) -> Shape:
        try:
            batch, rows, columns = matrix_shape(x.shape)
        except errors.OpError as error:
            raise errors.also_as(error, ValueError) from None
        return (*batch, columns, rows)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        return (lambda: apply(MatrixTranspose, upstream),)


class Eye(Op, name="Eye"):
    static_inputs = (0, 1)
    any_rank = True
    dtype = staticmethod(dtype_attribute)

    @staticmethod
    def kernel(xp: Namespace, rows: Array, columns: Array, *, dtype: DType) -> Array:
        return xp.eye(int(rows), int(columns), dtype=dtype.numpy)

    @staticmethod
    def shape(*sizes: Operand, dtype: DType) -> Shape:
        if any(size.shape for size in sizes):
            raise errors.also_as(invalid("The numbers of rows and columns must be scalars."), TypeError)
        found = tuple(None if size.value is None else int(size.value) for size in sizes)
        if any(size is not None and size < 0 for size in found):
            raise invalid(f"A dimension cannot be negative, but the shape is {show(found)}.")
        return found


def diagonal_offsets(xp: Namespace, rows: int, columns: int) -> Array:
    """The diagonal on which each element of a matrix lies: 0 is the main one, and those above it are positive."""
    return xp.arange(columns, dtype=np.int32) - xp.arange(rows, dtype=np.int32)[:, None]


class BandPart(Op, name="BandPart"):
    dtypes = dtypes.COMPILABLE
    checks = True

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        x, *widths = operands
        sizes = x.shape[-2:] if x.shape else (None, None)
        return any(w.value is None or w.value > (size or 0) for w, size in zip(widths, sizes, strict=True))

    @staticmethod
    def kernel(xp: Namespace, x: Array, lower: Array, upper: Array) -> Array:
        rows, columns = x.shape[-2:]
        require(lower <= rows, f"`num_lower` cannot exceed the number of rows, {rows}, but is {{}}.", lower)
        require(upper <= columns, f"`num_upper` cannot exceed the number of columns, {columns}, but is {{}}.", upper)
        offsets = diagonal_offsets(xp, rows, columns)
        inside = ((lower < 0) | (offsets >= -lower)) & ((upper < 0) | (offsets <= upper))
        return choosing.where(
            xp, xp.broadcast_to(inside, x.shape) if x.size >= 2**12 else inside, x, np.zeros((), x.dtype)
        )

    @staticmethod
    def shape(x: Operand, lower: Operand, upper: Operand) -> Any:
        matrix_shape(x.shape)
        if lower.shape or upper.shape:
            raise invalid(
                f"A band's widths must be scalars, not of shapes {show(lower.shape)} and {show(upper.shape)}."
            )
        return x.shape

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, lower: Tensor, upper: Tensor) -> Gradients:
        return (lambda: apply(BandPart, upstream, lower, upper),)


def matrix_transpose(a: Any, name: str = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """`a` with its last two axes swapped and, if `conjugate` is true, its elements conjugated."""
    swapped = apply(MatrixTranspose, convert_to_tensor(a))
    return casting.conj(swapped) if conjugate and swapped.dtype.is_complex else swapped


@overloadable
def adjoint(matrix: Any, name: str | None = None) -> Tensor:
    """The conjugate transpose of each matrix."""
    return matrix_transpose(matrix, conjugate=True)


def eye(
    num_rows: Any,
    num_columns: Any = None,
    batch_shape: Any = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """A matrix with ones on its main diagonal and zeros elsewhere, or a batch of them."""
    dtype = dtypes.as_dtype(dtype)
    if dtype not in dtypes.COMPILABLE:
        raise TypeError(f"An identity matrix holds numbers or booleans, not {dtype.name}.")
    rows = convert_index(num_rows, "`num_rows`")
    columns = rows if num_columns is None else convert_index(num_columns, "`num_columns`")
    matrix = apply(Eye, rows, columns, dtype=dtype)
    if batch_shape is None:
        return matrix
    batch = convert_index(batch_shape, "`batch_shape`")
    return shaping.broadcast_to(matrix, stacking.concat([batch, shaping.shape(matrix, batch.dtype)], 0))


def band_part(input: Any, num_lower: Any, num_upper: Any, name: str | None = None) -> Tensor:
    """Each matrix, zeroed but for `num_lower` diagonals below the main one and `num_upper` above. -1 keeps all."""
    widths = convert_index(num_lower, "`num_lower`"), convert_index(num_upper, "`num_upper`")
    return apply(BandPart, convert_to_tensor(input), *widths)


def lower_half(x: Tensor) -> Tensor:
    """The lower triangle with the diagonal halved. Adding its adjoint restores a Hermitian matrix."""
    return band_part(x, -1, 0) - 0.5 * band_part(x, 0, 0)


def plus_adjoint(x: Tensor) -> Tensor:
    return x + adjoint(x)
