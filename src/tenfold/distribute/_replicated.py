"""What all strategies that have replicas on devices share."""

from __future__ import annotations

import collections
import contextlib
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold.core import nest
from tenfold.core.context import context
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.placement import Device, placed_on
from tenfold.distribute import _combining, _input, _variables
from tenfold.distribute._place import Place, entered
from tenfold.distribute._replica import Replica
from tenfold.distribute._strategy import Keywords, Strategy, StrategyExtended, get_strategy, has_strategy
from tenfold.distribute._turns import take_turns
from tenfold.distribute._values import (
    DistributedValues,
    InputContext,
    Mirrored,
    PerReplica,
    ReduceOp,
    ValueContext,
    as_reduce_op,
    container_of,
    map_values,
    regroup,
    select,
)
from tenfold.ops import casting, reduction, stacking
from tenfold.ops.indexed_slices import IndexedSlices
from tenfold.staging.function import Function, Method
from tenfold.staging.hooks.calls import traced
from tenfold.state import creators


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
        self, devices: Sequence[Device], workers: _combining.Workers | None = None, home: Device | None = None
    ) -> None:
        """With a `home`, variables are kept there once, and are not mirrored."""
        super().__init__(ReplicatedExtended(self, devices, workers or _combining.Workers(), home))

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
            return _combining.gather(extended._workers, parts, axis)

        return nest.map_structure(joined, value)

    def experimental_local_results(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, DistributedValues):
            return value.values
        if not nest.is_nested(value):
            return (value,)
        return tuple(_copies_at(position, value) for position in range(len(self.extended._devices)))

    def experimental_distribute_dataset(self, dataset: Any, options: Any = None) -> Any:
        return _input.split_batches(dataset, len(self.extended._devices), self.extended._workers)

    def distribute_datasets_from_function(self, dataset_fn: Callable[[InputContext], Any], options: Any = None) -> Any:
        workers = self.extended._workers
        dataset = traced(dataset_fn)(InputContext(workers.count, workers.number, self.num_replicas_in_sync))
        return _input.deal_batches(dataset, len(self.extended._devices), workers)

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


