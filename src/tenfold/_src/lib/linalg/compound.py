"""What the linear operators that are made of a list of others have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    HINTS,
    Hint,
    true_if,
)
from tenfold._src.lib.linalg.operator import LinearOperator


def if_known(combine: Callable[[Any], Any], counts: Sequence[Any]) -> Any:
    return None if any(count is None for count in counts) else combine(counts)


def checked_parts(operators: Iterable[LinearOperator]) -> list[LinearOperator]:
    parts = list(operators)
    if not parts:
        raise ValueError("Argument `operators` must be a list of >=1 operators, but is empty.")
    if any(part.dtype != parts[0].dtype for part in parts):
        raise TypeError(f"The operators must have the same dtype, but have {[part.dtype.name for part in parts]}.")
    return parts


def inherited(parts: Sequence[LinearOperator], hints: Sequence[Hint], names: Sequence[str] = HINTS) -> list[Hint]:
    """`hints`, of which those that `names` lists hold for the whole if they hold for every part."""
    return [
        true_if(name in names and all(getattr(part, name) for part in parts), hint, name[3:].replace("_", "-"))
        for name, hint in zip(HINTS, hints, strict=True)
    ]


class Compound(LinearOperator):
    """`_operators` is a list, or a list of lists, whose batch shapes broadcast."""

    _composite_tensor_fields = ("operators",)
    _operators: list[Any]

    def _set_up(self, hints: Sequence[Hint], name: str | None, given: dict[str, Any], separator: str = "") -> None:
        parts = self._parts()
        name = name or separator.join(part.name for part in parts)
        LinearOperator.__init__(self, parts[0].dtype, None, hints[0], hints[1], hints[2], hints[3], name, given)
        self._shape()

    @property
    def operators(self) -> list[Any]:
        """The parts."""
        return self._operators

    @property
    def _experimental_parameter_ndims_to_matrix_ndims(self) -> Any:
        return {"operators": tf.nest.map_structure(lambda part: 0, self._operators)}

    def _parts(self) -> list[LinearOperator]:
        return self._operators

    def _diagonal_parts(self) -> list[LinearOperator]:
        """Those that decide its size and its determinant."""
        return self._operators

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        """The numbers of rows and columns, given those of the parts."""
        raise NotImplementedError

    def _size_from(self, shapes: Sequence[Any]) -> list[Any]:
        return self._size([shape[-2] for shape in shapes], [shape[-1] for shape in shapes])

    def _shape(self) -> TensorShape:
        shapes = [part.shape for part in self._parts()]
        batch = functools.reduce(tf.broadcast_static_shape, [shape[:-2] for shape in shapes])
        diagonal = shapes if self._parts() is self._operators else [part.shape for part in self._diagonal_parts()]
        return batch.concatenate(self._size_from(diagonal))

    def _shape_tensor(self) -> Tensor:
        batch = functools.reduce(tf.broadcast_dynamic_shape, [part.batch_shape_tensor() for part in self._parts()])
        return tf.concat([batch, self._size_from([part.shape_tensor() for part in self._diagonal_parts()])], 0)

    def _has_square_parts(self) -> bool:
        return all(part.is_square for part in self._diagonal_parts())

    def _with_multiplicity(self, repeat: Callable[[Any, Any], Any], values: list[Tensor]) -> list[Tensor]:
        """Allows for the determinant of a part being a factor of that of the whole several times."""
        return values

    def _determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._determinant()
        factors = self._with_multiplicity(tf.pow, [part.determinant() for part in self._diagonal_parts()])
        return tf.broadcast_to(functools.reduce(tf.multiply, factors), self.batch_shape_tensor())

    def _log_abs_determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._log_abs_determinant()
        terms = self._with_multiplicity(tf.multiply, [part.log_abs_determinant() for part in self._diagonal_parts()])
        return tf.broadcast_to(functools.reduce(tf.add, terms), self.batch_shape_tensor())

    def _assert_non_singular(self) -> Any:
        if not self._has_square_parts():
            return super()._assert_non_singular()
        return tf.group([part.assert_non_singular() for part in self._diagonal_parts()])


class Partwise(Compound):
    """Its adjoint, inverse and Cholesky factor are made of those of its parts."""

    def _of_parts(self, parts: list[LinearOperator], hints: Sequence[Hint]) -> LinearOperator:
        raise NotImplementedError

    def _linop_adjoint(self) -> LinearOperator:
        return self._of_parts([part.adjoint() for part in self._operators], self._hints)

    def _linop_inverse(self) -> LinearOperator:
        if not self._has_square_parts():
            return super()._linop_inverse()
        return self._of_parts([part.inverse() for part in self._operators], self._hints)

    def _linop_cholesky(self) -> LinearOperator:
        if not all(part._can_use_cholesky() for part in self._operators):
            return super()._linop_cholesky()
        return self._of_parts([part.cholesky() for part in self._operators], [True, None, None, True])
