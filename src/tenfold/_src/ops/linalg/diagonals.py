"""Reading and writing the diagonals of matrices."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_index, convert_like, convert_to_tensor, convert_together
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import overloadable
from tenfold._src.core.shapes import Dims, Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, shaping, stacking
from tenfold._src.ops.linalg.matrices import diagonal_offsets, matrix_shape
from tenfold._src.ops.math import reduction
from tenfold._src.ops.rules import Array, Gradients, Namespace

_ALIGNMENTS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")


class _Band(NamedTuple):
    """The diagonals from `low` to `high`. Packed, they are the rows of a matrix, highest first, or else one vector."""

    low: int
    high: int

    @classmethod
    def of(cls, k: Array) -> _Band:
        if k.ndim > 1 or k.size not in (1, 2):
            raise invalid(f"`k` must be one offset or a pair of them, but has shape {show(k.shape)}.")
        band = cls(k.item(0), k.item(-1))
        if band.low > band.high:
            raise invalid(f"The lower offset in `k` comes first, but `k` is {k.tolist()}.")
        return band

    @property
    def leading(self) -> tuple[int, ...]:
        """The packed shape, less its last axis."""
        return () if self.low == self.high else (self.high - self.low + 1,)

    def longest(self, rows: int, columns: int) -> int:
        return min(rows + min(self.high, 0), columns - max(self.low, 0))

    def places(self, rows: int, columns: int, align: str) -> tuple[Array, Array, Array]:
        """For each packed element: its row, its column, and whether it is in the matrix or is padding."""
        longest = self.longest(rows, columns)
        offset = np.arange(self.high, self.low - 1, -1)[:, None]
        first_row, first_column = np.maximum(-offset, 0), np.maximum(offset, 0)
        length = np.minimum(rows - first_row, columns - first_column)
        at_right = np.where(offset > 0, align.startswith("RIGHT"), align.endswith("RIGHT"))
        step = np.arange(longest) - at_right * (longest - length)
        inside = (step >= 0) & (step < length)
        return (first_row + step) * inside, (first_column + step) * inside, inside

    def unpacked_shape(self, packed: Dims, rows: int, columns: int) -> Dims:
        """The shape of the matrices that hold the `packed` diagonals. A size of -1 is inferred."""
        if len(packed) <= len(self.leading):
            error = invalid(f"The diagonals need at least {len(self.leading) + 1} axes, but have shape {show(packed)}.")
            raise errors.also_as(error, ValueError)
        batch, length = packed[: -1 - len(self.leading)], packed[-1]
        if not shapes.compatible(packed[len(batch) : -1], self.leading):
            raise invalid(f"`k` names {self.leading[0]} diagonals, but those given have shape {show(packed)}.")
        if length is None:
            return (*batch, None if rows == -1 else rows, None if columns == -1 else columns)
        least = length - min(self.high, 0), length + max(self.low, 0)
        if rows == columns == -1:
            return (*batch, max(least), max(least))
        sizes = least[0] if rows == -1 else rows, least[1] if columns == -1 else columns
        if min(sizes[0] - least[0], sizes[1] - least[1]) != 0:
            raise invalid(
                f"Diagonals of length {length} do not fit a {sizes[0]} by {sizes[1]} matrix.\n\n"
                f"It must have {least[0]} rows and at least {least[1]} columns, or that many columns and more rows."
            )
        return (*batch, *sizes)


def _check_padding(padding: Operand) -> None:
    if padding.shape:
        raise invalid(f"`padding_value` must be a scalar, but has shape {show(padding.shape)}.")


class DiagPart(Op, name="DiagPart"):
    dtypes = dtypes.COMPILABLE
    same_dtype = slice(2)
    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, padding: Array, k: Array, *, align: str) -> Array:
        band, (*batch, rows, columns) = _Band.of(k), x.shape
        if band.leading:
            row, column, inside = band.places(rows, columns, align)
            return xp.where(inside, x[..., row, column], padding)
        if xp is np:
            return x.diagonal(band.low, -2, -1)
        # XLA fuses a strided slice with its neighbours, which it does not do for a gather.
        first = max(band.low, -band.low * columns)
        return x.reshape(*batch, rows * columns)[..., first :: columns + 1][..., : band.longest(rows, columns)]

    @staticmethod
    def shape(x: Operand, padding: Operand, k: Operand, *, align: str) -> Shape:
        batch, rows, columns = matrix_shape(x.shape)
        _check_padding(padding)
        if k.value is None:
            return (*batch, None) if k.shape in ((), (1,)) else None
        band = _Band.of(k.value)
        if rows is None or columns is None:
            return (*batch, *band.leading, None)
        if any(offset and not -rows < offset < columns for offset in band):
            raise invalid(f"`k` is {k.value.tolist()}, which reaches outside a {rows} by {columns} matrix.")
        return (*batch, *band.leading, band.longest(rows, columns))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, padding: Tensor, k: Tensor, *, align: str) -> Gradients:
        return (lambda: apply(SetDiag, creation.zeros_like(x), upstream, k, align=align),)


class SetDiag(Op, name="SetDiag"):
    dtypes = dtypes.COMPILABLE
    same_dtype = slice(2)
    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, x: Array, diagonal: Array, k: Array, *, align: str) -> Array:
        band, (rows, columns) = _Band.of(k), x.shape[-2:]
        if band.leading:
            row, column, inside = band.places(rows, columns, align)
            place, diagonal = (..., row[inside], column[inside]), diagonal[..., inside]
            if xp is not np:
                return x.at[place].set(diagonal)
        elif xp is np:
            steps = np.arange(diagonal.shape[-1])
            place = (..., steps + max(-band.low, 0), steps + max(band.low, 0))
        else:
            before = max(band.low, 0)
            margins = [(0, 0)] * (x.ndim - 2) + [(before, columns - before - diagonal.shape[-1])]
            return xp.where(diagonal_offsets(xp, rows, columns) == band.low, xp.pad(diagonal, margins)[..., None, :], x)
        result = x.copy()
        result[place] = diagonal
        return result

    @staticmethod
    def shape(x: Operand, diagonal: Operand, k: Operand, *, align: str) -> Any:
        wanted = DiagPart.shape(x, Operand(x.dtype, ()), k, align=align)
        if not shapes.compatible(wanted, diagonal.shape):
            raise invalid(f"These diagonals of {show(x.shape)} have shape {show(wanted)}, not {show(diagonal.shape)}.")
        return x.shape

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, diagonal: Tensor, k: Tensor, *, align: str) -> Gradients:
        return (
            lambda: apply(SetDiag, upstream, creation.zeros_like(diagonal), k, align=align),
            lambda: diag_part(upstream, k=k, align=align),
        )


class Diag(Op, name="Diag"):
    dtypes = dtypes.COMPILABLE
    same_dtype = slice(2)
    static_inputs = (2, 3, 4)

    @staticmethod
    def kernel(xp: Namespace, diagonal: Array, padding: Array, k: Array, *sizes: Array, align: str) -> Array:
        shape = _Band.of(k).unpacked_shape(diagonal.shape, *map(int, sizes))
        background = xp.full(shape, padding, diagonal.dtype)
        return SetDiag.kernel(xp, background, diagonal, k, align=align) if diagonal.size else background

    @staticmethod
    def shape(diagonal: Operand, padding: Operand, k: Operand, *sizes: Operand, align: str) -> Shape:
        _check_padding(padding)
        if any(size.shape for size in sizes):
            raise invalid("`num_rows` and `num_cols` must be scalars.")
        if k.value is None:
            return (*diagonal.shape[:-1], None, None) if k.shape in ((), (1,)) else None
        band = _Band.of(k.value)
        if any(size.value is None for size in sizes):
            return (*band.unpacked_shape(diagonal.shape, -1, -1)[:-2], None, None)
        return band.unpacked_shape(diagonal.shape, *(int(size.value) for size in sizes))

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, *inputs: Tensor, align: str) -> Gradients:
        return (lambda: diag_part(upstream, k=inputs[2], align=align),)


def _alignment(align: str) -> str:
    if align not in _ALIGNMENTS:
        raise errors.also_as(invalid(f"`align` must be one of {', '.join(_ALIGNMENTS)}, not {align!r}."), ValueError)
    return align


def _with_padding(value: Any, padding: Any) -> tuple[Tensor, Tensor]:
    tensor = convert_to_tensor(value)
    if tensor.dtype is dtypes.bool and type(padding) is int:
        padding = bool(padding)
    return tensor, convert_like(padding, tensor.dtype)


def diag(
    diagonal: Any,
    name: str = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Matrices that hold `diagonal` on diagonal `k`, or on the band `k = (low, high)`, and `padding_value` elsewhere.

    They are square unless a size is given. A band is packed as `diag_part` returns it.
    """
    sizes = convert_index(num_rows, "`num_rows`"), convert_index(num_cols, "`num_cols`")
    return apply(
        Diag, *_with_padding(diagonal, padding_value), convert_index(k, "`k`"), *sizes, align=_alignment(align)
    )


