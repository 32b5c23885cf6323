"""Linear operators that are made from one other."""

from __future__ import annotations

import functools
from typing import Any, ClassVar

import tenfold as tf
from tenfold._src.core.context import call_followed
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import (
    HINTS,
    Hint,
    arguments,
    certain,
    parameter,
    solve_dense,
    true_if,
)
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor


class _OfOne(LinearOperator):
    _composite_tensor_fields = ("operator",)
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {"operator": 0}
    _name_suffix: ClassVar[str]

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
        for hint in HINTS:
            own, its = given[hint], getattr(operator, hint)
            if None not in (own, its) and own != its:
                raise ValueError(f"`{hint}` of a {type(self).__name__} must agree with that of its operator.")
            hints.append(its if own is None else own)
        name = name or operator.name + self._name_suffix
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

    def _cond(self) -> Tensor:
        return self._operator.cond()

    def _assert_non_singular(self) -> Any:
        return self._operator.assert_non_singular()

    def _assert_positive_definite(self) -> Any:
        return self._operator.assert_positive_definite()

    def _assert_self_adjoint(self) -> Any:
        return self._operator.assert_self_adjoint()


@make_composite_tensor
class LinearOperatorAdjoint(_OfOne):
    """The conjugate transpose of `operator`."""

    _name_suffix = "_adjoint"

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.matmul(x, not adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.solve(rhs, not adjoint, adjoint_arg)

    def _to_dense(self) -> Tensor:
        return tf.linalg.adjoint(self._operator.to_dense())

    def _diag_part(self) -> Tensor:
        return tf.math.conj(self._operator.diag_part())

    def _determinant(self) -> Tensor:
        return tf.math.conj(self._operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self._operator.log_abs_determinant()

    def _eigvals(self) -> Tensor:
        return tf.math.conj(call_followed(self._operator._eigvals))

    def _linop_adjoint(self) -> LinearOperator:
        return self._operator


@make_composite_tensor
class LinearOperatorInversion(_OfOne):
    """The inverse of `operator`."""

    _name_suffix = "_inv"

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.solve(x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._operator.matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1 / self._operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self._operator.log_abs_determinant()

    def _eigvals(self) -> Tensor:
        return 1 / call_followed(self._operator._eigvals)

    def _linop_inverse(self) -> LinearOperator:
        return self._operator

    def _linop_solve(self, left_operator: Any, right_operator: Any) -> LinearOperator:
        return left_operator.operator.matmul(right_operator)


@make_composite_tensor
class LinearOperatorLowRankUpdate(LinearOperator):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, where `v` defaults to `u` and `diag_update` to ones.

    Solutions and determinants come from those of `base_operator`, which must then be non-singular.
    """

    _composite_tensor_fields = ("base_operator", "u", "diag_update", "v", "is_diag_update_positive")
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {
        "base_operator": 0,
        "u": 2,
        "diag_update": 1,
        "v": 2,
    }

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
        self._u = parameter(u, "u", 2, dtype)
        self._v = self._u if v is None else parameter(v, "v", 2, dtype)
        self._base_operator = base_operator
        self._diag_update = None if diag_update is None else parameter(diag_update, "diag_update", 1, dtype)
        if diag_update is None:
            is_diag_update_positive = certain(is_diag_update_positive, "updated by a positive diagonal, by default")
        self._is_diag_update_positive = is_diag_update_positive
        if v is None and base_operator.is_self_adjoint and (is_diag_update_positive or not dtype.is_complex):
            is_self_adjoint = certain(is_self_adjoint, "self-adjoint")
            if base_operator.is_positive_definite and is_diag_update_positive:
                is_positive_definite = certain(is_positive_definite, "positive definite")
        is_square = true_if(base_operator.is_square, is_square, "square")
        super().__init__(dtype, None, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name, given)
        self._check_parts()

    def _check_parts(self) -> None:
        for part in (self._u, self._v, self._diag_update):
            if part is not None:
                self._check_input_dtype(part)
        base, u, v = self._base_operator.shape, self._u.shape, self._v.shape
        ranks = u[-1:] if self._diag_update is None else self._diag_update.shape[-1:]
        pairs = [(base[-2:-1], u[-2:-1]), (base[-1:], v[-2:-1]), (u[-1:], v[-1:]), (u[-1:], ranks)]
        if not all(a.is_compatible_with(b) for a, b in pairs):
            raise ValueError(f"An update of shapes {u}, {ranks} and {v} is not compatible with the shape {base}.")
        self._shape()

    base_operator = property(lambda self: self._base_operator, doc="The operator that is updated.")
    u = property(lambda self: self._u, doc="The left factor of the update.")
    v = property(lambda self: self._v, doc="The adjoint of the right factor of the update.")
    diag_update = property(lambda self: self._diag_update, doc="The diagonal between the factors, or `None`.")
    is_diag_update_positive = property(lambda self: self._is_diag_update_positive, doc="Whether that is positive.")

    @property
    def diag_operator(self) -> LinearOperator:
        """The diagonal matrix between the factors."""
        if self._diag_update is None:
            return tf.linalg.LinearOperatorIdentity(tf.shape(self._u)[-1], dtype=self.dtype)
        return tf.linalg.LinearOperatorDiag(self._diag_update, is_positive_definite=self._is_diag_update_positive)

    def _factors_of_update(self, adjoint: bool = False) -> tuple[Tensor, Tensor]:
        """The `a` and `b` for which the update is `a @ adjoint(b)`."""
        u = tf.convert_to_tensor(self._u)
        v = u if self._v is self._u else tf.convert_to_tensor(self._v)
        scaled = u if self._diag_update is None else u * tf.expand_dims(self._diag_update, -2)
        return (v, scaled) if adjoint else (scaled, v)

    def _shape(self) -> TensorShape:
        base = self._base_operator.shape
        batches = [base[:-2], self._u.shape[:-2], self._v.shape[:-2]]
        batches += [] if self._diag_update is None else [self._diag_update.shape[:-1]]
        return functools.reduce(tf.broadcast_static_shape, batches).concatenate([base[-2], base[-1]])

    def _shape_tensor(self) -> Tensor:
        base = self._base_operator.shape_tensor()
        batches = [base[:-2], *(tf.shape(factor)[:-2] for factor in self._factors_of_update())]
        return tf.concat([functools.reduce(tf.broadcast_dynamic_shape, batches), base[-2:]], 0)

    def _to_dense(self) -> Tensor:
        left, right = self._factors_of_update()
        return self._base_operator.to_dense() + tf.matmul(left, right, adjoint_b=True)

    def _diag_part(self) -> Tensor:
        if not self.is_square:
            return super()._diag_part()
        left, right = self._factors_of_update()
        return self._base_operator.diag_part() + tf.reduce_sum(left * tf.math.conj(right), -1)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        left, right = self._factors_of_update(adjoint)
        update = tf.matmul(left, tf.matmul(right, x, adjoint_a=True, adjoint_b=adjoint_arg))
        return self._base_operator.matmul(x, adjoint, adjoint_arg) + update

    def _capacitance(self, adjoint: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        """For `L + a @ b.H`: the matrices `I + b.H @ inv(L) @ a`, `inv(L) @ a` and `b`, as in Woodbury's identity."""
        left, right = self._factors_of_update(adjoint)
        solved = self._base_operator.solve(left, adjoint)
        return tf.eye(tf.shape(left)[-1], dtype=self.dtype) + tf.matmul(right, solved, adjoint_a=True), solved, right

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        if self._base_operator.is_non_singular is False:
            return super()._solve(rhs, adjoint, adjoint_arg)
        capacitance, solved, right = self._capacitance(adjoint)
        first = self._base_operator.solve(rhs, adjoint, adjoint_arg)
        return first - tf.matmul(solved, solve_dense(capacitance, tf.matmul(right, first, adjoint_a=True)))

    def _determinant(self) -> Tensor:
        if self._base_operator.is_non_singular is False:
            return super()._determinant()
        return self._base_operator.determinant() * tf.linalg.det(self._capacitance()[0])

    def _log_abs_determinant(self) -> Tensor:
        if self._base_operator.is_non_singular is False:
            return super()._log_abs_determinant()
        return self._base_operator.log_abs_determinant() + tf.linalg.slogdet(self._capacitance()[0])[1]
