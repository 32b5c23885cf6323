"""Normal distributions of vectors: `loc + scale @ z`, for standard normal `z`."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes
from tenfold.probability._parameters import INVERTIBLE_TRIANGLE, NON_ZERO, Constraint, Parameter, common_dtype
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import HALF_LOG_TWO_PI, solve_triangular
from tenfold.probability.distributions._family import Family
from tenfold.probability.distributions._kl import RegisterKL
from tenfold.probability.distributions._location_scale import normal_kl

_SYMMETRIC = Constraint("symmetric", lambda x: tf.abs(x - tf.linalg.matrix_transpose(x)) <= 1e-5 * (1 + tf.abs(x)))


def _log_abs_product(diagonal: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.math.log(tf.abs(diagonal)), -1)


class MultivariateNormalLinearOperator(Family):
    """The normal distribution with mean `loc` and covariance `scale @ transpose(scale)`, for a `LinearOperator`.

    Subclasses keep their scale as a plain tensor, and have their own `_factor` and the methods that take it.
    """

    loc = Parameter(rank=1)

    def __init__(
        self,
        loc: Any = None,
        scale: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        experimental_use_kahan_sum: bool = False,
        name: str = "MultivariateNormalLinearOperator",
    ) -> None:
        if not hasattr(scale, "matvec"):
            raise ValueError(f"`scale` must be a `tf.linalg.LinearOperator`, but got {scale!r}.")
        self._scale = scale
        self._start(validate_args, allow_nan_stats, experimental_use_kahan_sum, name, loc=loc, scale=scale)

    def _start(self, validate_args: bool, allow_nan_stats: bool, kahan: bool, name: str, **given: Any) -> None:
        if all(value is None for value in given.values()):
            raise ValueError(f"{type(self).__name__} needs at least one of `{'` and `'.join(given)}`.")
        # With a `Family`, the dtype of the parameters is found among the declared ones, which an operator is not.
        self._hint = common_dtype(list(given.values()))
        options = {"experimental_use_kahan_sum": kahan} if kahan else {}
        super().__init__(**given, validate_args=validate_args, allow_nan_stats=allow_nan_stats, name=name, **options)
        self._event_shape()

    def _keep(self, given: Any, hint: Any = None) -> Any:
        return super()._keep(given, self._hint)

    @property
    def scale(self) -> Any:
        """As a `LinearOperator`."""
        return self._scale

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        declared = super()._batched_parameters()
        return [*declared, ("scale", self._scale, 0)] if "scale" in self._self_parameters else declared

    def _event_shape(self) -> Any:
        sizes = {}
        for name, value, rank in self._batched_parameters():
            sizes[name] = None if value.shape.rank is None else value.shape[-1]
            if rank != 1 and not value.shape[-2:-1].is_compatible_with(value.shape[-1:]):
                raise ValueError(f"`{name}` must be square, but has shape {value.shape}.")
        # A mean of one number serves every coordinate.
        deciding = [size for name, size in sizes.items() if name != "loc" or size != 1 or len(sizes) == 1]
        known = set(deciding) - {None}
        if len(known) > 1:
            listed = " and ".join(f"`{name}` has {size}" for name, size in sizes.items())
            raise ValueError(f"The parameters of {type(self).__name__} disagree on the size of an event: {listed}.")
        return [known.pop() if known else None]

    def _event_shape_tensor(self) -> Any:
        value = self._batched_parameters()[-1][1]
        return value.shape_tensor()[-1:] if hasattr(value, "matvec") else _shapes.sizes_of(value)[-1:]

    def _factor(self) -> Any:
        return self._scale

    def _dense(self, factor: Any) -> tf.Tensor:
        return factor.to_dense()

    def _times(self, factor: Any, z: tf.Tensor) -> tf.Tensor:
        return factor.matvec(z)

    def _solve(self, factor: Any, x: tf.Tensor) -> tf.Tensor:
        return factor.solvevec(x)

    def _log_determinant(self, factor: Any) -> tf.Tensor:
        return factor.log_abs_determinant()

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        # Drawn with the batch last, so that a seed gives what it gives in TensorFlow Probability.
        batch = _shapes.batch_sizes(self)
        z = _seeds.normal(sizes + _shapes.event_sizes(self) + batch, self._real, seed)
        draws = self._times(self._factor(), _shapes.move_axes(z, len(sizes), 1, len(sizes) + len(batch)))
        return draws if self.loc is None else draws + self.loc

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        factor, x = self._factor(), x if self.loc is None else x - self.loc
        z = self._solve(factor, _shapes.spread(x, _shapes.sizes_of(x)[:-1] + _shapes.event_sizes(self)))
        terms = -0.5 * tf.square(z) - HALF_LOG_TWO_PI
        if "experimental_use_kahan_sum" in self._self_parameters:
            terms = tf.cast(terms, tf.float64)
        return tf.cast(tf.reduce_sum(terms, -1), self._real) - self._log_determinant(factor)

    def _entropy(self) -> tf.Tensor:
        size = tf.cast(_shapes.event_sizes(self)[0], self._real)
        return size * (0.5 + HALF_LOG_TWO_PI) + self._log_determinant(self._factor())

    def _mean(self) -> tf.Tensor:
        return self._number(0) if self.loc is None else self.loc

    def _mode(self) -> tf.Tensor:
        return self._mean()

    def _variance(self) -> tf.Tensor:
        return tf.reduce_sum(tf.square(self._dense(self._factor())), -1)

    def _covariance(self) -> tf.Tensor:
        dense = self._dense(self._factor())
        return tf.matmul(dense, dense, transpose_b=True)


class MultivariateNormalDiag(MultivariateNormalLinearOperator):
    """Independent normal coordinates with means `loc` and standard deviations `scale_diag`: by default 0 and 1."""

    scale_diag = Parameter(NON_ZERO, rank=1)

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        experimental_use_kahan_sum: bool = False,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        self._start(validate_args, allow_nan_stats, experimental_use_kahan_sum, name, loc=loc, scale_diag=scale_diag)

    @property
    def scale(self) -> Any:
        diagonal = self._factor() if self.scale_diag is None else self.scale_diag
        return tf.linalg.LinearOperatorDiag(diagonal, is_non_singular=True, is_self_adjoint=True)

    def _factor(self) -> tf.Tensor:
        diagonal = self._values()[1]
        return tf.ones(_shapes.as_tensor(_shapes.event_sizes(self)), self._real) if diagonal is None else diagonal

    def _dense(self, factor: tf.Tensor) -> tf.Tensor:
        return tf.linalg.diag(factor)

    def _times(self, factor: tf.Tensor, z: tf.Tensor) -> tf.Tensor:
        return z * factor

    def _solve(self, factor: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        return x / factor

    def _log_determinant(self, factor: tf.Tensor) -> tf.Tensor:
        return _log_abs_product(factor)

    def _variance(self) -> tf.Tensor:
        return tf.square(self._factor())

    def _stddev(self) -> tf.Tensor:
        return tf.abs(self._factor())

    def _covariance(self) -> tf.Tensor:
        return tf.linalg.diag(self._variance())


class _Triangular(MultivariateNormalLinearOperator):
    @property
    def scale(self) -> Any:
        return tf.linalg.LinearOperatorLowerTriangular(self._factor(), is_non_singular=True)

    def _factor(self) -> tf.Tensor:
        matrix = self._values()[1]
        return tf.eye(_shapes.event_sizes(self)[0], dtype=self._real) if matrix is None else self._triangle(matrix)

    def _triangle(self, matrix: tf.Tensor) -> tf.Tensor:
        return tf.linalg.band_part(matrix, -1, 0)

    def _dense(self, factor: tf.Tensor) -> tf.Tensor:
        return factor

    def _times(self, factor: tf.Tensor, z: tf.Tensor) -> tf.Tensor:
        return tf.einsum("...ij,...j->...i", factor, z)

    def _solve(self, factor: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
        return solve_triangular(factor, x)

    def _log_determinant(self, factor: tf.Tensor) -> tf.Tensor:
        return _log_abs_product(tf.linalg.diag_part(factor))


class MultivariateNormalTriL(_Triangular):
    """The normal distribution whose covariance has the Cholesky factor `scale_tril`. Its upper triangle is ignored."""

    scale_tril = Parameter(INVERTIBLE_TRIANGLE, rank=2)

    def __init__(
        self,
        loc: Any = None,
        scale_tril: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        experimental_use_kahan_sum: bool = False,
        name: str = "MultivariateNormalTriL",
    ) -> None:
        self._start(validate_args, allow_nan_stats, experimental_use_kahan_sum, name, loc=loc, scale_tril=scale_tril)


class MultivariateNormalFullCovariance(_Triangular):
    """The normal distribution with mean `loc` and the positive definite `covariance_matrix`."""

    covariance_matrix = Parameter(_SYMMETRIC, rank=2)

    def __init__(
        self,
        loc: Any = None,
        covariance_matrix: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalFullCovariance",
    ) -> None:
        self._start(validate_args, allow_nan_stats, False, name, loc=loc, covariance_matrix=covariance_matrix)

    @property
    def scale_tril(self) -> tf.Tensor:
        return self._factor()

    def _triangle(self, matrix: tf.Tensor) -> tf.Tensor:
        return tf.linalg.cholesky(matrix)

    def _covariance(self) -> tf.Tensor:
        return super()._covariance() if self.covariance_matrix is None else self._values()[1]


@RegisterKL(MultivariateNormalLinearOperator, MultivariateNormalLinearOperator)
def _kl_multivariate_normal(a: Any, b: Any, name: str | None = None) -> tf.Tensor:
    if not a.event_shape.is_compatible_with(b.event_shape):
        raise ValueError(f"A KL divergence needs equal event shapes, but got {a.event_shape} and {b.event_shape}.")
    first, second, gap = a._factor(), b._factor(), a.mean() - b.mean()
    if isinstance(a, MultivariateNormalDiag) and isinstance(b, MultivariateNormalDiag):
        return tf.reduce_sum(normal_kl(gap, tf.abs(first), tf.abs(second)), -1)
    sizes = _shapes.sizes_of(gap)
    columns = _shapes.move_axes(_shapes.spread(a._dense(first), sizes + sizes[-1:]), len(sizes), 1, 0)
    spread = tf.reduce_sum(tf.square(b._solve(second, columns)), 0)
    quadratic = 0.5 * tf.reduce_sum(spread + tf.square(b._solve(second, gap)) - 1, -1)
    return quadratic + b._log_determinant(second) - a._log_determinant(first)