class ReplicatedExtended(StrategyExtended):
    def __init__(
        self, strategy: Strategy, devices: Sequence[Device], workers: _combining.Workers, home: Device | None
    ) -> None:
        self._devices, self._workers, self._home = tuple(devices), workers, home
        self.worker_devices = tuple(device.name for device in devices)
        self.parameter_devices = (home.name,) if home else self.worker_devices
        self.should_checkpoint = self.should_save_summary = not workers.number
        first = workers.number * len(devices)
        self._replicas = [Replica(strategy, first + position, position) for position in range(len(devices))]
        self._has_plain_variables = home is not None and len(devices) == 1
        self._staged: dict[Any, Function] = {}

    def _in_multi_worker_mode(self) -> bool:
        return self._workers.count > 1

    def _create(self, next_creator: Callable[..., Any], **request: Any) -> Any:
        """This strategy's variable creator."""
        request.pop("colocate_with", None)
        if request.pop("skip_mirrored_creator", False) or context.is_undistributed:
            return next_creator(**request)
        with placed_on(self._home or self._devices[0]):
            if self._has_plain_variables:
                return next_creator(**request)
            return _variables.create(self._strategy, next_creator, request)

    def _require_across_replicas(self, method: str) -> None:
        if has_strategy() and context.place.replica is not None:
            raise RuntimeError(
                f"`{method}` works across replicas, but this code runs on one. "
                "Use `all_reduce`, `all_gather` or `merge_call` of `tf.distribute.get_replica_context()`."
            )

    def call_for_each_replica(self, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None) -> Any:
        self._require_across_replicas("run")
        if context.is_undistributed and self._strategy.num_replicas_in_sync > 1:
            raise ValueError(
                "A function that calls `strategy.run` cannot be saved, since a saved model has no replicas. "
                "Save the function that each replica runs."
            )
        if context.graph is not None or len(self._devices) == 1 or not isinstance(fn, Function | Method):
            return self._on_replicas(fn, tuple(args), dict(kwargs or {}))
        # The replicas of a staged function are traced together, so that they can meet, and can run at once.
        options: dict[str, Any] = {
            "jit_compile": fn.jit_compile,
            "reduce_retracing": fn.reduce_retracing,
            "strict": fn._strict,
        }
        key = tuple(options.values())
        if key not in self._staged:
            self._staged[key] = Function(self._on_replicas, **options)
            self._staged[key].name = "strategy.run"
        return self._staged[key](fn, tuple(args), dict(kwargs or {}))

    def _on_replicas(self, fn: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        made: dict[str, list[Any]] = collections.defaultdict(list)

        def work(position: int) -> Any:
            own_args, own_kwargs = select(position, (args, kwargs))
            sharing = creators.variable_creator_scope(_sharing_creator(made, position))
            with entered(self._replicas[position].place), placed_on(self._devices[position]), sharing:
                return traced(fn)(*own_args, **own_kwargs)

        if len(self._devices) == 1:
            return work(0)
        return regroup(take_turns([functools.partial(work, i) for i in range(len(self._devices))], self._merge))

    def _merge(self, fn: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        with entered(Place(self._strategy)):
            return traced(fn)(self._strategy, *args, **kwargs)

    def update(
        self, var: Any, fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None, group: bool = True
    ) -> Any:
        if has_strategy() and context.place.replica is not None:
            return context.place.replica.merge_call(
                lambda _, v, a, k: self.update(v, fn, a, k, group), (var, args, kwargs)
            )
        results = []
        for position, each in enumerate(var.values if self._has_copies(var) else [var]):
            own_args, own_kwargs = select(position, (args, kwargs or {}))
            place = Place(self._strategy, None, position if self._has_copies(var) else None)
            with entered(place), placed_on(self._devices[position]):
                results.append(traced(fn)(each, *own_args, **own_kwargs))
        merged = regroup(results, Mirrored)
        return merged if group else nest.map_structure(self._strategy.experimental_local_results, merged)

    def reduce_to(self, reduce_op: ReduceOp | str, value: Any, destinations: Any, options: Any = None) -> Any:
        return self.batch_reduce_to(reduce_op, [(value, destinations)])[0]

    def batch_reduce_to(
        self, reduce_op: ReduceOp | str, value_destination_pairs: Sequence[tuple[Any, Any]], options: Any = None
    ) -> list[Any]:
        self._require_across_replicas("reduce_to")
        pairs = list(value_destination_pairs)
        totals = self._reduce(as_reduce_op(reduce_op), [value for value, _ in pairs])
        return [self.broadcast_to(total, place) for total, (_, place) in zip(totals, pairs, strict=True)]

    def broadcast_to(self, tensor: Any, destinations: Any) -> Any:
        """`tensor` on each replica that has a part of `destinations`."""
        count = len(destinations.values) if isinstance(destinations, DistributedValues) else 1
        return Mirrored([tensor] * count) if count > 1 else tensor

    def _parts(self, value: Any) -> Sequence[Any]:
        """Each local replica's part of a leaf."""
        return value.values if isinstance(value, DistributedValues) else [value] * len(self._devices)

    def _reduce(self, op: ReduceOp, leaves: Sequence[Any]) -> list[Any]:
        # The mean of a value that is the same everywhere is that value, with its dtype.
        is_settled = [
            op is ReduceOp.MEAN and not isinstance(leaf, DistributedValues) and self._workers.count == 1
            for leaf in leaves
        ]
        columns = [self._parts(leaf) for leaf, settled in zip(leaves, is_settled, strict=True) if not settled]
        reduced = iter(_combining.reduce(self._workers, op, columns))
        return [leaf if settled else next(reduced) for leaf, settled in zip(leaves, is_settled, strict=True)]

    def _reduce_along(self, op: ReduceOp, leaf: Any, axis: Any) -> Any:
        parts = list(map(convert_to_tensor, self._parts(leaf)))
        if self._workers.count > 1 and parts[0].dims == () and axis == 0:
            # Keras reduces its scalar metrics like this, and only between workers.
            parts = [part[None] for part in parts]
        columns = [[reduction.reduce_sum(part, axis) for part in parts]]
        if op is ReduceOp.SUM:
            return _combining.reduce(self._workers, ReduceOp.SUM, columns)[0]
        if not isinstance(axis, int):
            raise TypeError(f"For MEAN, `axis` must be an integer or None, but got {axis!r}.")
        columns.append([casting.cast(stacking.size_along(part, axis), part.dtype) for part in parts])
        total, count = _combining.reduce(self._workers, ReduceOp.SUM, columns)
        return total / count

    def value_container(self, value: Any) -> Any:
        return container_of(value)

    def _has_copies(self, v: Any) -> bool:
        is_own = isinstance(v, _variables.DistributedVariable) and v.distribute_strategy is self._strategy
        return is_own and not context.is_undistributed

    def variable_created_in_scope(self, v: Any) -> bool:
        return self._has_copies(container_of(v)) or self._has_plain_variables


def _sharing_creator(made: dict[str, list[Any]], position: int) -> Callable[..., Any]:
    """The first replica makes variables. Each of the others gets, in order, those that it made under the same name."""
    taken: collections.Counter[str] = collections.Counter()

    def creator(next_creator: Callable[..., Any], **request: Any) -> Any:
        if request.get("skip_mirrored_creator"):
            return next_creator(**request)
        name = re.sub(r"_\d+(?=/|$)", "", str(request.get("name")))
        if not position:
            made[name].append(next_creator(**request))
        elif taken[name] >= len(made[name]):
            raise RuntimeError(
                f"Replica {position} makes a variable (name={request.get('name')!r}) that the first has not made. "
                "Make it in `strategy.scope()`, before the replicas run."
            )
        taken[name] += 1
        return made[name][taken[name] - 1]

    return creator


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
