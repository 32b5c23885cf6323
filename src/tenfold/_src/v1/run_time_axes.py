"""Axes that only a session's run will know, such as those worked out from the rank of a placeholder.

An op's axes are attributes here, and a `tf.Graph` cannot be built again once they are known, as a trace can. So such
a call becomes TensorFlow's own op, which takes them as inputs and is expanded when the graph is specialised.
"""

from __future__ import annotations

import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.interception import intercept
from tenfold._src.ir.graph import current_named_graph

Form = Callable[..., Any]


class _Expanding(threading.local):
    # An op's entry first tries the public function again, and is deferred only if that fails.
    now = False


_expanding = _Expanding()


def _with_rank(result: Any, like: Any, added: int = 0) -> Any:
    rank = tf.convert_to_tensor(like).shape.rank
    return result if rank is None else tf.ensure_shape(result, [None] * (rank + added))


def _with_shape(result: Any, like: Any) -> Any:
    return tf.ensure_shape(result, tf.convert_to_tensor(like).shape)


def _reduction(op: str) -> Form:
    def form(input_tensor: Any, axis: Any, keepdims: bool) -> Any:
        result = getattr(tf.raw_ops, op)(input=input_tensor, axis=axis, keep_dims=bool(keepdims))
        return _with_rank(result, input_tensor) if keepdims else result

    return form


def _cumulative(op: str) -> Form:
    return lambda x, **options: _with_shape(getattr(tf.raw_ops, op)(x=x, **options), x)


def _position(op: str) -> Form:
    return lambda input, axis, output_type: _with_rank(
        getattr(tf.raw_ops, op)(input=input, dimension=axis, output_type=output_type), input, -1
    )


def _transpose(a: Any, perm: Any, conjugate: bool) -> Any:
    return _with_rank(tf.raw_ops.Transpose(x=tf.math.conj(a) if conjugate else a, perm=perm), a)


def _split(value: Any, num_or_size_splits: Any, axis: Any, num: int | None) -> list[Any]:
    if isinstance(num_or_size_splits, int):
        parts = tf.raw_ops.Split(axis=axis, value=value, num_split=num_or_size_splits)
    else:
        sizes = tf.convert_to_tensor(num_or_size_splits)
        parts = tf.raw_ops.SplitV(value=value, size_splits=sizes, axis=axis, num_split=num or sizes.shape[0])
    return [_with_rank(part, value) for part in parts]


def _forms() -> dict[Any, Form]:
    """By public function. Each takes its arguments by name."""
    reductions = {"all": "All", "any": "Any", "max": "Max", "mean": "Mean", "min": "Min", "prod": "Prod", "sum": "Sum"}
    return {
        **{getattr(tf, f"reduce_{name}"): _reduction(op) for name, op in reductions.items()},
        tf.argmax: _position("ArgMax"),
        tf.argmin: _position("ArgMin"),
        tf.concat: lambda values, axis: _with_rank(tf.raw_ops.ConcatV2(values=list(values), axis=axis), values[0]),
        tf.cumsum: _cumulative("Cumsum"),
        tf.expand_dims: lambda input, axis: _with_rank(tf.raw_ops.ExpandDims(input=input, axis=axis), input, 1),
        tf.gather: lambda validate_indices, **given: tf.raw_ops.GatherV2(**given),
        tf.math.cumprod: _cumulative("Cumprod"),
        tf.math.cumulative_logsumexp: _cumulative("CumulativeLogsumexp"),
        tf.reverse: lambda tensor, axis: _with_shape(tf.raw_ops.ReverseV2(tensor=tensor, axis=axis), tensor),
        tf.roll: lambda input, shift, axis: _with_shape(tf.raw_ops.Roll(input=input, shift=shift, axis=axis), input),
        tf.split: _split,
        tf.transpose: _transpose,
    }


def _call(form: Form, signature: inspect.Signature, original: Form, args: Any, kwargs: dict[str, Any]) -> Any:
    if current_named_graph() is None or _expanding.now:
        return original(*args, **kwargs)
    try:
        return original(*args, **kwargs)
    except TypeError as error:
        if not hasattr(error, "unknown_tensor"):
            raise
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    _expanding.now = True
    try:
        return form(**{name: value for name, value in bound.arguments.items() if name != "name"})
    finally:
        _expanding.now = False


def accept_run_time_axes() -> None:
    for function, form in _forms().items():
        intercept(function, functools.partial(_call, form, inspect.signature(function)), only_in_graphs=True)
