"""What `tf.compat.v1.test` has for the tests of graphs."""

from __future__ import annotations

import atexit
import functools
import shutil
import tempfile
from typing import Any

import numpy as np

import tenfold as tf


@functools.cache
def get_temp_dir() -> str:
    """A folder that is removed when the process ends."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def compute_gradient(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> Any:
    """In the default session: the Jacobian of `y` from `tf.gradients`, and that from differences.

    Each has a row for each element of `x`. For a list of tensors `x`, there is such a pair for each.
    """
    session, feeds = tf.compat.v1.get_default_session(), dict(extra_feed_dict or {})
    if session is None:
        raise ValueError("`compute_gradient` needs a default session. Call it inside `with tf.compat.v1.Session():`.")
    upstream = tf.compat.v1.placeholder(y.dtype, y_shape)
    for target in init_targets or ():
        session.run(target)

    def jacobians(source: Any, shape: Any, start: Any) -> tuple[Any, Any]:
        if not (source.dtype.is_floating and y.dtype.is_floating):
            raise TypeError(f"`x` and `y` must be floating-point, but are {source.dtype.name} and {y.dtype.name}.")
        point = np.asarray(np.random.random_sample(shape) if start is None else start, source.dtype.as_numpy_dtype)
        gradient = tf.convert_to_tensor(tf.gradients(y, source, upstream, unconnected_gradients="zero")[0])
        columns = [session.run(gradient, {**feeds, source: point, upstream: each}).ravel() for each in _units(y_shape)]

        def at(moved: Any) -> Any:
            return np.ravel(session.run(y, {**feeds, source: moved}))

        rows = [(at(point + delta * each) - at(point - delta * each)) / (2 * delta) for each in _units(shape)]
        return np.array(columns, point.dtype).T, np.array(rows, point.dtype)

    if not isinstance(x, list):
        return jacobians(x, x_shape, x_init_value)
    return [jacobians(*each) for each in zip(x, x_shape, x_init_value or [None] * len(x), strict=True)]


def _units(shape: Any) -> Any:
    return np.eye(count := int(np.prod(shape))).reshape(count, *shape)


def compute_gradient_error(
    x: Any,
    x_shape: Any,
    y: Any,
    y_shape: Any,
    x_init_value: Any = None,
    delta: float = 1e-3,
    init_targets: Any = None,
    extra_feed_dict: Any = None,
) -> float:
    """The greatest difference between the two Jacobians of `compute_gradient`."""
    found = compute_gradient(x, x_shape, y, y_shape, x_init_value, delta, init_targets, extra_feed_dict)
    return max(np.abs(one - other).max(initial=0) for one, other in (found if isinstance(x, list) else [found]))
