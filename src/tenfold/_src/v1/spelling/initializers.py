"""TensorFlow 1's initialisers. Each has a dtype of its own, and a `seed` is that of a random op."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.spelling.arrays import constant

# The standard deviation of a unit normal that is cut off at two.
_TRUNCATED_DEVIATION = 0.87962566103423978


class Initializer:
    """A function of a shape. Its attributes are its constructor's arguments."""

    dtype: Any

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        sizes = shape if tf.is_tensor(shape) else tf.TensorShape(shape).as_list()
        whole = sizes if partition_info is None else partition_info.full_shape
        return self._make(sizes, tf.as_dtype(self.dtype if dtype is None else dtype), whole)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        """`whole` is the shape of the variable, of which `shape` may be a part."""
        raise NotImplementedError

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {**vars(self), "dtype": self.dtype.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The initialiser that `get_config` described."""
        return cls(**config)


def _floating(dtype: Any) -> tf.DType:
    if not (found := tf.as_dtype(dtype)).is_floating:
        raise ValueError(f"This initialiser needs a floating-point dtype, but got {found.name}.")
    return found


class Zeros(Initializer):
    """Makes tensors of zeros."""

    def __init__(self, dtype: Any = tf.float32) -> None:
        self.dtype = tf.as_dtype(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        return tf.zeros(shape, dtype)


class Ones(Initializer):
    """Makes tensors of ones."""

    def __init__(self, dtype: Any = tf.float32) -> None:
        self.dtype = tf.as_dtype(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        return tf.ones(shape, dtype)


class Constant(Initializer):
    """Makes tensors that are filled with a scalar `value`, or that hold the elements of a list or an array."""

    def __init__(self, value: Any = 0, dtype: Any = tf.float32, verify_shape: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, list | tuple | np.ndarray)):
            raise TypeError(f"`value` must be a scalar, a list, a tuple or an array, but got {type(value).__name__}.")
        self.value, self.dtype, self._verify_shape = value, tf.as_dtype(dtype), verify_shape

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None, verify_shape: Any = None) -> Tensor:
        is_verified = self._verify_shape if verify_shape is None else verify_shape
        return constant(self.value, self.dtype if dtype is None else dtype, shape, verify_shape=is_verified)

    def get_config(self) -> dict[str, Any]:
        return {"value": self.value, "dtype": self.dtype.name}


class RandomUniform(Initializer):
    """Makes uniform samples, which are floats below 1 if there is no `maxval`."""

    def __init__(self, minval: Any = 0.0, maxval: Any = None, seed: Any = None, dtype: Any = tf.float32) -> None:
        self.minval, self.maxval, self.seed, self.dtype = minval, maxval, seed, tf.as_dtype(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        return tf.random.uniform(shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(Initializer):
    """Makes normal samples."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: Any = None, dtype: Any = tf.float32) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, _floating(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        return tf.random.normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(Initializer):
    """Makes normal samples that lie within two standard deviations of the mean."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 1.0, seed: Any = None, dtype: Any = tf.float32) -> None:
        self.mean, self.stddev, self.seed, self.dtype = mean, stddev, seed, _floating(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        return tf.random.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class UniformUnitScaling(Initializer):
    """Makes uniform samples whose product with an input keeps that input's variance, times `factor` squared."""

    def __init__(self, factor: float = 1.0, seed: Any = None, dtype: Any = tf.float32) -> None:
        self.factor, self.seed, self.dtype = factor, seed, _floating(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        limit = math.sqrt(3 / max(math.prod(whole[:-1]), 1)) * self.factor
        return tf.random.uniform(shape, -limit, limit, dtype, self.seed)


class VarianceScaling(Initializer):
    """Makes samples whose variance is `scale` over the number of a kernel's inputs, its outputs, or their mean."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: Any = None,
        dtype: Any = tf.float32,
    ) -> None:
        if scale <= 0:
            raise ValueError(f"`scale` must be positive, but is {scale}.")
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"`mode` must be 'fan_in', 'fan_out' or 'fan_avg', but is {mode!r}.")
        if distribution.lower() not in (known := ("normal", "uniform", "truncated_normal", "untruncated_normal")):
            raise ValueError(f"`distribution` must be one of {known}, but is {distribution!r}.")
        self.scale, self.mode, self.distribution = scale, mode, distribution.lower()
        self.seed, self.dtype = seed, _floating(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        sizes = list(map(int, whole))
        inputs, outputs = (
            math.prod(sizes[:-2]) * each for each in (sizes if len(sizes) > 1 else (sizes or [1]) * 2)[-2:]
        )
        variance = self.scale / max(1, {"fan_in": inputs, "fan_out": outputs}.get(self.mode, (inputs + outputs) / 2))
        if self.distribution == "uniform":
            return tf.random.uniform(shape, -math.sqrt(3 * variance), math.sqrt(3 * variance), dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return tf.random.normal(shape, 0.0, math.sqrt(variance), dtype, self.seed)
        return tf.random.truncated_normal(shape, 0.0, math.sqrt(variance) / _TRUNCATED_DEVIATION, dtype, self.seed)


class _Glorot(VarianceScaling):
    _distribution: str

    def __init__(self, seed: Any = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", self._distribution, seed, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"seed": self.seed, "dtype": self.dtype.name}


class GlorotUniform(_Glorot):
    """Makes uniform samples with a variance of 2 over the sum of a kernel's inputs and outputs."""

    _distribution = "uniform"


class GlorotNormal(_Glorot):
    """Makes truncated normal samples with a variance of 2 over the sum of a kernel's inputs and outputs."""

    _distribution = "truncated_normal"


class Orthogonal(Initializer):
    """Makes random orthogonal matrices, times `gain`. All axes but the last count as the rows."""

    def __init__(self, gain: float = 1.0, seed: Any = None, dtype: Any = tf.float32) -> None:
        self.gain, self.seed, self.dtype = gain, seed, _floating(dtype)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        if len(shape) < 2:
            raise ValueError(f"An orthogonal initialiser needs at least two axes, but got the shape {shape}.")
        rows, columns = math.prod(shape[:-1]), shape[-1]
        q, r = tf.linalg.qr(tf.random.normal([max(rows, columns), min(rows, columns)], dtype=dtype, seed=self.seed))
        q *= tf.sign(tf.linalg.diag_part(r))
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


class Identity(Initializer):
    """Makes identity matrices, times `gain`."""

    def __init__(self, gain: float = 1.0, dtype: Any = tf.float32) -> None:
        self.gain, self.dtype = gain, _floating(dtype)

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> Tensor:
        whole = super().__call__(shape, dtype, partition_info)
        return whole if partition_info is None else tf.slice(whole, partition_info.var_offset, shape)

    def _make(self, shape: Any, dtype: tf.DType, whole: Any) -> Tensor:
        if len(whole) != 2:
            raise ValueError(f"An identity initialiser makes matrices, but got the shape {whole}.")
        return self.gain * tf.eye(whole[0], whole[1], dtype=dtype)


def he_normal(seed: Any = None) -> VarianceScaling:
    """Truncated normal samples with a variance of 2 over the number of inputs."""
    return VarianceScaling(2.0, seed=seed)


def he_uniform(seed: Any = None) -> VarianceScaling:
    """Uniform samples with a variance of 2 over the number of inputs."""
    return VarianceScaling(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: Any = None) -> VarianceScaling:
    """Truncated normal samples with a variance of 1 over the number of inputs."""
    return VarianceScaling(seed=seed)


def lecun_uniform(seed: Any = None) -> VarianceScaling:
    """Uniform samples with a variance of 1 over the number of inputs."""
    return VarianceScaling(distribution="uniform", seed=seed)
