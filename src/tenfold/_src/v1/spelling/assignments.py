"""The functions that write to a variable, which TensorFlow 2 has only as its methods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.v1.spelling.signatures import with_signature
from tenfold._src.v1.variables import variable_of


def assign(ref: Any, value: Any, validate_shape: Any = None, use_locking: Any = None, name: str | None = None) -> Any:
    """Gives the variable `ref` a new value."""
    return variable_of(ref).assign(value, name=name)


def assign_add(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """Adds `value` to the variable `ref`."""
    return variable_of(ref).assign_add(value, name=name)


def assign_sub(ref: Any, value: Any, use_locking: Any = None, name: str | None = None) -> Any:
    """Subtracts `value` from the variable `ref`."""
    return variable_of(ref).assign_sub(value, name=name)


def count_up_to(ref: Any, limit: int, name: str | None = None) -> Any:
    """Adds 1 to a scalar variable and gives its value before. At `limit` it raises `OutOfRangeError`."""
    return tf.raw_ops.ResourceCountUpTo(resource=variable_of(ref).handle, limit=limit, T=ref.dtype, name=name)


def _scatter(method: str) -> Callable[..., Any]:
    def scatter(ref: Any, indices: Any, updates: Any, name: str | None = None) -> Any:
        indices, updates = tf.convert_to_tensor(indices), tf.convert_to_tensor(updates, ref.dtype)
        parts = (indices, updates) if "_nd_" in method else (tf.IndexedSlices(updates, indices),)
        return getattr(variable_of(ref), method)(*parts, name=name)

    written = f"ref indices updates -use_locking={method.endswith('update')} name=None"
    return with_signature(scatter, method, written, f"`Variable.{method}` of `ref`, with `updates` at `indices`.")


batch_scatter_update = _scatter("batch_scatter_update")
scatter_add = _scatter("scatter_add")
scatter_div = _scatter("scatter_div")
scatter_max = _scatter("scatter_max")
scatter_min = _scatter("scatter_min")
scatter_mul = _scatter("scatter_mul")
scatter_nd_add = _scatter("scatter_nd_add")
scatter_nd_sub = _scatter("scatter_nd_sub")
scatter_nd_update = _scatter("scatter_nd_update")
scatter_sub = _scatter("scatter_sub")
scatter_update = _scatter("scatter_update")
