"""Private functions of TensorFlow's that TensorFlow Probability calls, in terms of public ones."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.staging.hooks.calls import traced


def constant_value_as_shape(tensor: Any) -> tf.TensorShape:
    """What is known of the shape that a vector of sizes gives. A size of -1 is unknown."""
    tensor = tf.convert_to_tensor(tensor)
    sizes = tf.get_static_value(tensor, partial=True)
    if sizes is None:
        length = tensor.shape.with_rank(1)[0]
        return tf.TensorShape(None if length is None else [None] * length)
    if sizes.ndim == 0 and sizes == -1:
        return tf.TensorShape(None)
    if sizes.ndim != 1:
        raise ValueError(f"A shape must be a vector, or -1 if its rank is unknown, but has rank {sizes.ndim}.")
    return tf.TensorShape([None if size is None or size < 0 else int(size) for size in sizes])


@contextlib.contextmanager
def graph_mode() -> Iterator[None]:
    """A scope in which ops are added to the graph that is the default when it is entered."""
    with tf.compat.v1.get_default_graph().as_default() if tf.executing_eagerly() else contextlib.nullcontext():
        yield


def case_helper(
    cond_fn: Any, pred_fn_pairs: Any, default: Any, exclusive: bool, name: str, allow_python_preds: bool = False
) -> Any:
    """`tf.case`, which does not trace the functions that a predicate known already rules out."""
    if not exclusive and isinstance(pred_fn_pairs, Sequence):
        open_pairs = []
        for predicate, function in pred_fn_pairs:
            if predicate is True:
                default = function
                break
            if predicate is not False:
                open_pairs.append((predicate, function))
        if not open_pairs and default is not None:
            return traced(default)()
        pred_fn_pairs = open_pairs or pred_fn_pairs
    return tf.case(pred_fn_pairs, default, exclusive, strict=True, name=name)


class Convolution:
    """`tf.nn.convolution` with its options fixed. The shapes are not needed before a call."""

    def __init__(
        self,
        input_shape: Any,
        filter_shape: Any,
        padding: Any,
        strides: Any = None,
        dilation_rate: Any = None,
        name: str | None = None,
        data_format: str | None = None,
    ) -> None:
        self._options = strides, padding, data_format, dilation_rate, name

    def __call__(self, inp: Any, filter: Any) -> tf.Tensor:
        return tf.nn.convolution(inp, filter, *self._options)


def pfor(
    loop_fn: Callable[..., Any],
    iters: Any,
    fallback_to_while_loop: bool = True,
    parallel_iterations: int | None = None,
    warn: bool = False,
) -> Any:
    """The stacked results of `loop_fn` for each index below `iters`."""
    return tf.vectorized_map(loop_fn, tf.range(iters))


def prevent_gradient(input: Any, message: str = "", name: str | None = None) -> tf.Tensor:
    """`input`, through which it is an error to take a gradient."""
    return tf.raw_ops.PreventGradient(input=input, message=message)


def parameterized_truncated_normal(
    shape: Any,
    means: Any = 0.0,
    stddevs: Any = 1.0,
    minvals: Any = -2.0,
    maxvals: Any = 2.0,
    dtype: Any = tf.float32,
    seed: int | None = None,
    name: str | None = None,
) -> tf.Tensor:
    """Normal samples within bounds. Each parameter is a scalar, or has an element for each entry of the first axis."""
    given = {"means": means, "stdevs": stddevs, "minvals": minvals, "maxvals": maxvals}
    parameters = {name: tf.convert_to_tensor(each, dtype) for name, each in given.items()}
    first, second = tf.compat.v1.get_seed(seed)
    return tf.raw_ops.ParameterizedTruncatedNormal(shape=shape, seed=first, seed2=second, **parameters)
