"""What passes between a strategy and its replicas."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.specs import CompositeTensor, TypeSpec, type_spec_from_value
from tenfold._src.core.tensor import Tensor, TensorLike


class ReduceOp(enum.Enum):
    """How the replicas' values become one."""

    SUM = "SUM"
    MEAN = "MEAN"


def as_reduce_op(value: Any) -> ReduceOp:
    return ReduceOp(value.upper() if isinstance(value, str) else value)


class DistributedValues:
    """The base of values that have a part on each replica. The default strategy uses plain tensors."""

    _values: tuple[Any, ...]

    @property
    def values(self) -> tuple[Any, ...]:
        """The part on each of this worker's replicas."""
        return self._values

    def __repr__(self) -> str:
        parts = ",\n".join(
            f"  {number}: {value if isinstance(value, Tensor) else repr(value)!s}"
            for number, value in enumerate(self._values)
        )
        return f"{type(self).__name__}:{{\n{parts}\n}}"


class PerReplica(DistributedValues, CompositeTensor):
    """A value that differs from replica to replica."""

    def __init__(self, values: Sequence[Any]) -> None:
        self._values = tuple(values)

    @property
    def _type_spec(self) -> PerReplicaSpec:
        return PerReplicaSpec(*map(type_spec_from_value, self._values))

    def _plain_parts(self) -> tuple[Any, Sequence[Tensor]] | None:
        return (PerReplicaSpec, self._values) if all(isinstance(each, Tensor) for each in self._values) else None

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        if context.place is None or context.place.position is None:
            raise ValueError(
                "A `PerReplica` has a tensor for each replica, so it is not one tensor. "
                "Pass it to `strategy.run`, or combine it with `strategy.reduce` or `strategy.gather`."
            )
        return convert_to_tensor(self._values[context.place.position], dtype)


class Mirrored(PerReplica, TensorLike):
    """A value that is the same on every replica, and so can be used as one tensor."""

    dtype = property(lambda self: self._values[0].dtype)
    shape = property(lambda self: self._values[0].shape)

    def numpy(self) -> Any:
        return self._values[0].numpy()

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return convert_to_tensor(self._values[0], dtype)


class PerReplicaSpec(TypeSpec):
    """The spec of a `PerReplica`."""

    value_type = PerReplica

    def __init__(self, *value_specs: TypeSpec) -> None:
        self._value_specs = value_specs

    def _serialize(self) -> tuple[Any, ...]:
        return self._value_specs

    @property
    def _component_specs(self) -> tuple[TypeSpec, ...]:
        return self._value_specs

    def _to_components(self, value: PerReplica) -> tuple[Any, ...]:
        return value.values

    def _from_components(self, components: Any) -> PerReplica:
        return PerReplica(components)


def map_values(function: Callable[[Any], Any], value: Any) -> Any:
    """As `nest.map_structure`, but a structure in which nothing changes stays the same object."""
    if not nest.is_nested(value):
        return function(value)
    before = [child for _, child in nest.keyed_children(value)]
    after = [map_values(function, child) for child in before]
    return (
        value if all(a is b for a, b in zip(before, after, strict=True)) else made_in_trace(nest.rebuild(value, after))
    )


def select(position: int, value: Any) -> Any:
    """What the replica at `position` sees of a nest of values."""
    return map_values(lambda leaf: leaf.values[position] if isinstance(leaf, PerReplica) else leaf, value)


def container_of(value: Any) -> Any:
    """The distributed variable of which `value` is a copy, or `value` itself."""
    reference = getattr(value, "_distributed_container", None) if isinstance(value, TensorLike) else None
    container = None if reference is None else reference()
    return value if container is None else container


def regroup(values: Sequence[Any], kind: type[PerReplica] = PerReplica) -> Any:
    """One nest from one for each replica. A leaf that is the same object in them all stays as it is."""
    first = values[0]
    if all(each is first for each in values):
        return first
    if nest.is_nested(first):
        children = [nest.keyed_children(each) if type(each) is type(first) else None for each in values]
        keys = [None if each is None else [key for key, _ in each] for each in children]
        if any(each != keys[0] for each in keys):
            raise ValueError(f"The replicas must give values that are nested alike, but gave {values!r:.400}.")
        columns = zip(*[[child for _, child in each or ()] for each in children], strict=True)
        return made_in_trace(nest.rebuild(first, [regroup(column, kind) for column in columns]))
    container = container_of(first)
    return container if all(container_of(each) is container for each in values) else made_in_trace(kind(values))


@dataclasses.dataclass(frozen=True)
class InputContext:
    """Tells a function that makes a dataset which share of the input is its own."""

    num_input_pipelines: int = 1
    input_pipeline_id: int = 0
    num_replicas_in_sync: int = 1

    def get_per_replica_batch_size(self, global_batch_size: int) -> int:
        """Each replica's equal share of a batch."""
        share, left = divmod(global_batch_size, self.num_replicas_in_sync)
        if left:
            raise ValueError(
                f"{self.num_replicas_in_sync} replicas cannot share a batch of {global_batch_size} equally."
            )
        return share


@dataclasses.dataclass(frozen=True)
class ValueContext:
    """Tells a function that makes a replica's value which replica that is."""

    replica_id_in_sync_group: int = 0
    num_replicas_in_sync: int = 1
