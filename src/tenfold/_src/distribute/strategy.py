"""The default strategy, which has one replica.

A strategy with more replicas overrides the methods of these three classes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes, nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import Tensor
from tenfold._src.distribute.place import Place, entered
from tenfold._src.distribute.values import InputContext, ReduceOp, ValueContext, as_reduce_op
from tenfold._src.ops.array import identity
from tenfold._src.ops.math import reduction
from tenfold._src.staging.hooks.calls import traced

Keywords = Mapping[str, Any] | None


class Strategy:
    """A way to spread a computation over replicas. `get_strategy()` gives the one in force."""

    cluster_resolver: Any = None
    # Keras 2 asks. It is true only of parameter servers.
    _should_use_with_coordinator = False

    def __init__(self, extended: StrategyExtended) -> None:
        self.extended = extended
        extended._strategy = self

    @property
    def num_replicas_in_sync(self) -> int:
        """The number of replicas whose gradients are combined."""
        return len(self.extended.worker_devices)

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """A scope in which this strategy is in force. That of the default strategy changes nothing."""
        return contextlib.nullcontext(self) if self is _DEFAULT else entered(Place(self))

    def run(
        self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None, options: Any = None
    ) -> Any:
        """Call `fn` on each replica. `options` holds only hints."""
        if not isinstance(args, list | tuple):
            raise ValueError(f"`args` must be a list or a tuple, but got {type(args).__name__}. Write `args=(x,)`.")
        return self.extended.call_for_each_replica(fn, args, kwargs)

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None) -> Any:
        """Combine `value` across the replicas, and along `axis` too unless that is `None`."""
        along = reduction.reduce_sum if as_reduce_op(reduce_op) is ReduceOp.SUM else reduction.reduce_mean
        return value if axis is None else nest.map_structure(lambda each: along(each, axis), value)

    def gather(self, value: Any, axis: int) -> Any:
        """Join the replicas' parts of `value` along `axis`."""
        return value

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        """The part of `value` on each of this worker's replicas."""
        return (value,)

    def unwrap(self, value: Any) -> tuple[Any, ...]:
        """The older name of `experimental_local_results`."""
        return self.experimental_local_results(value)

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        """Split each batch of `dataset` among the replicas."""
        return dataset

    def distribute_datasets_from_function(self, dataset_fn: Callable[[InputContext], Any], options: Any = None) -> Any:
        """Have `dataset_fn` make each worker's dataset, in batches for one replica."""
        return dataset_fn(InputContext())

    def experimental_distribute_values_from_function(self, value_fn: Callable[[ValueContext], Any]) -> Any:
        """Have `value_fn` make each replica's value."""
        return traced(value_fn)(ValueContext())


class _DefaultStrategy(Strategy):
    def __reduce__(self) -> str:
        """There is only one, in copies and pickles of what refers to it too."""
        return "DEFAULT_STRATEGY"  # in `tenfold.pickled`


class StrategyExtended:
    """The part of a strategy that optimisers and other libraries use."""

    worker_devices: tuple[str, ...] = ("/device:CPU:0",)
    parameter_devices = worker_devices
    # False on a worker that leaves these to the chief.
    should_checkpoint = should_save_summary = True
    # Keras 2 asks whether a batch size is that of all the replicas together.
    _global_batch_size = True
    _strategy: Any

    def call_for_each_replica(self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None) -> Any:
        """As `Strategy.run`."""
        with entered(None if self._strategy is _DEFAULT else Place(self._strategy, ReplicaContext(self._strategy, 0))):
            return traced(fn)(*args, **(kwargs or {}))

    def read_var(self, v: Any) -> Tensor:
        """The value of `v` across the replicas."""
        return convert_to_tensor(v)

    def _has_copies(self, v: Any) -> bool:
        return False

    def _in_multi_worker_mode(self) -> bool:
        return False

    def colocate_vars_with(self, colocate_with_variable: Any) -> contextlib.AbstractContextManager[None]:
        """A scope whose new variables live where the given one does."""
        return contextlib.nullcontext()

    def update(
        self, var: Any, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None, group: bool = True
    ) -> Any:
        """Call `fn(copy, *args, **kwargs)` on each copy of `var`. Without `group`, each result is a tuple by copy."""
        result = traced(fn)(var, *args, **(kwargs or {}))
        return result if group else nest.map_structure(lambda each: (each,), result)

    def reduce_to(self, reduce_op: ReduceOp | str, value: Any, destinations: Any, options: Any = None) -> Any:
        """Combine `value` across the replicas, and put the result where `destinations` is."""
        as_reduce_op(reduce_op)
        return value

    def batch_reduce_to(
        self, reduce_op: ReduceOp | str, value_destination_pairs: Sequence[tuple[Any, Any]], options: Any = None
    ) -> list[Any]:
        """`reduce_to` for each pair."""
        return [self.reduce_to(reduce_op, value, place, options) for value, place in value_destination_pairs]

    def value_container(self, value: Any) -> Any:
        """The distributed variable of which `value` is a copy, or `value` itself."""
        return value

    def variable_created_in_scope(self, v: Any) -> bool:
        """Whether `v` was made under this strategy."""
        return True


class ReplicaContext:
    """What a function that runs on one replica can ask of the others."""

    def __init__(self, strategy: Strategy, replica_id_in_sync_group: int) -> None:
        self.strategy = strategy
        self._number = replica_id_in_sync_group

    @property
    def num_replicas_in_sync(self) -> int:
        """The number of replicas whose gradients are combined."""
        return self.strategy.num_replicas_in_sync

    @property
    def replica_id_in_sync_group(self) -> Tensor:
        """The number of this replica, from 0."""
        return convert_to_tensor(self._number, dtypes.int32)

    def merge_call(self, merge_fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None) -> Any:
        """Wait for the other replicas, and call `merge_fn(strategy, *args, **kwargs)` once for them all."""
        if get_replica_context() is None:
            raise RuntimeError("`merge_call` is for a replica, but this code runs across replicas already.")
        with entered(Place(self.strategy)):
            return traced(merge_fn)(self.strategy, *args, **(kwargs or {}))

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any, options: Any = None) -> Any:
        """Combine a nest of values across the replicas, and give each the result."""
        as_reduce_op(reduce_op)
        return value

    def all_gather(self, value: Any, axis: int, options: Any = None) -> Any:
        """Join the replicas' nests of tensors along `axis`, and give each the result."""
        return nest.map_structure(identity.identity, value)


_DEFAULT = _DefaultStrategy(StrategyExtended())
_DEFAULT_PLACE = Place(_DEFAULT, ReplicaContext(_DEFAULT, 0))


def get_strategy() -> Strategy:
    """The strategy in whose scope this thread is, or the default one."""
    return (context.place or _DEFAULT_PLACE).strategy


def has_strategy() -> bool:
    """Whether a strategy other than the default one is in force."""
    return get_strategy() is not _DEFAULT


def get_replica_context() -> ReplicaContext | None:
    """The replica that this code runs on, or `None` if it runs across replicas."""
    return (context.place or _DEFAULT_PLACE).replica


def in_cross_replica_context() -> bool:
    """Whether this code runs once for all replicas, as in a strategy's scope or in a `merge_call`."""
    return get_replica_context() is None
