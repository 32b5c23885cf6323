"""Objects that make a variable's first value when they are called with its shape and dtype."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation
from tenfold._src.ops.random.normal import normal, stateless_normal
from tenfold._src.ops.random.uniform import stateless_uniform, uniform


class Initializer:
    """A function of a shape and a dtype that can be rebuilt from its configuration."""

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The initialiser that `get_config` described."""
        return cls(**{name: value for name, value in config.items() if name != "dtype"})


def _part_shape(shape: Any, options: dict[str, Any]) -> Any:
    """The shape to make: that of one shard, if the variable is partitioned."""
    unknown = sorted(options.keys() - {"partition_shape", "partition_offset"})
    if unknown:
        raise TypeError(f"An initialiser takes the keywords `partition_shape` and `partition_offset`, not {unknown}.")
    return options.get("partition_shape", shape)


def _checked(dtype: Any, allowed: frozenset[dtypes.DType], wanted: str) -> dtypes.DType:
    found = dtypes.as_dtype(dtype)
    if found not in allowed:
        raise ValueError(f"This initialiser needs a {wanted} dtype, but got {found.name}.")
    return found


class Zeros(Initializer):
    """Makes tensors of zeros."""

    def __call__(self, shape: Any, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        return creation.zeros(_part_shape(shape, kwargs), _checked(dtype, dtypes.COMPILABLE, "numeric or Boolean"))


class Ones(Initializer):
    """Makes tensors of ones."""

    def __call__(self, shape: Any, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        return creation.ones(_part_shape(shape, kwargs), _checked(dtype, dtypes.COMPILABLE, "numeric or Boolean"))


class Constant(Initializer):
    """Makes tensors that are filled with a scalar `value`, or that hold the elements of a list or an array.

    With `support_partition`, the partition keywords are accepted, and the result still has the whole shape.
    """

    def __init__(self, value: Any = 0, support_partition: bool = False) -> None:
        if not (np.isscalar(value) or isinstance(value, list | tuple | np.ndarray)):
            raise TypeError(f"`value` must be a scalar, a list, a tuple or an array, but got {type(value).__name__}.")
        self.value = value
        self.support_partition = support_partition

    def __call__(self, shape: Any, dtype: Any = None, **kwargs: Any) -> Tensor:
        _part_shape(shape, kwargs)
        if kwargs and not self.support_partition:
            raise ValueError("A constant initialiser takes partition keywords only with `support_partition=True`.")
        return creation.constant(self.value, dtype, shape)

    def get_config(self) -> dict[str, Any]:
        return {"value": self.value}


class _Random(Initializer):
    seed: Any

    def _draw(
        self, stateful: Callable[..., Tensor], stateless: Callable[..., Tensor], shape: Any, *rest: Any
    ) -> Tensor:
        return stateful(shape, *rest) if self.seed is None else stateless(shape, [self.seed, 0], *rest)


class RandomUniform(_Random):
    """Makes tensors of uniform samples. With a `seed`, every call gives the same ones."""

    def __init__(self, minval: Any = -0.05, maxval: Any = 0.05, seed: Any = None) -> None:
        self.minval = minval
        self.maxval = maxval
        self.seed = seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        dtype = _checked(dtype, dtypes.REAL, "floating-point or integer")
        return self._draw(uniform, stateless_uniform, _part_shape(shape, kwargs), self.minval, self.maxval, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"minval": self.minval, "maxval": self.maxval, "seed": self.seed}


class RandomNormal(_Random):
    """Makes tensors of normal samples. With a `seed`, every call gives the same ones."""

    def __init__(self, mean: Any = 0.0, stddev: Any = 0.05, seed: Any = None) -> None:
        self.mean = mean
        self.stddev = stddev
        self.seed = seed

    def __call__(self, shape: Any, dtype: Any = dtypes.float32, **kwargs: Any) -> Tensor:
        dtype = _checked(dtype, dtypes.FLOATING, "floating-point")
        return self._draw(normal, stateless_normal, _part_shape(shape, kwargs), self.mean, self.stddev, dtype)

    def get_config(self) -> dict[str, Any]:
        return {"mean": self.mean, "stddev": self.stddev, "seed": self.seed}
