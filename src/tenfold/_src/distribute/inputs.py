"""Distributed datasets: a last stage whose elements hold a batch for each of this worker's replicas."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.backend import routing
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.placement import Device
from tenfold._src.core.shapes import least
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import composites, iterator
from tenfold._src.data.dataset import Dataset, made, require_datasets
from tenfold._src.data.options import AutoShardPolicy
from tenfold._src.data.stage import INFINITE, UNKNOWN, Pass, Stage, Transformation, stays_ended, stream
from tenfold._src.data.structure import Element, NoneTensorSpec, Structure
from tenfold._src.distribute.combining import Workers
from tenfold._src.distribute.file_shards import own_files
from tenfold._src.distribute.values import PerReplicaSpec
from tenfold._src.ops.array.rows import blank
from tenfold._src.ops.sparse import arranging
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor

# The batches of this worker's replicas for one step.
Step = Sequence[Element]


class DistributedIterator(iterator.Iterator):
    """One pass over a `DistributedDataset`."""


class DistributedDataset:
    """What a strategy makes of a dataset. Pass each of its elements to `strategy.run`."""

    def __init__(self, steps: Dataset) -> None:
        self._steps = steps

    @property
    def element_spec(self) -> Any:
        """The specs of each element."""
        return self._steps.element_spec

    @property
    def cardinality(self) -> Any:
        """The number of steps, as `Dataset.cardinality` gives it."""
        return self._steps.cardinality().array[()]

    def __iter__(self) -> DistributedIterator:
        return DistributedIterator(iter(self._steps)._variant_tensor, self._steps._structure, self)

    def __tf_iterate__(self) -> Callable[[], tuple[Tensor, Any]]:
        return self._steps.__tf_iterate__()

    def reduce(self, initial_state: Any, reduce_func: Callable[[Any, Any], Any]) -> Any:
        """Fold `reduce_func(state, element)` over the elements."""
        return self._steps.reduce(initial_state, reduce_func)


def split_batches(dataset: Dataset, devices: Sequence[Device], workers: Workers) -> DistributedDataset:
    """Cut each batch into a part for each replica of each worker."""
    require_datasets([dataset], "`dataset`")
    replicas = len(devices)
    policy, parts = dataset.options().experimental_distribute.auto_shard_policy, replicas * workers.count
    if parts == 1:
        return DistributedDataset(dataset)
    # Whether this worker's batches are all its own, so that it need not pass over any parts of them.
    takes_all = workers.count > 1 and policy is not AutoShardPolicy.DATA
    if takes_all and policy is not AutoShardPolicy.OFF:
        sharded = None if policy is AutoShardPolicy.HINT else own_files(dataset, workers)
        if sharded is None and policy is not AutoShardPolicy.AUTO:
            raise errors.invalid(
                f"This dataset cannot be sharded by {policy.name}. HINT is not supported, and FILE needs a file for "
                "each worker, and no `cache`, `zip` or `concatenate`.\n\nUse `AutoShardPolicy.DATA`, or call "
                "`Dataset.shard` in `distribute_datasets_from_function`."
            )
        dataset, takes_all = (dataset, False) if sharded is None else (sharded, True)
    structure = dataset._structure
    part = structure.with_leaves(_part_spec(leaf, parts) for leaf in structure.leaves)
    cut = made(_Cut, part, dataset, structure, parts)
    if takes_all:
        return deal_batches(cut, devices, workers)
    mine = slice(workers.number * replicas, (workers.number + 1) * replicas)
    return DistributedDataset(made(_Share, _grouped(part, replicas), cut, part, parts, mine, devices))


def deal_batches(dataset: Dataset, devices: Sequence[Device], workers: Workers) -> DistributedDataset:
    """Give the batches to this worker's replicas in turn."""
    require_datasets([dataset], "What `dataset_fn` returns")
    replicas = len(devices)
    if replicas * workers.count == 1:
        return DistributedDataset(dataset)
    structure = dataset._structure
    count = int(dataset.cardinality().array) if workers.count == 1 and context.graph is None else UNKNOWN
    # Unless the batches go round exactly, the last step has empty ones.
    is_even = count == INFINITE or (count >= 0 and not count % replicas)
    part = structure if is_even else structure.with_leaves(map(_any_length, structure.leaves))
    return DistributedDataset(made(_Deal, _grouped(part, replicas), dataset, structure, devices, workers))


def _has_rows(spec: Any) -> bool:
    return hasattr(spec, "shape") and spec.shape.rank != 0


def _any_length(spec: Any) -> Any:
    return spec._unbatch()._batch(None) if _has_rows(spec) else spec


