"""Bijectors that act on whole vectors, and those that only rearrange."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._parameters import INVERTIBLE_TRIANGLE, NON_ZERO, SIMPLEX, Parameter, arguments, require
from tenfold.probability._shapes import Sizes
from tenfold.probability._special import solve_triangular
from tenfold.probability.bijectors._bijector import Bijector


class Matvec(Bijector):
    """Multiplies vectors by a matrix, or with `adjoint` by its transpose."""

    def __init__(self, **given: Any) -> None:
        self._adjoint = given["adjoint"]
        dtype = given["scale"].dtype if "scale" in given else self._keep(given, given["dtype"] or tf.float32)
        super().__init__(None, True, given["validate_args"], dtype, 1, parameters=given, name=given["name"])
        if self._validate_args:
            self._values()

    adjoint = property(lambda self: self._adjoint)

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return -self._forward_log_det_jacobian(y)


class ScaleMatvecDiag(Matvec):
    """`y = scale_diag * x`, for vectors."""

    scale_diag = Parameter(NON_ZERO, rank=1)

    def __init__(
        self,
        scale_diag: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        name: str = "scale_matvec_diag",
        dtype: Any = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    scale = property(lambda self: tf.linalg.LinearOperatorDiag(self.scale_diag, is_non_singular=True))

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return x * self._values()[0]

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return y / self._values()[0]

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        terms = tf.math.log(tf.abs(self._values()[0]))
        sizes = _shapes.broadcast(_shapes.sizes_of(terms), _shapes.sizes_of(x)[-1:])
        return tf.reduce_sum(_shapes.spread(terms, sizes), -1)


class ScaleMatvecTriL(Matvec):
    """`y = scale_tril @ x`. The upper triangle of `scale_tril` is ignored."""

    scale_tril = Parameter(INVERTIBLE_TRIANGLE, rank=2)

    def __init__(
        self,
        scale_tril: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        name: str = "scale_matvec_tril",
        dtype: Any = None,
    ) -> None:
        super().__init__(**arguments(locals()))

    scale = property(lambda self: tf.linalg.LinearOperatorLowerTriangular(self.scale_tril, is_non_singular=True))

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        equation = "...ji,...j->...i" if self._adjoint else "...ij,...j->...i"
        return tf.einsum(equation, tf.linalg.band_part(self._values()[0], -1, 0), x)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return solve_triangular(self._values()[0], y, self._adjoint)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.math.log(tf.abs(tf.linalg.diag_part(self._values()[0]))), -1)


class ScaleMatvecLinearOperator(Matvec):
    """`y = scale @ x`, for a `LinearOperator`."""

    def __init__(
        self,
        scale: Any,
        adjoint: bool = False,
        validate_args: bool = False,
        parameters: Any = None,
        name: str = "scale_matvec_linear_operator",
    ) -> None:
        if not hasattr(scale, "matvec"):
            raise TypeError(f"`scale` must be a `tf.linalg.LinearOperator`, but got {scale!r}.")
        self._scale = scale
        super().__init__(scale=scale, adjoint=adjoint, validate_args=validate_args, name=name)
        self._parameters = parameters or self._parameters

    scale = property(lambda self: self._scale)

    def _batched_parameters(self) -> list[tuple[str, Any, int]]:
        return [("scale", self._scale, 0)]

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return self._scale.matvec(x, adjoint=self._adjoint)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return self._scale.solvevec(y, adjoint=self._adjoint)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return self._scale.log_abs_determinant()


class Resizing(Bijector):
    """A bijector that changes shapes. `_resized` takes sizes that are integers, `None` or tensors."""

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        raise NotImplementedError

    def _whole(self, sizes: Sizes, is_forward: bool) -> Sizes:
        rank = self._forward_rank if is_forward else self._inverse_rank
        if len(sizes) < rank:
            raise ValueError(f"{type(self).__name__} acts on the last {rank} axes, but the shape is {list(sizes)}.")
        leading, event = _shapes.split(sizes, rank)
        return leading + self._resized(event, is_forward)

    def _static(self, shape: tf.TensorShape, is_forward: bool) -> Any:
        return shape if shape.rank is None else _shapes.static(self._whole(tuple(shape.as_list()), is_forward))

    def _forward_event_shape(self, input_shape: Any) -> Any:
        return self._static(input_shape, True)

    def _inverse_event_shape(self, output_shape: Any) -> Any:
        return self._static(output_shape, False)

    def _forward_event_shape_tensor(self, input_shape: Any) -> Any:
        return self._whole(_shapes.as_sizes(input_shape), True)

    def _inverse_event_shape_tensor(self, output_shape: Any) -> Any:
        return self._whole(_shapes.as_sizes(output_shape), False)


class Rearranging(Resizing):
    """It only moves numbers about, and so keeps volume."""

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> Any:
        return 0.0

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> Any:
        return 0.0


class SoftmaxCentered(Resizing):
    """`y = softmax([*x, 0])`: from any vector to proportions, of which there is one more."""

    def __init__(self, validate_args: bool = False, name: str = "softmax_centered") -> None:
        super().__init__(None, False, validate_args, None, 1, parameters=arguments(locals()), name=name)

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        return (None if event[0] is None else event[0] + (1 if is_forward else -1),)

    def _padded(self, x: tf.Tensor) -> tf.Tensor:
        return tf.pad(x, [[0, 0]] * (_shapes.rank_of(x) - 1) + [[0, 1]])

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.math.softmax(self._padded(x))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        if self._validate_args:
            SIMPLEX.check(y, "The input of SoftmaxCentered's inverse")
        logs = tf.math.log(y)
        return logs[..., :-1] - logs[..., -1:]

    def _log_det(self, log_y: tf.Tensor) -> tf.Tensor:
        # The first term measures volume within the simplex, and not in its projection onto all but the last axis.
        return 0.5 * tf.math.log(tf.cast(_shapes.sizes_of(log_y)[-1], log_y.dtype)) + tf.reduce_sum(log_y, -1)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_det(tf.math.log_softmax(self._padded(x)))

    def _inverse_log_det_jacobian(self, y: tf.Tensor) -> tf.Tensor:
        return -self._log_det(tf.math.log(y))


class Ascending(Bijector):
    """From any vector to a rising one: the first number is kept, and the others are the logs of the steps."""

    def __init__(self, validate_args: bool = False, name: str = "ascending") -> None:
        super().__init__(None, False, validate_args, None, 1, parameters=arguments(locals()), name=name)

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.cumsum(tf.concat([x[..., :1], tf.exp(x[..., 1:])], -1), -1)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        steps = y[..., 1:] - y[..., :-1]
        if self._validate_args:
            require(steps > 0, "The input of Ascending's inverse must rise strictly.")
        return tf.concat([y[..., :1], tf.math.log(steps)], -1)

    def _forward_log_det_jacobian(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(x[..., 1:], -1)


class Reshape(Rearranging):
    """From trailing axes of shape `event_shape_in` to `event_shape_out`. Each may have one size of -1."""

    def __init__(
        self, event_shape_out: Any, event_shape_in: Any = (-1,), validate_args: bool = False, name: str | None = None
    ) -> None:
        given = arguments(locals())
        self._sizes_in = _shapes.as_sizes(event_shape_in, "`event_shape_in`")
        self._sizes_out = _shapes.as_sizes(event_shape_out, "`event_shape_out`")
        for sizes in (self._sizes_in, self._sizes_out):
            if [size for size in sizes if _shapes.is_known(size) and size < 0] not in ([], [-1]):
                raise ValueError(f"The only negative size that a shape may have is one -1, but got {list(sizes)}.")
        ranks = len(self._sizes_in), len(self._sizes_out)
        super().__init__(None, True, validate_args, None, *ranks, parameters=given, name=name or "reshape")

    event_shape_in = property(lambda self: _shapes.as_tensor(self._sizes_in))
    event_shape_out = property(lambda self: _shapes.as_tensor(self._sizes_out))

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        source, target = (self._sizes_in, self._sizes_out)[:: 1 if is_forward else -1]
        if any(type(a) is type(b) is int and a not in (b, -1) for a, b in zip(source, event, strict=True)):
            raise ValueError(f"Reshape takes events of shape {list(source)}, but got {_shapes.static(event)}.")
        is_open = [_shapes.is_known(size) and size == -1 for size in target]
        rest = math.prod([size for size, is_free in zip(target, is_open, strict=True) if not is_free])
        total = None if any(size is None for size in event) else math.prod(event)
        if type(total) is type(rest) is int and (total % max(rest, 1) if any(is_open) else total != rest):
            raise ValueError(f"An event of shape {list(event)} cannot be reshaped to {list(target)}.")
        free = None if total is None or not any(is_open) else total // rest
        return tuple([free if is_free else size for size, is_free in zip(target, is_open, strict=True)])

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return _shapes.reshaped(x, self._whole(_shapes.sizes_of(x), True))

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return _shapes.reshaped(y, self._whole(_shapes.sizes_of(y), False))


class Permute(Rearranging):
    """`y = tf.gather(x, permutation, axis=axis)`, for a negative `axis`."""

    def __init__(self, permutation: Any, axis: Any = -1, validate_args: bool = False, name: str | None = None) -> None:
        given = arguments(locals())
        self._permutation = tf.convert_to_tensor(permutation, dtype_hint=tf.int32)
        self._axis = _shapes.known_integer(axis, "axis")
        if self._axis >= 0:
            raise ValueError(f"`axis` must count from the end, and so be negative, but is {self._axis}.")
        known = tf.get_static_value(self._permutation)
        if known is not None and sorted(known.tolist()) != list(range(len(known))):
            raise ValueError(f"`permutation` must hold each of 0 to {len(known) - 1} once, but is {known.tolist()}.")
        super().__init__(None, True, validate_args, None, -self._axis, parameters=given, name=name or "permute")

    permutation = property(lambda self: self._permutation)
    axis = property(lambda self: self._axis)

    def _resized(self, event: Sizes, is_forward: bool) -> Sizes:
        return event

    def _forward(self, x: tf.Tensor) -> tf.Tensor:
        return tf.gather(x, self._permutation, axis=self._axis)

    def _inverse(self, y: tf.Tensor) -> tf.Tensor:
        return tf.gather(y, tf.math.invert_permutation(self._permutation), axis=self._axis)
