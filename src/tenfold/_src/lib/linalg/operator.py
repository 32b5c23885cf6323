"""`LinearOperator`: a batch of matrices that knows its own structure."""

from __future__ import annotations

from typing import Any, ClassVar

import tenfold as tf
from tenfold._src.core.context import call_followed
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Dimension, TensorShape
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.linalg.arguments import Hint
from tenfold._src.lib.linalg.defaults import DenseDefaults
from tenfold._src.lib.linalg.slicing import sliced
from tenfold._src.state.module import Module
from tenfold._src.state.variable_spec import convert_variables_to_tensors


class LinearOperator(DenseDefaults, Module, CompositeTensor):
    """A batch of matrices, of shape `batch_shape + [M, N]`, that can be used without being formed.

    A subclass defines `_shape` and `_matmul`, and any other private method that it can do faster than the dense
    matrix can. The `is_*` arguments are promises, which are not checked.
    """

    _TF_MODULE_IGNORED_PROPERTIES = Module._TF_MODULE_IGNORED_PROPERTIES | {"_parameters"}
    # NumPy defers to this object in `array @ operator`.
    __array_ufunc__ = None
    # Indexing would otherwise make it iterable.
    __iter__ = None
    # The constructor's arguments, but for the hints and the name, and those among them that give sizes.
    _composite_tensor_fields: Any = ()
    _composite_tensor_prefer_static_fields: Any = ()
    # For each argument that has the batch axes, how many other axes it has.
    _experimental_parameter_ndims_to_matrix_ndims: ClassVar[Any] = {}

    def __init__(
        self,
        dtype: Any,
        graph_parents: Any = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
        parameters: dict[str, Any] | None = None,
    ) -> None:
        if is_positive_definite:
            if is_non_singular is False:
                raise ValueError("A positive definite matrix is always non-singular.")
            is_non_singular = True
        if is_non_singular or is_self_adjoint:
            if is_square is False:
                raise ValueError("A non-singular or self-adjoint matrix is always square.")
            is_square = True
        self._name = name or type(self).__name__
        self._dtype: Any = None if dtype is None else tf.as_dtype(dtype)
        # Libraries set these afterwards, by TensorFlow's names.
        self._is_non_singular, self._is_self_adjoint = is_non_singular, is_self_adjoint
        self._is_positive_definite, self._is_square = is_positive_definite, is_square
        self._parameters = parameters

    def __setstate__(self: Any, state: dict[str, Any]) -> None:
        # The first release kept the hints as one attribute, and some of its operators' parts under other names.
        if "_hints" in state and type(self).__module__.startswith("tenfold."):
            return self.__init__(**state["_parameters"])
        vars(self).update(state)
        if hints := vars(self).pop("_hints", None):
            self._is_non_singular, self._is_self_adjoint, self._is_positive_definite, self._is_square = hints

    @property
    def _hints(self) -> tuple[Hint, Hint, Hint, Hint]:
        return self._is_non_singular, self._is_self_adjoint, self._is_positive_definite, self._is_square

    @property
    def dtype(self) -> DType:
        """The dtype of the elements."""
        return self._dtype

    @property
    def name_scope(self) -> Any:
        """The scope of its name."""
        return tf.name_scope(self.name)

    @property
    def graph_parents(self) -> list[Any]:
        """Always empty. `variables` has what it depends on."""
        return []

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments that it was made with."""
        return dict(self._parameters or {})

    @property
    def is_non_singular(self) -> Hint:
        """Whether it is known to have an inverse."""
        return self._is_non_singular

    @property
    def is_self_adjoint(self) -> Hint:
        """Whether it is known to equal its adjoint."""
        return self._is_self_adjoint

    @property
    def is_positive_definite(self) -> Hint:
        """Whether the real part of `adjoint(x) @ self @ x` is known to be positive."""
        return self._is_positive_definite

    @property
    def is_square(self) -> Hint:
        """Whether it has as many rows as columns, if that is known."""
        shape = self.shape
        rows, columns = shape[-2], shape[-1]
        return self._is_square if rows is None or columns is None else rows == columns

    @property
    def shape(self) -> TensorShape:
        """`batch_shape + [M, N]`, as far as it is known."""
        return TensorShape(call_followed(self._shape))

    @property
    def batch_shape(self) -> TensorShape:
        """The shape without its last two axes."""
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        """The rank of the dense form."""
        return self.shape.rank

    @property
    def range_dimension(self) -> Dimension:
        """The number of rows."""
        return Dimension(self.shape[-2])

    @property
    def domain_dimension(self) -> Dimension:
        """The number of columns."""
        return Dimension(self.shape[-1])

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        """The shape, as a tensor."""
        shape = self.shape
        return tf.constant(shape.as_list(), tf.int32) if shape.is_fully_defined() else call_followed(self._shape_tensor)

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        """The batch shape, as a tensor."""
        return call_followed(self._batch_shape_tensor)

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        """The rank of the dense form, as a tensor."""
        return call_followed(self._tensor_rank_tensor)

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        """The number of rows, as a tensor."""
        return call_followed(self._range_dimension_tensor)

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        """The number of columns, as a tensor."""
        return call_followed(self._domain_dimension_tensor)

    def to_dense(self, name: str = "to_dense") -> Tensor:
        """The matrices themselves."""
        return call_followed(self._to_dense)

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """`self @ x`, with either replaced by its adjoint. If `x` is an operator, so is the result."""
        if isinstance(x, LinearOperator):
            left, right = self._factors(x, adjoint, adjoint_arg)
            return call_followed(left._linop_matmul, left, right)
        x = self._operand(x, -2 if adjoint else -1, -1 if adjoint_arg else -2)
        return call_followed(self._matmul, x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matvec(self, x: Any, adjoint: bool = False, name: str = "matvec") -> Any:
        """The product with the vectors in the last axis of `x`."""
        return call_followed(self._matvec, self._operand(x, -2 if adjoint else -1, -1), adjoint=adjoint)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """The `x` with `self @ x == rhs`, with either given matrix replaced by its adjoint."""
        self._require_invertible()
        if isinstance(rhs, LinearOperator):
            left, right = self._factors(rhs, adjoint, adjoint_arg)
            return call_followed(left._linop_solve, left, right)
        rhs = self._operand(rhs, -1, -1 if adjoint_arg else -2)
        return call_followed(self._solve, rhs, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: Any, adjoint: bool = False, name: str = "solve") -> Any:
        """`solve`, for the vectors in the last axis of `rhs`."""
        self._require_invertible()
        return call_followed(self._solvevec, self._operand(rhs, -1, -1), adjoint=adjoint)

    def determinant(self, name: str = "det") -> Tensor:
        """The determinant of each matrix."""
        self._require_square("A determinant")
        return call_followed(self._determinant)

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        """The logarithm of the size of each determinant."""
        self._require_square("A determinant")
        return call_followed(self._log_abs_determinant)

    def diag_part(self, name: str = "diag_part") -> Tensor:
        """The main diagonal of each matrix."""
        return call_followed(self._diag_part)

    def trace(self, name: str = "trace") -> Tensor:
        """The sum of each main diagonal."""
        return call_followed(self._trace)

    def add_to_tensor(self, x: Any, name: str = "add_to_tensor") -> Tensor:
        """`self + x`, as a tensor."""
        x = tf.convert_to_tensor(x, dtype_hint=self.dtype)
        self._check_input_dtype(x)
        return call_followed(self._add_to_tensor, x)

    def adjoint(self, name: str = "adjoint") -> LinearOperator:
        """The conjugate transpose, as an operator."""
        return self if self.is_self_adjoint else call_followed(self._linop_adjoint)

    @property
    def H(self) -> LinearOperator:
        """The same as `adjoint()`."""
        return self.adjoint()

    def inverse(self, name: str = "inverse") -> LinearOperator:
        """The inverse, as an operator."""
        if self.is_square is False or self.is_non_singular is False:
            raise ValueError(f"Cannot take the inverse of {self.name}: it is singular or not square.")
        return call_followed(self._linop_inverse)

    def cholesky(self, name: str = "cholesky") -> LinearOperator:
        """The lower triangular `L` with `L @ L.H == self`, as an operator."""
        if not self._can_use_cholesky():
            raise ValueError("A Cholesky factor needs `is_self_adjoint=True` and `is_positive_definite=True`.")
        return call_followed(self._linop_cholesky)

    def eigvals(self, name: str = "eigvals") -> Tensor:
        """The eigenvalues of a self-adjoint operator."""
        if not self.is_self_adjoint:
            raise NotImplementedError("Only an operator with `is_self_adjoint=True` has `eigvals`.")
        return call_followed(self._eigvals)

    def cond(self, name: str = "cond") -> Tensor:
        """The condition number: the greatest singular value over the least."""
        return call_followed(self._cond)

    def assert_non_singular(self, name: str = "assert_non_singular") -> Any:
        """Fails if a matrix is singular to working precision."""
        return call_followed(self._assert_non_singular)

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Any:
        """Fails unless every matrix is positive definite."""
        return call_followed(self._assert_positive_definite)

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Any:
        """Fails unless every matrix equals its adjoint."""
        return call_followed(self._assert_self_adjoint)

    def __getitem__(self, slices: Any) -> LinearOperator:
        return sliced(self, slices)

    def __matmul__(self, other: Any) -> Any:
        return self.matmul(other)

    def __repr__(self) -> str:
        return f"<tf.linalg.{type(self).__name__} shape={self.shape} dtype={self.dtype.name}>"

    @property
    def _type_spec(self) -> Any:
        # The spec of a base class would make an instance of that class.
        spec_class = vars(type(self)).get("_spec_class")
        return None if spec_class is None else spec_class.from_operator(self)

    def _convert_variables_to_tensors(self) -> Any:
        if (spec := self._type_spec) is None:
            return self
        return spec._from_components(convert_variables_to_tensors(spec._to_components(self)))

    def _name_scope(self, name: str | None = None) -> Any:  # type: ignore[override]
        return tf.name_scope(self.name if name is None else f"{self.name}/{name}")

    def _factors(self, other: LinearOperator, adjoint: bool, adjoint_arg: bool) -> tuple[Any, Any]:
        left, right = self.adjoint() if adjoint else self, other.adjoint() if adjoint_arg else other
        if not left.domain_dimension.is_compatible_with(right.range_dimension):
            raise ValueError(f"Operators are incompatible: their shapes are {left.shape} and {right.shape}.")
        return left, right

    def _operand(self, x: Any, own_axis: int, axis: int) -> Tensor:
        x = tf.convert_to_tensor(x, dtype_hint=self.dtype)
        self._check_input_dtype(x)
        if x.shape.rank is not None:
            size = self.shape[own_axis]
            if x.shape.rank < -axis or (None not in (size, x.shape[axis]) and size != x.shape[axis]):
                raise ValueError(f"{self.name} of shape {self.shape} is not compatible with shape {x.shape}.")
        return x

    def _require_square(self, what: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(f"{what} needs a square operator, but {self.name} has shape {self.shape}.")

    def _require_invertible(self) -> None:
        self._require_square("An exact solution")
        if self.is_non_singular is False:
            raise NotImplementedError(f"An exact solution needs a non-singular operator, which {self.name} is not.")
