"""What all strategies that have replicas on devices share."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context
from tenfold._src.core.placement import Device
from tenfold._src.distribute import combining, inputs
from tenfold._src.distribute.extended import ReplicatedExtended
from tenfold._src.distribute.place import Place
from tenfold._src.distribute.strategy import Keywords, Strategy, get_strategy, has_strategy
from tenfold._src.distribute.values import (
    DistributedValues,
    InputContext,
    PerReplica,
    ReduceOp,
    ValueContext,
    as_reduce_op,
    map_values,
    regroup,
)
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.staging.hooks.calls import traced
from tenfold._src.state import creators


class _Scope:
    """Not a generator, which would leave the scope when collected: programs call `strategy.scope().__enter__()`."""

    def __init__(self, strategy: ReplicatedStrategy) -> None:
        self._strategy = strategy
        self._open: list[Any] = []

    def __enter__(self) -> ReplicatedStrategy:
        strategy = self._strategy
        if has_strategy() and get_strategy() is not strategy:
            raise RuntimeError(f"Strategies cannot be mixed: this is in the scope of {get_strategy()} already.")
        self._open.append((context.place, creators.active_creators()))
        if not has_strategy():
            context.place = Place(strategy)
        if strategy.extended._create not in creators.active_creators():
            creators.set_creators((*creators.active_creators(), strategy.extended._create))
        return strategy

    def __exit__(self, *exception: object) -> None:
        context.place, before = self._open.pop()
        creators.set_creators(before)


class ReplicatedStrategy(Strategy):
    """A replica on each of some devices, in each of some workers."""

    extended: ReplicatedExtended

    def __init__(
        self, devices: Sequence[Device], workers: combining.Workers | None = None, home: Device | None = None
    ) -> None:
        """With a `home`, variables are kept there once, and are not mirrored."""
        super().__init__(ReplicatedExtended(self, devices, workers or combining.Workers(), home))

    @property
    def num_replicas_in_sync(self) -> int:
        return len(self.extended._devices) * self.extended._workers.count

    def scope(self) -> contextlib.AbstractContextManager[Any]:
        """A scope in which this strategy is in force, and new variables have a copy on each replica."""
        return _Scope(self)

    def run(
        self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None, options: Any = None
    ) -> Any:
        with self.scope():
            return super().run(fn, args, kwargs, options)

    def reduce(self, reduce_op: ReduceOp | str, value: Any, axis: int | None) -> Any:
        op, extended, leaves = as_reduce_op(reduce_op), self.extended, nest.flatten(value)
        extended._require_across_replicas("reduce")
        if axis is not None:
            return nest.pack_sequence_as(value, [extended._reduce_along(op, leaf, axis) for leaf in leaves])
        if op is ReduceOp.SUM and len(extended._devices) > 1:
            for leaf in leaves:
                if leaf is not None and not isinstance(leaf, DistributedValues):
                    raise ValueError(f"SUM needs a value from each replica, as `run` gives, but got {leaf!r:.200}.")
        return nest.pack_sequence_as(value, extended._reduce(op, leaves))

    def gather(self, value: Any, axis: int) -> Any:
        extended = self.extended
        extended._require_across_replicas("gather")

        def joined(leaf: Any) -> Any:
            parts = leaf.values if isinstance(leaf, DistributedValues) else [leaf]
            if isinstance(parts[0], IndexedSlices):
                raise NotImplementedError("`gather` takes tensors, and not `IndexedSlices`.")
            return combining.gather(extended._workers, parts, axis)

        return nest.map_structure(joined, value)

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, DistributedValues):
            return value.values
        if not nest.is_nested(value):
            return (value,)
        return tuple(_copies_at(position, value) for position in range(len(self.extended._devices)))

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        return inputs.split_batches(dataset, self.extended._devices, self.extended._workers)

    def distribute_datasets_from_function(self, dataset_fn: Callable[[InputContext], Any], options: Any = None) -> Any:
        workers = self.extended._workers
        dataset = traced(dataset_fn)(InputContext(workers.count, workers.number, self.num_replicas_in_sync))
        return inputs.deal_batches(dataset, self.extended._devices, workers)

    experimental_distribute_datasets_from_function = distribute_datasets_from_function

    def experimental_distribute_values_from_function(self, value_fn: Callable[[ValueContext], Any]) -> Any:
        count = self.num_replicas_in_sync
        values = [traced(value_fn)(ValueContext(replica._number, count)) for replica in self.extended._replicas]
        return regroup(values) if nest.is_nested(values[0]) or len(values) == 1 else PerReplica(values)

    def __deepcopy__(self, memo: dict[int, Any]) -> ReplicatedStrategy:
        """The copy of a model is distributed by the same strategy."""
        return self


def _copies_at(position: int, value: Any) -> Any:
    return map_values(lambda leaf: leaf.values[position] if isinstance(leaf, DistributedValues) else leaf, value)


_set_for_good: list[Any] = []


def experimental_set_strategy(strategy: Strategy | None) -> None:
    """Enter the scope of `strategy` for good, in place of the one that was set so before. `None` only leaves that."""
    if _set_for_good:
        _set_for_good.pop().__exit__(None, None, None)
    if has_strategy():
        raise RuntimeError("`experimental_set_strategy` cannot be called in the scope of a strategy.")
    if strategy is not None:
        _set_for_good.append(strategy.scope())
        _set_for_good[0].__enter__()
