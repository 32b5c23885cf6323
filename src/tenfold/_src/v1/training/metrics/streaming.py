"""Making a metric out of what each batch adds to some sums, and a formula of those."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.spelling.signatures import with_signature
from tenfold._src.v1.training.weights import broadcast_weights

# Stands in a signature for the two collections.
COLLECTIONS = "metrics_collections=None updates_collections=None"
USUAL = f"weights=None {COLLECTIONS} name=None"


class Streaming(NamedTuple):
    # What a batch adds to each variable, by the variable's name.
    sums: dict[str, Tensor]
    value: Callable[..., Tensor]
    # What the update gives, if that is not the value.
    progress: Callable[..., Tensor] | None = None


def metric(written: str, default_name: str = "") -> Callable[[Callable[..., Streaming]], Callable[..., Any]]:
    """`default_name` may name arguments in braces."""

    def declare(describe: Callable[..., Streaming]) -> Callable[..., Any]:
        def build(
            metrics_collections: Any = None, updates_collections: Any = None, name: str | None = None, **given: Any
        ) -> tuple[Tensor, Tensor]:
            if tf.executing_eagerly():
                raise RuntimeError(
                    f"tf.compat.v1.metrics.{describe.__name__} is not supported when eager execution is enabled. "
                    "Build it in a graph, or use `tf.keras.metrics`."
                )
            with tf.name_scope(name or default_name.format(**given) or describe.__name__):
                sums, value, progress = describe(**{"weights": None, **given})
                variables = [_local_variable(*each) for each in sums.items()]
                result = tf.identity(value(*map(tf.convert_to_tensor, variables)), "value")
                updated = [tf.identity(each.assign_add(by)) for each, by in zip(variables, sums.values(), strict=True)]
                update = tf.identity((progress or value)(*updated), "update_op")
            for collections, tensor in ((metrics_collections, result), (updates_collections, update)):
                tf.compat.v1.add_to_collections(collections or [], tensor)
            return result, update

        return with_signature(build, describe.__name__, written, describe.__doc__)

    return declare


def _local_variable(name: str, increment: Tensor) -> Any:
    if not increment.shape.is_fully_defined():
        raise ValueError(f"The metric's variable {name!r} needs a known shape, but gets {increment.shape}.")
    return tf.compat.v1.Variable(
        lambda: tf.zeros(increment.shape, increment.dtype),
        trainable=False,
        collections=[GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES],
        name=name,
    )


def weights_for(values: Tensor, weights: Any, dtype: Any = tf.float32) -> Tensor:
    return broadcast_weights(tf.cast(1 if weights is None else weights, dtype), values)


def total(values: Tensor) -> Tensor:
    return tf.ensure_shape(tf.reduce_sum(values), [])
