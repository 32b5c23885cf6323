"""Linear operators that are made of others."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import tenfold as tf
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.operator import Hint, LinearOperator, arguments, certain, parameter, with_batch


class _OfSeveral(LinearOperator):
    # How many of the hints hold for the whole when they hold for every part.
    _inherited_hints = 3

    def __init__(
        self,
        operators: Iterable[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._operators = parts = list(operators)
        if not parts:
            raise ValueError(f"{type(self).__name__} needs at least one operator.")
        if any(part.dtype != parts[0].dtype for part in parts):
            raise TypeError(f"The operators must have one dtype, but have {[part.dtype.name for part in parts]}.")
        hints = [is_non_singular, is_self_adjoint, is_positive_definite, is_square]
        for index, what in enumerate(["non-singular", "self-adjoint", "positive definite"][: self._inherited_hints]):
            if all(part._hints[index] for part in parts):
                hints[index] = certain(hints[index], what)
        super().__init__(parts[0].dtype, None, hints[0], hints[1], hints[2], hints[3], name, given)
        self._shape()

    @property
    def operators(self) -> list[LinearOperator]:
        """The parts."""
        return self._operators

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        """The numbers of rows and columns, given those of the parts."""
        raise NotImplementedError

    def _shape(self) -> TensorShape:
        shapes = [part.shape for part in self._operators]
        batch = functools.reduce(tf.broadcast_static_shape, [shape[:-2] for shape in shapes])
        return batch.concatenate(self._size([shape[-2] for shape in shapes], [shape[-1] for shape in shapes]))

    def _shape_tensor(self) -> Tensor:
        shapes = [part.shape_tensor() for part in self._operators]
        batch = functools.reduce(tf.broadcast_dynamic_shape, [shape[:-2] for shape in shapes])
        return tf.concat([batch, self._size([shape[-2] for shape in shapes], [shape[-1] for shape in shapes])], 0)

    def _has_square_parts(self) -> bool:
        return all(part.is_square for part in self._operators)

    def _powers(self) -> list[Any]:
        """How many times the determinant of each square part is a factor of that of the whole."""
        return [1] * len(self._operators)

    def _determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._determinant()
        factors = [part.determinant() ** power for part, power in zip(self._operators, self._powers(), strict=True)]
        return functools.reduce(tf.multiply, factors)

    def _log_abs_determinant(self) -> Tensor:
        if not self._has_square_parts():
            return super()._log_abs_determinant()
        pairs = zip(self._operators, self._powers(), strict=True)
        return functools.reduce(tf.add, [part.log_abs_determinant() * power for part, power in pairs])


def _if_known(combine: Callable[[Any], Any], sizes: list[Any]) -> Any:
    return None if any(size is None for size in sizes) else combine(sizes)


class LinearOperatorBlockDiag(_OfSeveral):
    """The `operators` along a diagonal, with zeros elsewhere."""

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [_if_known(sum, rows), _if_known(sum, columns)]

    def _by_block(self, method: str, x: Tensor, axis: int, adjoint: bool, adjoint_arg: bool) -> Tensor:
        sizes = [part.shape_tensor()[axis] for part in self._operators]
        pieces = tf.split(tf.linalg.adjoint(x) if adjoint_arg else x, sizes, -2)
        batch = tf.broadcast_dynamic_shape(self.batch_shape_tensor(), tf.shape(x)[:-2])
        results = [getattr(part, method)(piece, adjoint) for part, piece in zip(self._operators, pieces, strict=True)]
        return tf.concat([with_batch(result, batch) for result in results], -2)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_block("matmul", x, -2 if adjoint else -1, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_block("solve", rhs, -1, adjoint, adjoint_arg)

    def _to_dense(self) -> Tensor:
        batch, columns = self.batch_shape_tensor(), self.domain_dimension_tensor()
        bands: list[Tensor] = []
        before: Any = 0
        for part in self._operators:
            block, end = with_batch(part.to_dense(), batch), before + part.domain_dimension_tensor()
            bands.append(tf.pad(block, [[0, 0]] * (len(block.shape) - 1) + [[before, columns - end]]))
            before = end
        return tf.concat(bands, -2)


class LinearOperatorComposition(_OfSeveral):
    """The product `operators[0] @ operators[1] @ ...`."""

    _inherited_hints = 1

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        for left, right in zip(columns, rows[1:], strict=False):
            if isinstance(left, int) and isinstance(right, int) and left != right:
                raise ValueError(f"An operator with {left} columns cannot be composed with one that has {right} rows.")
        return [rows[0], columns[-1]]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        for part in self._operators if adjoint else reversed(self._operators):
            x, adjoint_arg = part.matmul(x, adjoint, adjoint_arg), False
        return x

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if not self._has_square_parts():
            return super()._solve(rhs, adjoint, adjoint_arg)
        for part in reversed(self._operators) if adjoint else self._operators:
            rhs, adjoint_arg = part.solve(rhs, adjoint, adjoint_arg), False
        return rhs


class LinearOperatorKronecker(_OfSeveral):
    """The Kronecker product of the `operators`."""

    def _size(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [_if_known(math.prod, rows), _if_known(math.prod, columns)]

    def _powers(self) -> list[Any]:
        size = self.domain_dimension_tensor()
        return [tf.cast(size // part.domain_dimension_tensor(), self.dtype) for part in self._operators]

    def _by_factor(self, method: str, x: Tensor, axis: int, adjoint: bool, adjoint_arg: bool) -> Tensor:
        # Each factor acts on the leading axis of `x` seen as a grid, which then goes to the back.
        x = tf.linalg.adjoint(x) if adjoint_arg else x
        columns = tf.shape(x)[-1]
        for part in self._operators:
            x = tf.reshape(x, tf.concat([tf.shape(x)[:-2], [part.shape_tensor()[axis], -1]], 0))
            x = tf.linalg.matrix_transpose(getattr(part, method)(x, adjoint))
        return tf.linalg.matrix_transpose(tf.reshape(x, tf.concat([tf.shape(x)[:-2], [columns, -1]], 0)))

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factor("matmul", x, -2 if adjoint else -1, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_factor("solve", rhs, -1, adjoint, adjoint_arg)


class _OfOne(LinearOperator):
    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        given = arguments(locals())
        self._operator = operator
        hints = []
        for own, its in zip(
            (is_non_singular, is_self_adjoint, is_positive_definite, is_square), operator._hints, strict=True
        ):
            if None not in (own, its) and own != its:
                raise ValueError(f"The `is_*` hints of a {type(self).__name__} must agree with those of its operator.")
            hints.append(its if own is None else own)
        super().__init__(operator.dtype, None, hints[0], hints[1], hints[2], hints[3], name, given)

    @property
    def operator(self) -> LinearOperator:
        """The operator that this one is made from."""
        return self._operator

    def _shape(self) -> TensorShape:
        shape = self._operator.shape
        return shape[:-2].concatenate([shape[-1], shape[-2]])

    def _shape_tensor(self) -> Tensor:
        shape = self._operator.shape_tensor()
        return tf.concat([shape[:-2], [shape[-1], shape[-2]]], 0)


class LinearOperatorAdjoint(_OfOne):
    """The conjugate transpose of `operator`."""

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.matmul(x, not adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.solve(rhs, not adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return tf.math.conj(self._operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self._operator.log_abs_determinant()

    def _linop_adjoint(self) -> LinearOperator:
        return self._operator


class LinearOperatorInversion(_OfOne):
    """The inverse of `operator`."""

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.solve(x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1 / self._operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self._operator.log_abs_determinant()

    def _linop_inverse(self) -> LinearOperator:
        return self._operator


class LinearOperatorLowRankUpdate(LinearOperator):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, where `v` defaults to `u` and `diag_update` to ones."""

    def __init__(
        self,
        base_operator: LinearOperator,
        u: Any,
        diag_update: Any = None,
        v: Any = None,
        is_diag_update_positive: Hint = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        given = arguments(locals())
        dtype = base_operator.dtype
        self.base_operator = base_operator
        self.u = parameter(u, "u", 2, dtype)
        self.v = self.u if v is None else parameter(v, "v", 2, dtype)
        self.diag_update = None if diag_update is None else parameter(diag_update, "diag_update", 1, dtype)
        self.is_diag_update_positive = True if diag_update is None else is_diag_update_positive
        if v is None and base_operator.is_self_adjoint and not dtype.is_complex:
            is_self_adjoint = certain(is_self_adjoint, "self-adjoint")
            if base_operator.is_positive_definite and self.is_diag_update_positive:
                is_positive_definite = certain(is_positive_definite, "positive definite")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)

    def _scaled_u(self) -> Tensor:
        u = tf.convert_to_tensor(self.u)
        return u if self.diag_update is None else u * tf.expand_dims(self.diag_update, -2)

    def _shape(self) -> TensorShape:
        batches = [self.base_operator.batch_shape, self.u.shape[:-2], self.v.shape[:-2]]
        batches += [] if self.diag_update is None else [self.diag_update.shape[:-1]]
        return functools.reduce(tf.broadcast_static_shape, batches).concatenate(self.base_operator.shape[-2:])

    def _shape_tensor(self) -> Tensor:
        return tf.shape(self._to_dense())

    def _to_dense(self) -> Tensor:
        return self.base_operator.to_dense() + tf.matmul(self._scaled_u(), self.v, adjoint_b=True)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        left, right = (self.v, self._scaled_u()) if adjoint else (self._scaled_u(), self.v)
        update = tf.matmul(left, tf.matmul(right, x, adjoint_a=True, adjoint_b=adjoint_arg))
        return self.base_operator.matmul(x, adjoint, adjoint_arg) + update
