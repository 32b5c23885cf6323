"""What a function can ask of the other replicas, under a strategy that has several."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.op import Op
from tenfold._src.core.tensor import Tensor
from tenfold._src.distribute import combining
from tenfold._src.distribute.place import Place, entered
from tenfold._src.distribute.strategy import Keywords, ReplicaContext
from tenfold._src.distribute.turns import ReplicaThread
from tenfold._src.distribute.values import ReduceOp, as_reduce_op, select
from tenfold._src.ops.array import creation, gather, identity, stacking
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.math import reduction
from tenfold._src.ops.rules import Gradients


class Replica(ReplicaContext):
    """One of this worker's replicas."""

    strategy: Any

    def __init__(self, strategy: Any, number: int, position: int) -> None:
        super().__init__(strategy, number)
        self.place = Place(strategy, self, position)

    @property
    def devices(self) -> tuple[str]:
        """The name of this replica's device."""
        return (self.strategy.extended.worker_devices[self.place.position],)

    def merge_call(self, merge_fn: Callable[..., Any], args: Sequence[Any] = (), kwargs: Keywords = None) -> Any:
        if context.place is None or context.place.replica is not self:
            raise RuntimeError("`merge_call` is for a replica, but this code runs across replicas already.")
        if len(self.strategy.extended.worker_devices) == 1:
            return select(0, self.strategy.extended._merge(merge_fn, args, kwargs or {}))
        thread = threading.current_thread()
        assert isinstance(thread, ReplicaThread)
        return thread.meet(merge_fn, args, kwargs or {})

    def all_reduce(self, reduce_op: ReduceOp | str, value: Any, options: Any = None) -> Any:
        op = as_reduce_op(reduce_op)
        own: list[Any] = [
            x if x is None or isinstance(x, IndexedSlices) else convert_to_tensor(x) for x in nest.flatten(value)
        ]
        results = self._together(own, lambda columns: self.strategy.extended._reduce_columns(op, columns))
        dense = [i for i, each in enumerate(own) if isinstance(each, Tensor) and isinstance(results[i], Tensor)]
        _record(AllReduce, [own[i] for i in dense], [results[i] for i in dense], replica=self, reduce_op=op)
        return nest.pack_sequence_as(value, results)

    def all_gather(self, value: Any, axis: int, options: Any = None) -> Any:
        if any(isinstance(each, IndexedSlices) for each in nest.flatten(value)):
            raise NotImplementedError("`all_gather` takes tensors, and not `IndexedSlices`.")
        own, workers = list(map(convert_to_tensor, nest.flatten(value))), self.strategy.extended._workers
        results = self._together(own, lambda columns: [combining.gather(workers, each, axis) for each in columns])
        for part, whole in zip(own, results, strict=True):
            _record(AllGather, [part], [whole], replica=self, axis=axis)
        return nest.pack_sequence_as(value, results)

    def _together(self, own: list[Any], combine: Callable[[list[Any]], list[Any]]) -> list[Any]:
        """`combine` of the replicas' values, as new tensors that no tape has seen."""
        with graph_scope(context.graph):
            merged = self.merge_call(
                lambda strategy, *values: combine(list(map(strategy.extended._parts, values))), own
            )
            return [identity.identity(each) if isinstance(each, Tensor) else each for each in merged]


def _record(op: type[Op], inputs: Sequence[Tensor], outputs: list[Tensor], **attrs: Any) -> None:
    for recorder in context.recorders if inputs else ():
        recorder.record(op, inputs, outputs, attrs)


class AllReduce(Op):
    """How a replica's tapes know an `all_reduce`. Graphs hold its ops instead."""

    name = "AllReduce"
    multiple_results = True

    @staticmethod
    def gradient(upstreams: Any, results: Any, *inputs: Tensor, replica: Replica, reduce_op: ReduceOp) -> Gradients:
        filled = [creation.zeros_like(x) if each is None else each for each, x in zip(upstreams, results, strict=True)]
        with entered(replica.place):
            return [lambda each=each: each for each in replica.all_reduce(reduce_op, filled)]


class AllGather(Op):
    """How a replica's tapes know an `all_gather`."""

    name = "AllGather"

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, part: Tensor, *, replica: Replica, axis: int) -> Gradients:
        size = convert_to_tensor(stacking.size_along(part, axis))
        with entered(replica.place):
            start = reduction.reduce_sum(replica.all_gather(size[None], 0)[: replica._number])
            total = replica.all_reduce(ReduceOp.SUM, upstream)
        return (lambda: gather.gather(total, creation.range_(start, start + size), axis=axis),)
