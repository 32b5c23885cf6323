"""Variables that have a copy on each replica."""

from __future__ import annotations

import copy
import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.placement import Device, placed_on
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.distribute import combining
from tenfold._src.distribute.place import Place, entered
from tenfold._src.distribute.values import DistributedValues, ReduceOp, select
from tenfold._src.ops.array import scatter
from tenfold._src.ops.resource import assignment
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.state.creators import initial_tensor
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization

# `write(copy, *operands)` changes one copy. `combine(*columns)` gives the operands for them all, from each replica's.
Write = Callable[..., Any]
Combine = Callable[..., Sequence[Tensor]]

_FIRST_COUNTS = (VariableAggregation.ONLY_FIRST_REPLICA, VariableAggregation.NONE)


class DistributedVariable(DistributedValues, Variable):
    """On a replica it is that replica's copy. Anywhere else it is the first, and a write goes to them all."""

    def __init__(self, strategy: Any, copies: Sequence[Variable], devices: Sequence[Device]) -> None:
        self.distribute_strategy, self._homes = strategy, devices
        self._values, self._primary = tuple(copies), copies[0]
        self._constraint, self._aggregation = self._primary.constraint, self._primary.aggregation
        self._synchronization = self._primary.synchronization
        for each, device in zip(copies, devices, strict=True):
            each._storage.move_to(device)
            each._distributed_container = each._storage.owner = weakref.ref(self)  # type: ignore[attr-defined]

    def _place(self) -> Place:
        if context.is_undistributed:
            return Place(self.distribute_strategy, None, 0)
        place = context.place
        return place if place and place.strategy is self.distribute_strategy else Place(self.distribute_strategy)

    def _copies(self) -> Sequence[Variable]:
        return self._values

    def _here(self) -> Variable:
        return self._values[self._place().position or 0]

    @property
    def _storage(self) -> VariableStorage:  # type: ignore[override]
        return self._here()._storage

    @property
    def _handle(self) -> Tensor:  # type: ignore[override]
        return self._here()._handle

    @property
    def device(self) -> str:
        return self._here().device

    @property
    def _devices(self) -> tuple[str, ...]:
        """Keras 2's older optimisers prepare their constants for each of these."""
        return tuple(each.device for each in self._values)

    @property
    def name(self) -> str:
        return self._primary.name

    @property
    def _unique_id(self) -> str:
        return self._primary._unique_id

    @property
    def _spans_workers(self) -> bool:
        return self.distribute_strategy.extended._in_multi_worker_mode()

    def set_shape(self, shape: Any) -> None:
        for each in self._values:
            each.set_shape(shape)

    def assign(self, value: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        self._write(Variable.assign, self._aggregated, self._operand(value))
        return self if read_value else None

    def _step(self, op: type[assignment.Step], delta: Any) -> None:
        self._write(lambda each, by: each._step(op, by), self._aggregated, self._operand(delta))

    def _scatter_nd(self, op: type[scatter.Scatter], indices: Any, updates: Any, **attrs: Any) -> Self:
        def combine(indices: Sequence[Tensor], updates: Sequence[Tensor]) -> Sequence[Tensor]:
            if self._aggregation in _FIRST_COUNTS:
                return [*self._aggregated(indices), *self._aggregated(updates)]
            if op not in (scatter.ScatterAdd, scatter.ScatterSubtract):
                raise NotImplementedError(
                    f"Of the scatters, only those that add or subtract can be aggregated by {self._aggregation.name}."
                )
            workers, count = self.distribute_strategy.extended._workers, self.distribute_strategy.num_replicas_in_sync
            rows, values = (combining.gather(workers, parts, 0) for parts in (indices, updates))
            return rows, values / count if self._aggregation is VariableAggregation.MEAN else values

        def write(each: Variable, indices: Tensor, updates: Tensor) -> None:
            each._scatter_nd(op, indices, updates, **attrs)

        self._write(write, combine, convert_index(indices), self._operand(updates))
        return self

    def __getitem__(self, subscript: Any) -> Tensor:
        part = super().__getitem__(subscript)
        part.assign = functools.partial(_assign_part, weakref.ref(self), subscript)  # type: ignore[attr-defined]
        return part

    def _operand(self, value: Any) -> Tensor:
        return convert_to_tensor(value, self.dtype)

    def _write(self, write: Write, combine: Combine, *operands: Tensor) -> None:
        if self._place().position is None:
            self._write_all(write, *operands)
        else:
            write(self._here(), *operands)

    def _write_all(self, write: Write, *operands: Any) -> None:
        for position, device in enumerate(self._homes):
            with placed_on(device):
                write(self._values[position], *select(position, operands))

    def _aggregated(self, parts: Sequence[Any]) -> Sequence[Tensor]:
        extended = self.distribute_strategy.extended
        if self._aggregation in _FIRST_COUNTS:
            return [extended._workers.from_chief(convert_to_tensor(parts[0]))]
        return extended._reduce_columns(ReduceOp[self._aggregation.name], [parts])

    def _serialize_to_tensors(self) -> dict[str, Any]:
        with entered(Place(self.distribute_strategy)):
            return super()._serialize_to_tensors()

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        # A restore that has waited for this variable can happen on a replica.
        with entered(Place(self.distribute_strategy)):
            return super()._restore_from_tensors(restored_tensors)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copies = [_plain(each._snapshot(), each) for each in self._values]
        return type(self)(self.distribute_strategy, copies, self._homes)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds a plain variable, which loads under any strategy or none."""
        return _plain(self._snapshot(), self._primary).__reduce__()


def _plain(value: EagerTensor, model: Variable) -> Variable:
    twin = copy.copy(model)
    del twin._distributed_container  # type: ignore[attr-defined]
    twin._adopt(VariableStorage(model.dtype, model._storage.shape, value.buffer, model.name, model.trainable))
    return twin


def _assign_part(reference: Callable[[], Any], subscript: Any, val: Any, name: str | None = None) -> Variable:
    variable = reference()
    variable._write(lambda each, x: each[subscript].assign(x), variable._aggregated, variable._operand(val))
    return variable


class MirroredVariable(DistributedVariable):
    """Its copies stay equal: what the replicas write is aggregated first. With no aggregation, each writes its own."""

    @property
    def synchronization(self) -> VariableSynchronization:
        return VariableSynchronization.ON_WRITE

    def _writes_alone(self) -> bool:
        return self._aggregation is VariableAggregation.NONE

    def _write(self, write: Write, combine: Combine, *operands: Tensor) -> None:
        replica = self._place().replica
        if replica is None or self._writes_alone():
            super()._write(write, combine, *operands)
            return

        def for_all(strategy: Any, *grouped: Any) -> None:
            self._write_all(write, *combine(*map(strategy.extended._parts, grouped)))

        replica.merge_call(for_all, operands)


class AggregatingVariable(MirroredVariable):
    """All replicas share its one copy. With no aggregation, it is the first replica's writes that count."""

    def _here(self) -> Variable:
        return self._primary

    def _writes_alone(self) -> bool:
        return False


class SyncOnReadVariable(DistributedVariable):
    """Each replica reads and writes its own copy. A read from anywhere else aggregates them."""

    def read_value(self) -> Tensor:
        if self._place().position is not None:
            return super().read_value()
        if self._aggregation is VariableAggregation.NONE:
            raise ValueError(
                f"{self.name} has a value on each replica, and nothing says how to combine them. "
                "Make it with an `aggregation`, or read `strategy.experimental_local_results(variable)`."
            )
        return self._aggregated(self._values)[0]

    def _snapshot(self) -> EagerTensor:
        with graph_scope(None):
            return self.read_value()  # type: ignore[return-value]

    def _write_all(self, write: Write, *operands: Any) -> None:
        if self._aggregation is not VariableAggregation.SUM:
            super()._write_all(write, *operands)
            return
        if write is not Variable.assign:
            raise ValueError(
                f"{self.name} is the sum of its copies, so across replicas it can only be assigned as a whole. "
                "Update it inside `strategy.run`."
            )
        (total,), count = operands, self.distribute_strategy.num_replicas_in_sync
        share = total // count if self.dtype.is_integer else total / count
        super()._write_all(write, share)
        if self.dtype.is_integer and not self.distribute_strategy.extended._workers.number:
            self._primary.assign_add(total % count)


def create(strategy: Any, next_creator: Callable[..., Any], request: dict[str, Any]) -> Any:
    """Pass `request` on once for each replica. The initial value is computed once, and is the chief's."""
    synchronization = VariableSynchronization(request.get("synchronization") or 0)
    if synchronization is VariableSynchronization.NONE:
        raise ValueError("Under a strategy, `synchronization` must be AUTO, ON_WRITE or ON_READ, and not NONE.")
    given, extended = request.get("initial_value"), strategy.extended
    if given is None:
        return next_creator(**request)

    @functools.cache
    def initial_value() -> Tensor:
        return extended._workers.from_chief(initial_tensor(given, request.get("dtype")))

    shared = dict(request)
    # Otherwise the value stays as it was given, so that an outer creator can still choose its dtype.
    if callable(given) or extended._in_multi_worker_mode():
        shared["initial_value"] = initial_value if callable(given) else initial_value()
    primary = next_creator(**shared)
    if not isinstance(primary, Variable | ShardedVariable) or isinstance(primary, DistributedValues):
        return primary  # an outer creator has given something of its own
    if not primary.dtype.is_differentiable and request.get("aggregation") is VariableAggregation.MEAN:
        raise ValueError(f"A distributed variable of {primary.dtype.name} cannot be aggregated by MEAN.")
    on_read = synchronization is VariableSynchronization.ON_READ
    if extended._home is not None and not on_read:
        return _distributed(AggregatingVariable, strategy, [primary], [extended._home])
    names = [f"{primary._shared_name}/replica_{position}/" for position in range(1, len(extended._devices))]
    copies = [primary, *(next_creator(**shared | {"name": name}) for name in names)]
    if any(each is primary for each in copies[1:]):
        return primary
    return _distributed(SyncOnReadVariable if on_read else MirroredVariable, strategy, copies, extended._devices)


def _distributed(kind: type[DistributedVariable], strategy: Any, copies: Sequence[Any], devices: Any) -> Any:
    """If an outer creator has sharded the copies, it is each shard that is distributed."""
    if not isinstance(copies[0], ShardedVariable):
        return kind(strategy, copies, devices)
    return ShardedVariable([kind(strategy, shards, devices) for shards in zip(*copies, strict=True)], copies[0].name)
