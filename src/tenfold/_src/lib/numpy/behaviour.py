"""Making every tensor behave as a NumPy array does."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.conversion import own_dtype
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.lib.numpy import elementwise, indexing, products, reductions, shaping
from tenfold._src.lib.numpy.promotion import asarray, common_dtype, settings
from tenfold._src.ops.operators import attach

_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
_OPERATORS = [*_ARITHMETIC, *(f"r{name}" for name in _ARITHMETIC), "lt", "le", "gt", "ge", "eq", "ne"]
_OPERANDS = (TensorLike, int, float, complex, np.ndarray, np.generic, list, tuple)


def _promoting(strict: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        if isinstance(other, _OPERANDS) and self.dtype in dtypes.COMPILABLE and own_dtype(other) is not self.dtype:
            dtype = common_dtype(self, other)
            self, other = asarray(self, dtype), asarray(other, dtype)
        return strict(self, other)

    return method


def _indexing_by_arrays(basic: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def method(self: Any, key: Any) -> Any:
        by_arrays = any(map(indexing.is_array_index, key if isinstance(key, tuple) else [key]))
        return indexing.get_item(self, key) if by_arrays else basic(self, key)

    return method


def _spread(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """As a method, `function` also takes its tuple as several arguments."""
    return lambda self, *items, **options: function(self, items[0] if len(items) == 1 else items or None, **options)


_METHODS = {
    "T": property(shaping.transpose),
    "data": property(lambda self: self),
    "size": property(shaping.size),
    "astype": asarray,
    "clip": elementwise.clip,
    "flatten": shaping.ravel,
    "max": reductions.amax,
    "mean": reductions.mean,
    "min": reductions.amin,
    "ravel": shaping.ravel,
    "reshape": _spread(shaping.reshape),
    "tolist": lambda self: np.asarray(self).tolist(),
    "transpose": _spread(shaping.transpose),
}


@functools.cache
def _enable() -> None:
    operators = {name: _promoting(getattr(TensorLike, f"__{name}__")) for name in _OPERATORS}
    operators |= {"matmul": products.matmul, "rmatmul": lambda self, other: products.matmul(other, self)}
    attach(TensorLike, operators)
    for kind in (TensorLike, tf.Variable):
        attach(kind, {"getitem": _indexing_by_arrays(kind.__getitem__)})
    for name, member in _METHODS.items():
        setattr(Tensor, name, member)


def experimental_enable_numpy_behavior(prefer_float32: bool = False, dtype_conversion_mode: str = "legacy") -> None:
    """From now on, operators promote dtypes, tensors take arrays as indices, and have methods such as `reshape`.

    With `prefer_float32`, Python floats become float32 in this namespace. It holds for the rest of the process.
    """
    if dtype_conversion_mode != "legacy":
        raise NotImplementedError(f"Only NumPy's own promotion, 'legacy', is supported, not {dtype_conversion_mode!r}.")
    settings["prefer_float32"] = prefer_float32
    _enable()