def _part_spec(spec: Any, parts: int) -> Any:
    if isinstance(spec, NoneTensorSpec):
        return spec
    if not _has_rows(spec):
        raise ValueError(f"Replicas share out batches, but this dataset holds {spec}. Call `batch` on it first.")
    size = spec.shape[0] if spec.shape.rank else None
    return spec._unbatch()._batch(None if size is None or size % parts else size // parts)


def _grouped(part: Structure, replicas: int) -> Structure:
    if replicas == 1:
        return part
    return part.with_leaves(
        x if isinstance(x, NoneTensorSpec) else PerReplicaSpec(*[x] * replicas) for x in part.leaves
    )


def _flat(structure: Structure, step: Step, devices: Sequence[Device]) -> Element:
    """The values of a step, in the order of its grouped structure. Each belongs to its replica's device."""
    placed = [
        [routing.router.move(array, device) for array in batch] if device.is_accelerator else batch
        for batch, device in zip(step, devices, strict=True)
    ]
    return tuple([value for span in structure.spans for batch in placed for value in batch[span]])


def _rows(structure: Structure, batch: Element, which: Callable[[int], slice]) -> Element:
    """The rows `which(length)` of each leaf of a batch."""
    if composites.is_dense(structure):
        return tuple([array[which(len(array))] for array in batch])
    arrays: list[Any] = []
    with graph_scope(None):
        for spec, span in zip(structure.leaves, structure.spans, strict=True):
            if not isinstance(spec, NoneTensorSpec):
                leaf = Structure(spec)
                arrays += [tensor.array for tensor in leaf.tensors(_leaf_rows(leaf.value(batch[span]), which))]
    return tuple(arrays)


def _leaf_rows(leaf: Any, which: Callable[[int], slice]) -> Any:
    if not isinstance(leaf, SparseTensor):
        return leaf[which(int(leaf.nrows()) if hasattr(leaf, "nrows") else len(leaf))]
    length, *sizes = leaf.dense_shape.array.tolist()
    rows = range(length)[which(length)]
    return arranging.slice_(leaf, [rows.start] + [0] * len(sizes), [len(rows), *sizes])


class _Cut(Transformation):
    """As in TensorFlow, the parts have the same size, rounded up, for as long as the batch lasts."""

    def __init__(self, source: Stage, structure: Structure, parts: int) -> None:
        super().__init__(source)
        self._structure, self._parts = structure, parts

    def open(self, saved: Any = None) -> Pass:
        source, rest = saved or (None, [])
        (batches, state), waiting = self.source.open(source), list(rest)

        def step() -> Element:
            if not waiting:
                waiting.extend(self._cut(next(batches)))
            return waiting.pop(0)

        return Pass(stream(step), lambda: [state(), list(waiting)])

    def _cut(self, batch: Element) -> list[Element]:
        if composites.is_dense(self._structure) and not all(array.ndim for array in batch):
            raise errors.invalid("Replicas share out batches, but this dataset gives a scalar.\n\nCall `batch` on it.")

        return [_rows(self._structure, batch, functools.partial(self._part, number)) for number in range(self._parts)]

    def _part(self, number: int, length: int) -> slice:
        size = -(-length // self._parts)
        return slice(number * size, (number + 1) * size)

    def count_for(self, count: int) -> int:
        return count * self._parts


class _Share(Transformation):
    """Every worker reads every batch, and keeps its own parts. So they all end together."""

    def __init__(self, source: Stage, structure: Structure, parts: int, mine: slice, devices: Sequence[Device]) -> None:
        super().__init__(source)
        self._structure, self._parts, self._mine, self._devices = structure, parts, mine, devices

    def open(self, saved: Any = None) -> Pass:
        groups = self.source.open(saved).grouped(self._parts)
        return groups.mapped(lambda group: _flat(self._structure, group[self._mine], self._devices))

    def count_for(self, count: int) -> int:
        return count // self._parts


class _Deal(Transformation):
    """A replica whose input has ended gets empty batches, until that of every worker has."""

    def __init__(self, source: Stage, structure: Structure, devices: Sequence[Device], workers: Workers) -> None:
        super().__init__(source)
        self._structure, self._devices, self._replicas, self._workers = structure, devices, len(devices), workers
        self._can_be_empty = all(_has_rows(x) or isinstance(x, NoneTensorSpec) for x in structure.leaves)

    @stays_ended
    def open(self, saved: Any = None) -> Pass:
        source, latest = saved or (None, [])
        (groups, state), last = self.source.open(source).grouped(self._replicas), list(latest)

        def step() -> Element | None:
            group: list[Element] = next(groups, [])
            with graph_scope(None):
                (found,) = self._workers.sum([convert_to_tensor(len(group), dtypes.int32)])
            if found.array < (1 if self._can_be_empty else self._replicas * self._workers.count):
                return None
            last[:] = group[-1:] or last
            if len(group) < self._replicas:
                group += [self._empty(last)] * (self._replicas - len(group))
            return _flat(self._structure, group, self._devices)

        return Pass(stream(step), lambda: [state(), list(last)])

    def is_self_contained(self) -> bool:
        return self._workers.count == 1

    def _empty(self, last: Sequence[Element]) -> Element:
        if last:
            return _rows(self._structure, last[0], lambda length: slice(0))
        if not composites.is_dense(self._structure):
            raise errors.invalid("A worker has no input at all, so it cannot make empty ragged or sparse batches.")
        pairs = zip(self._structure.shapes, self._structure.dtypes, strict=True)
        return tuple([blank(np, [0, *least(shape)[1:]], dtype.numpy) for shape, dtype in pairs])

    def cardinality(self) -> int:
        return super().cardinality() if self._workers.count == 1 else UNKNOWN

    def count_for(self, count: int) -> int:
        return -(-count // self._replicas) if self._can_be_empty else count // self._replicas
