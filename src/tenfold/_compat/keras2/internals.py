"""What Keras 2 finds in `tf.__internal__` and `tensorflow.python`, beyond what Keras 3 does."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import tenfold as tf
from tenfold._compat.keras2 import exports
from tenfold._src.core.context import context
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.staging.hooks.calls import invoke
from tenfold._src.staging.journal.journal import Journal, journalling


def ignore(*args: Any, **kwargs: Any) -> None:
    """Keras registers hooks for parts of TensorFlow that tenfold does not have, such as estimators.

    It also tells the tapes of an op, which they have seen already.
    """


def tf_convert(f: Callable[..., Any], ctx: Any, convert_by_default: bool = True, user_requested: bool = False) -> Any:
    """`f`, with its control flow on tensors staged in any graph. A staged function converts its callees anyway."""
    if context.journal is not None and context.journal.reader is not None:
        return f

    def converting(*args: Any, **kwargs: Any) -> Any:
        if context.graph is None:
            return f(*args, **kwargs)
        # The caller is not converted, so a loop around it must not learn of only some of the stores in its body.
        with journalling(Journal(None)):
            return invoke(f, *args, **kwargs)

    converting.converts = f  # type: ignore[attr-defined]
    return exports.make_decorator(f, converting)


def broadcast_weights(weights: Any, values: Any) -> tf.Tensor:
    """`weights`, which are a scalar or have the rank of `values`, in the shape of `values`."""
    values = tf.convert_to_tensor(values)
    weights = tf.convert_to_tensor(weights, values.dtype)
    if weights.ndim and values.ndim is not None:
        fits = weights.ndim == values.ndim and all(
            None in (own, other) or own in (1, other) for own, other in zip(weights.shape, values.shape, strict=True)
        )
        if not fits:
            raise ValueError(
                f"The weights can not be broadcast to values: their shapes are {weights.shape} and {values.shape}."
            )
    return tf.broadcast_to(weights, tf.shape(values))


class KerasModeKeys:
    TRAIN, TEST, PREDICT = "train", "test", "predict"


def unmatched_class(name: str) -> type:
    """A class that Keras only tests against, and of which tenfold makes no objects."""
    why = f"tenfold does not have `{name}`. The name exists only for Keras 2 to test against."

    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(why)

    return type(name, (), {"__init__": refuse, "__doc__": why})


def convert_to_tensor_or_composite(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    return value if isinstance(value, CompositeTensor) else tf.convert_to_tensor(value, dtype)


def execute_fn_for_device(device_branch_fns: dict[str, Any], default_fn: Any, name: str | None = None) -> Any:
    """The general form runs on every device."""
    return invoke(default_fn)


def assert_splits_match(nested_splits_lists: Any) -> list[Any]:
    first, *others = nested_splits_lists
    if any(len(other) != len(first) for other in others):
        raise ValueError("The ragged tensors must have identical ragged splits.")
    check = functools.partial(tf.debugging.assert_equal, message="Inputs must have identical ragged splits")
    return [check(a, b) for other in others for a, b in zip(first, other, strict=True)]


def ragged_map_fn(fn: Callable[..., Any], elems: Any, dtype: Any = None) -> Any:
    return tf.map_fn(fn, elems, fn_output_signature=dtype)
