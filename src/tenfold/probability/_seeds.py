"""Seeds. `None` and integers draw from TensorFlow's stateful streams, and a pair of integers is stateless."""

from __future__ import annotations

import hashlib
import numbers
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes
from tenfold.probability._shapes import Sizes

_LARGEST = 2**31 - 1


def _digest(value: Any) -> int:
    return int.from_bytes(hashlib.sha512(str(value).encode()).digest())


def is_stateful(seed: Any) -> bool:
    return seed is None or isinstance(seed, numbers.Integral)


def sanitize_seed(seed: Any, salt: str | None = None, name: str | None = None) -> tf.Tensor:
    """A stateless seed for any kind of seed. Different salts give independent seeds."""
    if salt is not None and not isinstance(salt, str):
        raise TypeError(f"`salt` must be a string, but got {salt!r}.")
    if callable(seed):
        seed = seed()
    if is_stateful(seed):
        if seed is not None:
            seed = int(seed) if salt is None else _digest((int(seed), salt)) % _LARGEST
        return tf.random.uniform([2], -_LARGEST - 1, _LARGEST, tf.int32, seed=seed)
    pair = tf.convert_to_tensor(seed, dtype_hint=tf.int32)
    if not pair.dtype.is_integer or not pair.shape.is_compatible_with([2]):
        raise TypeError(
            f"`seed` must be None, a Python integer or a pair of integers, not {pair.dtype.name} of shape {pair.shape}."
        )
    pair = tf.cast(pair, tf.int32)
    return pair if salt is None else tf.bitwise.bitwise_xor(pair, [_digest(salt) % _LARGEST, 0])


def split_seed(seed: Any, n: Any = 2, salt: str | None = None, name: str | None = None) -> Any:
    """`n` independent stateless seeds: a list if `n` is a Python integer, and otherwise the rows of a matrix."""
    if not isinstance(n, numbers.Integral) and not tf.is_tensor(n):
        raise TypeError(f"`n` must be an integer or a tensor, but got {n!r}.")
    seeds = tf.random.split(sanitize_seed(seed, salt), n)
    return seeds if tf.is_tensor(n) else tf.unstack(seeds)


class SeedStream:
    """Each call gives another integer seed, which depends on `seed` and `salt`, or `None` if `seed` is `None`."""

    def __init__(self, seed: Any, salt: Any) -> None:
        self.original_seed: Any = seed.original_seed if isinstance(seed, SeedStream) else seed
        if not (self.original_seed is None or isinstance(self.original_seed, numbers.Integral)):
            raise TypeError("A SeedStream takes an integer seed. Split a stateless one with `tfp.random.split_seed`.")
        self.salt = salt
        self._counter = 0

    def __call__(self) -> int | None:
        self._counter += 1
        return None if self.original_seed is None else _digest((self.original_seed, self._counter, self.salt))


def normal(sizes: Sizes, dtype: Any, seed: Any) -> tf.Tensor:
    if is_stateful(seed):
        return tf.random.normal(_shapes.as_tensor(sizes), dtype=dtype, seed=seed)
    return tf.random.stateless_normal(_shapes.as_tensor(sizes), sanitize_seed(seed), dtype=dtype)


def uniform(sizes: Sizes, dtype: Any, seed: Any, minval: Any = 0, maxval: Any = 1) -> tf.Tensor:
    return tf.random.stateless_uniform(_shapes.as_tensor(sizes), sanitize_seed(seed), minval, maxval, dtype)


def gamma(sizes: Sizes, concentration: tf.Tensor, seed: Any) -> tf.Tensor:
    alpha = _shapes.spread(concentration, sizes)
    return tf.random.stateless_gamma(_shapes.as_tensor(sizes), sanitize_seed(seed), alpha, dtype=alpha.dtype)


def log_gamma(sizes: Sizes, concentration: tf.Tensor, seed: Any) -> tf.Tensor:
    """The logs of gamma draws, which stay distinct where a small concentration makes the draws underflow."""
    first, second = split_seed(seed)
    shrinkage = tf.math.log1p(-uniform(sizes, concentration.dtype, second)) / concentration
    return tf.math.log(gamma(sizes, concentration + 1, first)) + shrinkage


def poisson(sizes: Sizes, rate: tf.Tensor, seed: Any) -> tf.Tensor:
    rate = _shapes.spread(tf.stop_gradient(rate), sizes)
    return tf.random.stateless_poisson(_shapes.as_tensor(sizes), sanitize_seed(seed), rate, rate.dtype)


def binomial(sizes: Sizes, trials: tf.Tensor, probs: tf.Tensor, seed: Any) -> tf.Tensor:
    trials, probs = [_shapes.spread(tf.stop_gradient(each), sizes) for each in (trials, probs)]
    return tf.random.stateless_binomial(_shapes.as_tensor(sizes), sanitize_seed(seed), trials, probs, probs.dtype)


def rademacher(shape: Any, dtype: Any = tf.float32, seed: Any = None, name: str | None = None) -> tf.Tensor:
    """Draws of -1 and 1, equally likely."""
    return tf.cast(2 * uniform(_shapes.as_sizes(shape), tf.int64, seed, 0, 2) - 1, dtype)
