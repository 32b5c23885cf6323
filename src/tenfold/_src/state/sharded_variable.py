"""`ShardedVariable`: several variables that act as one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from tenfold._src.core import shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.sharded import Sharded
from tenfold._src.core.specs import CompositeTensor, TensorSpec, TypeSpec
from tenfold._src.core.tensor import Tensor, TensorLike
from tenfold._src.ops.array import creation, gather, rows, scatter, stacking
from tenfold._src.state.rows import RowAccess
from tenfold._src.state.trackable import Trackable
from tenfold._src.state.variable import Variable


def _of_the_first_shard(name: str) -> Any:
    return property(lambda self: getattr(self._variables[0], name))


class ShardedVariable(Sharded, TensorLike, RowAccess, Trackable, CompositeTensor):
    """One variable whose rows are spread over `variables`, in order. They may have any numbers of rows.

    Ops, tapes, optimisers and checkpoints see the whole. Gathers and scatters touch only the rows that they name.
    `Module.variables` and iteration give the shards.
    """

    __hash__ = object.__hash__
    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = Variable._not_in_place
    is_sharded_variable = True
    trainable = _of_the_first_shard("trainable")
    constraint = _of_the_first_shard("constraint")
    synchronization = _of_the_first_shard("synchronization")
    aggregation = _of_the_first_shard("aggregation")
    device = _of_the_first_shard("device")

    def __init__(self, variables: Sequence[Variable], name: str = "ShardedVariable") -> None:
        _check_shards(variables)
        self._variables = tuple(variables)
        self._name = name
        self._starts = tuple(itertools.accumulate((shard.shape[0] for shard in variables), initial=0))

    @property
    def variables(self) -> list[Variable]:
        """The shards."""
        return list(self._variables)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variables)

    def _spans(self) -> Iterator[tuple[Variable, int, int]]:
        return zip(self._variables, self._starts, self._starts[1:], strict=False)

    @property
    def name(self) -> str:
        return self._name

    @property
    def _shared_name(self) -> str:
        return self._name.removesuffix(":0")

    @property
    def _unique_id(self) -> str:
        return f"{self._variables[0]._unique_id}/sharded"

    @property
    def dtype(self) -> DType:
        return self._variables[0].dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape([self._starts[-1], *self._variables[0].shape[1:]])

    def get_shape(self) -> TensorShape:
        return self.shape

    def read_value(self) -> Tensor:
        """The whole value, which takes a copy of every shard."""
        return stacking.concat(self.variables, 0)

    def value(self) -> Tensor:
        """The whole value."""
        return self.read_value()

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return self.read_value()

    def numpy(self) -> Any:
        """The whole value as a NumPy array."""
        return np.concatenate([shard.numpy() for shard in self._variables])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __getitem__(self, subscript: Any) -> Tensor:
        first, *rest = subscript if isinstance(subscript, tuple) and subscript else (subscript,)
        count = self._starts[-1]
        if type(first) is int and -count <= first < count:
            return gather.gather(self, first % count)[tuple(rest)]
        if isinstance(first, slice) and {type(end) for end in (first.start, first.stop, first.step)} <= _STATIC:
            begin, end, step = first.indices(count)
            if step == 1 and begin < end:
                spans = [(shard, start) for shard, start, stop in self._spans() if start < end and begin < stop]
                parts = [shard[(slice(max(begin - start, 0), end - start), *rest)] for shard, start in spans]
                return stacking.concat(parts, 0)
        return self.read_value()[subscript]

    def _parts_of(self, value: Any) -> Iterator[tuple[Variable, Tensor]]:
        """Each shard, with its rows of a value for the whole."""
        tensor = convert_to_tensor(value, self.dtype)
        if not shapes.compatible(tensor.dims, tuple(self.shape)):
            raise ValueError(f"{self.name} needs a value of its own shape, {self.shape}, but got {tensor.shape}.")
        parts = stacking.split(tensor, [stop - start for _, start, stop in self._spans()])
        return zip(self._variables, parts, strict=True)

    def _write(self, method: str, value: Any, read_value: bool) -> Self | None:
        for shard, part in self._parts_of(value):
            getattr(shard, method)(part)
        return self if read_value else None

    def assign(self, value: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Replace the whole value, one shard after another."""
        return self._write("assign", value, read_value)

    def assign_add(self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Add `delta`, which has the shape of the whole."""
        return self._write("assign_add", delta, read_value)

    def assign_sub(self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Subtract `delta`, which has the shape of the whole."""
        return self._write("assign_sub", delta, read_value)

    def _scatter_nd(self, op: type[scatter.Scatter], indices: Any, updates: Any, **attrs: Any) -> Self:
        indices, updates = convert_index(indices), convert_to_tensor(updates, self.dtype)
        if attrs.get("batch_dims"):
            for shard, start, stop in self._spans():
                shard._scatter_nd(op, indices[start:stop], updates[start:stop], **attrs)
            return self
        depth = indices.shape[-1] if indices.ndim else None
        if not depth:
            raise ValueError(f"The last axis of `indices` must hold a known number of coordinates: {indices.shape}.")
        # Each shard ignores indices outside its own rows, so the indices are checked first, against an empty table.
        apply(gather.GatherNd, creation.zeros([*self.shape[:depth], 0]), indices)
        for shard, start, _ in self._spans():
            shard._scatter_nd(op, indices - ([start] + [0] * (depth - 1)), updates, skip=rows.OUT_OF_RANGE)
        return self

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"VARIABLE_VALUE": self}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        for shard, part in self._parts_of(restored_tensors["VARIABLE_VALUE"]):
            shard._restore_from_tensors({"VARIABLE_VALUE": part})
        return self

    @property
    def _type_spec(self) -> ShardedVariableSpec:
        return ShardedVariableSpec(self._name, *(TensorSpec(shard.shape, shard.dtype) for shard in self._variables))

    def __repr__(self) -> str:
        counts = [stop - start for _, start, stop in self._spans()]
        return f"<ShardedVariable '{self.name}' shape={self.shape} dtype={self.dtype.name} rows={counts}>"


