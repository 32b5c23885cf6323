"""Running an op's portable kernel on tensors, for the ops whose method TensorFlow does not have.

`XP` stands in for `numpy` or `jax.numpy`, with the few functions that those kernels call.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import checks, nest
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless


class _Array:
    """A tensor with NumPy's methods and its promotion of dtypes."""

    __array_ufunc__ = None

    def __init__(self, value: Any, dtype: Any = None) -> None:
        tensor = value.tensor if isinstance(value, _Array) else value
        tensor = tensor if isinstance(tensor, Tensor) else tf.constant(np.asarray(value, dtype))
        self.tensor: Tensor = tensor if dtype is None else tf.cast(tensor, dtype)
        self.dtype = np.dtype(self.tensor.dtype.numpy)

    @property
    def size(self) -> _Array:
        return _Array(tf.size(self.tensor))

    def astype(self, dtype: Any) -> _Array:
        return _Array(self, dtype)

    def any(self) -> _Array:
        return _Array(tf.reduce_any(self.tensor))

    def __getitem__(self, key: Any) -> _Array:
        return _Array(self.tensor[key])

    def __iter__(self) -> Iterator[_Array]:
        return map(_Array, tf.unstack(self.tensor))


def _tensors(values: Sequence[Any]) -> list[Tensor]:
    common = np.result_type(*[each.dtype if isinstance(each, _Array) else each for each in values])
    return [_Array(each, common).tensor for each in values]


def _lifted(function: Callable[..., Tensor]) -> Callable[..., _Array]:
    return lambda *values: _Array(function(*_tensors(values)))


def _define(name: str, function: Callable[..., Tensor]) -> None:
    setattr(_Array, f"__{name}__", _lifted(function))
    setattr(_Array, f"__r{name}__", _lifted(lambda x, y: function(y, x)))


for _name in ("add", "sub", "mul", "truediv", "pow", "and", "or", "xor"):
    _define(_name, getattr(operator, f"__{_name}__"))
_define("rshift", tf.bitwise.right_shift)
for _name in ("neg", "invert", "lt", "le", "gt", "ge", "eq"):
    setattr(_Array, f"__{_name}__", _lifted(getattr(operator, _name)))


def _where(condition: _Array, x: Any, y: Any) -> _Array:
    x, y = _tensors([x, y])
    return _Array(tf.where(condition.tensor, x, y))


def _sizes(shape: Any) -> list[Tensor]:
    return [_Array(size, np.int32).tensor for size in nest.flatten(shape)]


def _broadcast_arrays(x: _Array, y: _Array) -> list[_Array]:
    sizes = tf.broadcast_dynamic_shape(tf.shape(x.tensor), tf.shape(y.tensor))
    return [_Array(tf.broadcast_to(each.tensor, sizes)) for each in (x, y)]


def _while_loop(condition: Callable[[Any], _Array], step: Callable[[Any], Any], state: Sequence[Any]) -> Any:
    start = [_Array(each).tensor for each in state]
    found = tf.while_loop(
        lambda *tensors: condition(tuple(map(_Array, tensors))).tensor,
        lambda *tensors: [each.tensor for each in step(tuple(map(_Array, tensors)))],
        start,
        [tf.TensorShape(each.dims and [None] * len(each.dims)) for each in start],
    )
    return tuple(map(_Array, found))


def _log_add_exp(x: Tensor, y: Tensor) -> Tensor:
    return tf.maximum(x, y) + tf.math.log1p(tf.exp(tf.where(tf.equal(x, y), 0, -tf.abs(x - y))))


def _log_ndtr(x: Tensor) -> Tensor:
    """Of float64. Far below zero the distribution function underflows, and its asymptotic series takes over."""
    near, far = tf.clip_by_value(x, -30, 30), tf.clip_by_value(x, -1e150, -30)
    r = 1 / (far * far)
    series = tf.math.log1p(r * (-1 + r * (3 + r * (-15 + r * (105 - 945 * r)))))
    tail = series - far * far / 2 - tf.math.log(-far) - math.log(math.tau) / 2
    return tf.where(x < -30, tail, tf.math.log(tf.math.erfc(near * -math.sqrt(0.5)) / 2))


_PLAIN = ("abs", "cos", "exp", "floor", "log", "log1p", "maximum", "minimum", "sqrt")
XP = SimpleNamespace(
    **{name: _lifted(getattr(tf.math, name)) for name in _PLAIN},
    isfinite=_lifted(tf.math.is_finite),
    logaddexp=_lifted(_log_add_exp),
    clip=_lifted(lambda x, low, high: tf.minimum(tf.maximum(x, low), high)),
    where=_where,
    array=_Array,
    asarray=_Array,
    zeros=lambda shape, dtype: _Array(tf.zeros(_sizes(shape), dtype)),
    arange=lambda count, dtype: _Array(tf.range(count.tensor), dtype),
    broadcast_to=lambda x, shape: _Array(tf.broadcast_to(x.tensor, _sizes(shape))),
    broadcast_arrays=_broadcast_arrays,
    while_loop=_while_loop,
    special=SimpleNamespace(
        digamma=_lifted(tf.math.digamma),
        gammaln=_lifted(tf.math.lgamma),
        ndtri=_lifted(tf.math.ndtri),
        log_ndtr=_lifted(_log_ndtr),
    ),
)


def _check(ok: _Array, failure: Callable[..., Any], details: Sequence[_Array]) -> None:
    error = failure(*["{}"] * len(details))
    fail_unless(ok.tensor, type(error), error.message, *[each.tensor for each in details])


def by_kernel(kernel: Callable[..., Any], *inputs: Tensor, **attrs: Any) -> Any:
    """The tensors that `kernel(xp, *inputs, **attrs)` gives."""
    token = checks.deferred.set(_check)
    try:
        return nest.map_structure(lambda each: each.tensor, kernel(XP, *map(_Array, inputs), **attrs))
    finally:
        checks.deferred.reset(token)
