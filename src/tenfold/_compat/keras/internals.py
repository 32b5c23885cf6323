"""What Keras finds in `tf.__internal__` and `tensorflow.python`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import tenfold as tf
from tenfold._src.backends import async_dispatch
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import caching, combining, mapping, ordering, passing
from tenfold._src.data.batching import Batch, PaddedBatch
from tenfold._src.data.stage import Stage
from tenfold._src.staging.hooks.calls import traced
from tenfold.distribute import Strategy


class TensorProtocol:
    """A base for another library's objects that `tf.is_tensor` should accept."""

    is_tensor_like = True

    def _checkpointed_object(self) -> Any:
        """A Keras variable is saved as the variable inside it, which it lacks until it is initialised."""
        return vars(self).get("_value", self)


class ListWrapper(list[Any]):
    """TensorFlow wraps the lists that a module holds in this. tenfold leaves them as they are."""


class DictWrapper(dict[Any, Any]):
    """Likewise for dictionaries."""


def smart_cond(pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None) -> Any:
    """`tf.cond`, which calls only one of the functions if `pred` is known already."""
    known = tf.get_static_value(pred)
    return tf.cond(pred, true_fn, false_fn) if known is None else traced(true_fn if known else false_fn)()


def maybe_merge_call(fn: Callable[..., Any], strategy: Strategy, *args: Any, **kwargs: Any) -> Any:
    replica = tf.distribute.get_replica_context()
    if replica is None or strategy_supports_no_merge_call():
        return traced(fn)(strategy, *args, **kwargs)
    return replica.merge_call(fn, args, kwargs)


def strategy_supports_no_merge_call() -> bool:
    return tf.distribute.get_strategy().num_replicas_in_sync == 1


_KEEPING_BATCHES = (
    caching.FileCache,
    caching.MemoryCache,
    combining.Concatenate,
    combining.Zip,
    mapping.Filter,
    ordering.Ordering,
    passing.AssertCardinality,
    passing.Prefetch,
)


def compute_batch_size(dataset: tf.data.Dataset) -> Tensor:
    """The size of a dataset's full batches, or -1 if it cannot be told."""
    specs = tf.nest.flatten(dataset.element_spec)
    sizes = {spec.shape[0] if isinstance(spec, tf.TensorSpec) and spec.shape.rank else None for spec in specs}
    if None in sizes:
        sizes = _batch_sizes(dataset._variant_tensor.array.item())
    return tf.constant(sizes.pop() if len(sizes) == 1 else -1, tf.int64)


def _batch_sizes(stage: Stage) -> set[int | None]:
    if isinstance(stage, Batch | PaddedBatch):
        return {stage._size}
    if isinstance(stage, _KEEPING_BATCHES):
        return {size for source in stage.inputs() for size in _batch_sizes(source)}
    return {-1}


def eager_mode() -> Any:
    from tenfold._src.v1 import default  # Few Keras 3 programs get here, and the rest need not load graphs.

    return default.eager_mode()


def async_wait() -> None:
    """Keras calls this at the end of each epoch."""
    async_dispatch.raise_pending()


class EagerContext:
    executing_eagerly = staticmethod(tf.executing_eagerly)

    @property
    def device_spec(self) -> Any:
        """Where an op would run now."""
        return tf.DeviceSpec.from_string(tf.constant(0).device)

    def clear_kernel_cache(self) -> None:
        """Nothing to clear: compiled programs are freed with their functions."""


def absent_strategy(name: str, why: str) -> type[Strategy]:
    """A class for Keras to test strategies against. Making one says why that cannot be done."""

    def refuse(self: Any, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(why)

    return type(name, (Strategy,), {"__init__": refuse, "__doc__": why})