_STATIC = {int, type(None)}


def _check_shards(shards: Any) -> None:
    if not isinstance(shards, Sequence) or not shards or not all(isinstance(shard, Variable) for shard in shards):
        raise TypeError(f"`variables` must be a list of one or more `tf.Variable`s, but got {shards!r}.")
    sizes = [shard.shape for shard in shards]
    if not all(size.rank and size.is_fully_defined() and size[1:] == sizes[0][1:] for size in sizes):
        raise ValueError(
            "Shards must have fully known shapes of rank 1 or more, which differ only along the first axis, "
            f"but they have the shapes {', '.join(map(str, sizes))}."
        )
    if len({shard.dtype for shard in shards}) > 1:
        raise ValueError(f"Shards must have one dtype, but have {[shard.dtype.name for shard in shards]}.")
    if len({shard.trainable for shard in shards}) > 1:
        raise ValueError("Either every shard must be trainable, or none.")
    if len(set(map(id, shards))) < len(shards):
        raise ValueError("Each shard must be a variable of its own, but one is listed twice.")


class ShardedVariableSpec(TypeSpec):
    """Describes a sharded variable by its name and its shards."""

    __slots__ = ("_name", "_shards")

    def __init__(self, name: str, *shards: TensorSpec) -> None:
        self._name, self._shards = name, shards

    @property
    def value_type(self) -> type:
        return ShardedVariable

    def _serialize(self) -> tuple[Any, ...]:
        return self._name, *self._shards

    @property
    def _component_specs(self) -> tuple[TensorSpec, ...]:
        return self._shards

    def _to_components(self, value: ShardedVariable) -> tuple[Variable, ...]:
        return value._variables

    def _from_components(self, components: Any) -> Any:
        """Where the shards have been read, as when a staged function returns them, this is the whole value."""
        if all(isinstance(part, Variable) for part in components):
            return ShardedVariable(components, self._name)
        return stacking.concat(list(components), 0)
