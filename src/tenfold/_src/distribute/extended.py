"""The `extended` of a replicated strategy: making variables, running replicas, and reducing their values."""

from __future__ import annotations

import collections
import functools
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.placement import Device, placed_on
from tenfold._src.core.tensor import Tensor
from tenfold._src.distribute import combining, variables
from tenfold._src.distribute.place import Place, entered
from tenfold._src.distribute.replica import Replica
from tenfold._src.distribute.strategy import Keywords, Strategy, StrategyExtended, has_strategy
from tenfold._src.distribute.turns import take_turns
from tenfold._src.distribute.values import (
    DistributedValues,
    Mirrored,
    ReduceOp,
    as_reduce_op,
    container_of,
    regroup,
    select,
)
from tenfold._src.ops.array import stacking
from tenfold._src.ops.math import casting, reduction
from tenfold._src.staging.function import Function, Method
from tenfold._src.staging.hooks.calls import traced
from tenfold._src.state import creators


class ReplicatedExtended(StrategyExtended):
    def __init__(
        self, strategy: Strategy, devices: Sequence[Device], workers: combining.Workers, home: Device | None
    ) -> None:
        self._devices, self._workers, self._home = tuple(devices), workers, home
        self.worker_devices = tuple(device.name for device in devices)
        self.parameter_devices = (home.name,) if home else self.worker_devices
        self.should_checkpoint = self.should_save_summary = not workers.number
        # Keras 2 names a worker's scratch folder by this.
        self._task_id = workers.number
        first = workers.number * len(devices)
        self._replicas = [Replica(strategy, first + position, position) for position in range(len(devices))]
        self._has_plain_variables = home is not None and len(devices) == 1
        # A short last batch may leave a replica with no rows, which Keras 2's batch normalisation then allows for.
        self.experimental_enable_get_next_as_optional = home is None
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
            return variables.create(self._strategy, next_creator, request)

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

    def _reduce_columns(self, op: ReduceOp, columns: Sequence[Sequence[Any]]) -> list[Any]:
        return combining.reduce(self._workers, self._devices, op, columns)

    def _reduce(self, op: ReduceOp, leaves: Sequence[Any]) -> list[Any]:
        # The mean of a value that is the same everywhere is that value, with its dtype.
        is_settled = [
            op is ReduceOp.MEAN and not isinstance(leaf, DistributedValues) and self._workers.count == 1
            for leaf in leaves
        ]
        columns = [self._parts(leaf) for leaf, settled in zip(leaves, is_settled, strict=True) if not settled]
        reduced = iter(self._reduce_columns(op, columns))
        return [leaf if settled else next(reduced) for leaf, settled in zip(leaves, is_settled, strict=True)]

    def _reduce_along(self, op: ReduceOp, leaf: Any, axis: Any) -> Any:
        parts = list(map(convert_to_tensor, self._parts(leaf)))
        if self._workers.count > 1 and parts[0].dims == () and axis == 0:
            # Keras reduces its scalar metrics like this, and only between workers.
            parts = [part[None] for part in parts]
        columns = [self._beside_each(parts, lambda part: reduction.reduce_sum(part, axis))]
        if op is ReduceOp.SUM:
            return self._reduce_columns(ReduceOp.SUM, columns)[0]
        if not isinstance(axis, int):
            raise TypeError(f"For MEAN, `axis` must be an integer or None, but got {axis!r}.")
        columns.append(self._beside_each(parts, lambda x: casting.cast(stacking.size_along(x, axis), x.dtype)))
        total, count = self._reduce_columns(ReduceOp.SUM, columns)
        return total / count

    def _beside_each(self, parts: Sequence[Tensor], function: Callable[[Tensor], Tensor]) -> list[Tensor]:
        """`function` of each replica's part, on its accelerator if it has one."""
        results = []
        for part, device in zip(parts, itertools.cycle(self._devices)):
            with placed_on(device if device.is_accelerator else context.device):
                results.append(function(part))
        return results

    def value_container(self, value: Any) -> Any:
        return container_of(value)

    def _has_copies(self, v: Any) -> bool:
        is_own = isinstance(v, variables.DistributedVariable) and v.distribute_strategy is self._strategy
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
