"""Linear operators that are made of blocks. They also take a list with a piece for each block, and then give one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    Hint,
    adjoint_if,
    arguments,
    certain,
    with_batch,
)
from tenfold._src.lib.linalg.compound import Compound, Partwise, checked_parts, if_known, inherited
from tenfold._src.lib.linalg.dense import LinearOperatorFullMatrix
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


class _OfBlocks(Compound):
    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [if_known(sum, rows), if_known(sum, columns)]

    def _multiply(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        raise NotImplementedError

    def _divide(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        raise NotImplementedError

    def _bands(self) -> list[list[LinearOperator]]:
        """The blocks of each band of rows, which end with the one on the diagonal."""
        raise NotImplementedError

    def _block_range_dimensions(self) -> list[Any]:
        return [part.range_dimension for part in self._diagonal_parts()]

    def _block_domain_dimensions(self) -> list[Any]:
        return [part.domain_dimension for part in self._diagonal_parts()]

    def _block_range_dimension_tensors(self) -> list[Tensor]:
        return [part.range_dimension_tensor() for part in self._diagonal_parts()]

    def _block_domain_dimension_tensors(self) -> list[Tensor]:
        return [part.domain_dimension_tensor() for part in self._diagonal_parts()]

    def _pieces(self, x: Any, own_axis: int, axis: int, rank: int) -> list[Tensor] | None:
        """The pieces, if `x` is a list with one for each block. A list can also be the rows of one tensor."""
        parts = self._diagonal_parts()
        if not isinstance(x, list | tuple) or len(x) != len(parts):
            return None
        pieces = [tf.convert_to_tensor(piece, dtype_hint=self.dtype) for piece in x]
        if any(piece.shape.rank is not None and piece.shape.rank < rank for piece in pieces):
            return None
        try:
            return [part._operand(piece, own_axis, axis) for part, piece in zip(parts, pieces, strict=True)]
        except ValueError:
            if any(map(tf.is_tensor, x)) or any(piece.shape != pieces[0].shape for piece in pieces):
                raise
            return None

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """`self @ x`, with either replaced by its adjoint. `x` may be an operator, or a list of blocks of rows."""
        if (pieces := self._pieces(x, -2 if adjoint else -1, -1 if adjoint_arg else -2, 2)) is None:
            return super().matmul(x, adjoint, adjoint_arg)
        return self._multiply([adjoint_if(adjoint_arg, piece) for piece in pieces], adjoint)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Any:
        """The product with the vectors in the last axis of `x`, which may be a list with a piece for each block."""
        if (pieces := self._pieces(x, -2 if adjoint else -1, -1, 1)) is None:
            return super().matvec(x, adjoint)
        return [each[..., 0] for each in self._multiply([piece[..., None] for piece in pieces], adjoint)]

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """The `x` with `self @ x == rhs`, for any `rhs` that `matmul` takes."""
        self._require_invertible()
        if (pieces := self._pieces(rhs, -1, -1 if adjoint_arg else -2, 2)) is None:
            return super().solve(rhs, adjoint, adjoint_arg)
        return self._divide([adjoint_if(adjoint_arg, piece) for piece in pieces], adjoint)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Any:
        """`solve`, for any `rhs` that `matvec` takes."""
        self._require_invertible()
        if (pieces := self._pieces(rhs, -1, -1, 1)) is None:
            return super().solvevec(rhs, adjoint)
        return [each[..., 0] for each in self._divide([piece[..., None] for piece in pieces], adjoint)]

    def _on_whole(self, method: Callable[..., list[Tensor]], x: Tensor, by_rows: bool, adjoint: bool) -> Tensor:
        counts = self._block_range_dimension_tensors() if by_rows else self._block_domain_dimension_tensors()
        batch = tf.broadcast_dynamic_shape(self.batch_shape_tensor(), tf.shape(x)[:-2])
        return tf.concat([with_batch(each, batch) for each in method(tf.split(x, counts, -2), adjoint)], -2)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._on_whole(self._multiply, adjoint_if(adjoint_arg, x), adjoint, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._on_whole(self._divide, adjoint_if(adjoint_arg, rhs), True, adjoint)

    def _to_dense(self) -> Tensor:
        batch, columns = self.batch_shape_tensor(), self.domain_dimension_tensor()
        bands: list[Tensor] = []
        end: Any = 0
        for blocks in self._bands():
            band = tf.concat([with_batch(block.to_dense(), batch) for block in blocks], -1)
            end += blocks[-1].domain_dimension_tensor()
            margins = [end - tf.shape(band)[-1], columns - end]
            before, after = (tf.zeros(tf.concat([tf.shape(band)[:-1], [n]], 0), self.dtype) for n in margins)
            bands.append(tf.concat([before, band, after], -1))
        return tf.ensure_shape(tf.concat(bands, -2), self.shape)

    def _joined(self, vectors: list[Tensor]) -> Tensor:
        batch = self.batch_shape_tensor()
        return tf.concat([with_batch(each, batch, 1) for each in vectors], -1)

    def _diag_part(self) -> Tensor:
        if not self._has_square_parts():
            return super()._diag_part()
        return self._joined([part.diag_part() for part in self._diagonal_parts()])

    def _eigvals(self) -> Tensor:
        if not all(part.is_self_adjoint for part in self._diagonal_parts()):
            return super()._eigvals()
        return self._joined([part.eigvals() for part in self._diagonal_parts()])


@make_composite_tensor
class LinearOperatorBlockDiag(_OfBlocks, Partwise):
    """The `operators` along a diagonal, with zeros elsewhere."""

    def __init__(
        self,
        operators: Iterable[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._operators = checked_parts(operators)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        self._set_up(inherited(self._operators, hints), name, given, "_ds_")

    def _of_parts(self, parts: list[LinearOperator], hints: Sequence[Hint]) -> LinearOperator:
        return LinearOperatorBlockDiag(parts, hints[0], hints[1], hints[2], hints[3])

    def _bands(self) -> list[list[LinearOperator]]:
        return [[part] for part in self._operators]

    def _multiply(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        return [part.matmul(piece, adjoint) for part, piece in zip(self._operators, pieces, strict=True)]

    def _divide(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        return [part.solve(piece, adjoint) for part, piece in zip(self._operators, pieces, strict=True)]

    def _lines_up_with(self, other: LinearOperator) -> bool:
        if not isinstance(other, LinearOperatorBlockDiag):
            return False
        columns = [part.shape[-1] for part in self._operators]
        return None not in columns and columns == [part.shape[-2] for part in other.operators]

    def _linop_matmul(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if not self._lines_up_with(right_operator):
            return super()._linop_matmul(left_operator, right_operator)
        pairs = zip(self._operators, right_operator.operators, strict=True)
        return LinearOperatorBlockDiag([a.matmul(b) for a, b in pairs], is_square=None)

    def _linop_solve(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        if not self._lines_up_with(right_operator):
            return super()._linop_solve(left_operator, right_operator)
        pairs = zip(self._operators, right_operator.operators, strict=True)
        return LinearOperatorBlockDiag([a.solve(b) for a, b in pairs], is_square=None)

    def _assert_self_adjoint(self) -> Any:
        return tf.group([part.assert_self_adjoint() for part in self._operators])

    def _assert_positive_definite(self) -> Any:
        return tf.group([part.assert_positive_definite() for part in self._operators])


@make_composite_tensor
class LinearOperatorBlockLowerTriangular(_OfBlocks):
    """`operators[i]` lists the `i + 1` blocks of a band of rows, up to the square one on the diagonal."""

    def __init__(
        self,
        operators: Iterable[Iterable[LinearOperator]],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorBlockLowerTriangular",
    ) -> None:
        given = arguments(locals())
        self._operators = [list(band) for band in operators]
        checked_parts(self._parts())
        self._check_blocks()
        diagonal = self._diagonal_parts()
        if is_non_singular and any(part.is_non_singular is False for part in diagonal):
            raise ValueError("An operator with a singular block on its diagonal is always singular.")
        hints = inherited(
            diagonal, [is_non_singular, is_self_adjoint, is_positive_definite, is_square], ["is_non_singular"]
        )
        self._set_up([*hints[:3], certain(is_square, "square")], name, given)

    def _check_blocks(self) -> None:
        for row, band in enumerate(self._operators):
            if len(band) != row + 1:
                raise ValueError(f"`operators[{row}]` must contain {row + 1} blocks, but has {len(band)}.")
            if band[-1].is_square is False:
                raise ValueError(f"The blocks on the diagonal must be square, but one has shape {band[-1].shape}.")
            for column, block in enumerate(band):
                fitting = TensorShape([band[-1].shape[-2], self._operators[column][-1].shape[-1]])
                if not fitting.is_compatible_with(block.shape[-2:]):
                    raise ValueError(f"`operators[{row}][{column}]` must have the size {fitting}, not {block.shape}.")

    def _bands(self) -> list[list[LinearOperator]]:
        return self._operators

    def _parts(self) -> list[LinearOperator]:
        return [block for band in self._operators for block in band]

    def _diagonal_parts(self) -> list[LinearOperator]:
        return [band[-1] for band in self._operators]

    def _has_square_parts(self) -> bool:
        return True

    def _beside_diagonal(self, row: int, adjoint: bool) -> list[tuple[int, LinearOperator]]:
        """The other blocks in a band of rows, by their columns. Those of the adjoint are not yet transposed."""
        if adjoint:
            return [(below, band[row]) for below, band in enumerate(self._operators) if below > row]
        return list(enumerate(self._operators[row][:-1]))

    def _multiply(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        products = []
        for row, part in enumerate(self._diagonal_parts()):
            terms = [block.matmul(pieces[column], adjoint) for column, block in self._beside_diagonal(row, adjoint)]
            products.append(sum(terms, part.matmul(pieces[row], adjoint)))
        return products

    def _divide(self, pieces: list[Tensor], adjoint: bool) -> list[Tensor]:
        found = list(pieces)
        for row in range(len(pieces))[:: -1 if adjoint else 1]:
            for column, block in self._beside_diagonal(row, adjoint):
                found[row] -= block.matmul(found[column], adjoint)
            found[row] = self._operators[row][-1].solve(found[row], adjoint)
        return found

    def _linop_inverse(self) -> LinearOperator:
        inverse: list[list[LinearOperator]] = []
        for row, band in enumerate(self._operators):
            blocks: list[LinearOperator] = []
            for column in range(row):
                terms = [band[inner].matmul(inverse[inner][column].to_dense()) for inner in range(column, row)]
                blocks.append(LinearOperatorFullMatrix(-band[-1].solve(functools.reduce(tf.add, terms))))
            inverse.append([*blocks, band[-1].inverse()])
        return LinearOperatorBlockLowerTriangular(inverse, *self._hints)