@overloadable
def diag_part(
    input: Any, name: str = "diag_part", k: Any = 0, padding_value: Any = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """Diagonal `k` of each matrix, counted upward from the main one, or the band `k = (low, high)`.

    A band has one row per diagonal, highest first. Short ones are padded, and `align` says at which end of the row
    those above the main diagonal lie, and then those below it.
    """
    return apply(DiagPart, *_with_padding(input, padding_value), convert_index(k, "`k`"), align=_alignment(align))


def set_diag(input: Any, diagonal: Any, name: str = "set_diag", k: Any = 0, align: str = "RIGHT_LEFT") -> Tensor:
    """`input` with the diagonals that `diag_part` would read replaced by `diagonal`."""
    return apply(SetDiag, *convert_together(input, diagonal), convert_index(k, "`k`"), align=_alignment(align))


@overloadable
def trace(x: Any, name: str | None = None) -> Tensor:
    """The sum of the main diagonal of each matrix."""
    return reduction.reduce_sum(diag_part(x), -1)


def tensor_diag(diagonal: Any, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, with `diagonal[i, j, ...]` at `[i, j, ..., i, j, ...]` and zeros elsewhere."""
    tensor = convert_to_tensor(diagonal)
    if tensor.ndim == 0:
        raise errors.also_as(invalid("`tensor_diag` needs at least one axis, but got a scalar."), ValueError)
    sizes = shaping.shape(tensor)
    return shaping.reshape(diag(shaping.reshape(tensor, [-1])), stacking.concat([sizes, sizes], 0))


class TensorDiagPart(Op, name="TensorDiagPart"):
    dtypes = dtypes.NUMERIC

    @staticmethod
    def kernel(xp: Namespace, x: Array) -> Array:
        half = x.shape[: x.ndim // 2]
        return x.reshape(-1)[:: math.prod(half) + 1].reshape(half)

    @staticmethod
    def shape(x: Operand) -> Shape:
        middle = len(x.shape) // 2
        if not middle or not shapes.compatible(x.shape[:middle], x.shape[middle:]):
            raise invalid(f"`tensor_diag_part` needs a shape whose two halves are equal, but got {show(x.shape)}.")
        return shapes.merge(x.shape[:middle], x.shape[middle:])

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor) -> Gradients:
        return (lambda: tensor_diag(upstream),)


def tensor_diag_part(input: Any, name: str | None = None) -> Tensor:
    """The elements `input[i, j, ..., i, j, ...]`: the inverse of `tensor_diag`."""
    return apply(TensorDiagPart, convert_to_tensor(input))
