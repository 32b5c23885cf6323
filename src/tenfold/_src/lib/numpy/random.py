"""`tf.experimental.numpy.random`. It draws from the same streams as `tf.random`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.promotion import asarray
from tenfold._src.lib.numpy.shaping import as_sizes


def _shape(size: Any, *parameters: Tensor) -> Tensor:
    if size is not None:
        return as_sizes(size)
    return functools.reduce(tf.broadcast_dynamic_shape, map(tf.shape, parameters), tf.zeros([0], tf.int32))


def seed(s: int) -> None:
    """Set the global seed."""
    tf.random.set_seed(int(s))


def standard_normal(size: Any = None) -> Tensor:
    """Normal float64 values with mean 0 and variance 1."""
    return tf.random.normal(_shape(size), dtype=tf.float64)


def randn(*args: Any) -> Tensor:
    """`standard_normal`, with each size as an argument."""
    return standard_normal(args)


def uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Tensor:
    """Uniform float64 values from `low` up to `high`."""
    low, high = asarray(low, tf.float64), asarray(high, tf.float64)
    return tf.random.uniform(_shape(size, low, high), low, high, tf.float64)


def random(size: Any = None) -> Tensor:
    """Uniform float64 values from 0 up to 1."""
    return uniform(size=size)


def rand(*size: Any) -> Tensor:
    """`random`, with each size as an argument."""
    return uniform(size=size)


def randint(low: Any, high: Any = None, size: Any = None, dtype: Any = np.int64) -> Tensor:
    """Uniform integers from `low` up to, but not including, `high`. One bound is the upper one."""
    low, high = (asarray(bound, dtype) for bound in ((0, low) if high is None else (low, high)))
    return tf.random.uniform(_shape(size), low, high, low.dtype)


def poisson(lam: Any = 1.0, size: Any = None) -> Tensor:
    """Poisson counts with the mean `lam`."""
    lam = asarray(lam, tf.float64)
    return tf.random.poisson([], tf.broadcast_to(lam, _shape(size, lam)), tf.int64)
