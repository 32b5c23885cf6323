"""The record of ops from which tapes, accumulators and the gradients of graphs all work."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.backward import Totals, backpropagate, is_differentiable, unseen_nodes
from tenfold._src.core.context import context
from tenfold._src.core.op import Op, Record
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.graph import Node
from tenfold._src.ops.resource.variables import storage_of


class Recording:
    """The ops that depend on a set of watched tensors, in the order in which they were applied."""

    def __init__(self, watch_variables: bool) -> None:
        self.records: list[Record] = []
        self.watched: list[Tensor] = []
        # By identity: the nodes that a branch or loop added while this was stopped.
        self.unseen: dict[int, Node] = {}
        self._watch_variables = watch_variables
        # By identity, which is safe since the two lists keep everything alive.
        self._tracked: set[int] = set()

    def watch(self, tensor: Tensor) -> None:
        if id(tensor) not in self._tracked:
            self._tracked.add(id(tensor))
            self.watched.append(tensor)

    def knows(self, tensor: Tensor) -> bool:
        # A branch or a loop can gain results after it was recorded, so its node stands for them.
        return id(tensor) in self._tracked or id(getattr(tensor, "node", None)) in self._tracked

    def has_recorded(self, node: Node) -> bool:
        return id(node) in self._tracked

    def tracks(self, tensor: Tensor) -> bool:
        if self.knows(tensor):
            return True
        if self._watch_variables and tensor.dtype.element and (storage := storage_of(tensor)) and storage.trainable:
            self.watch(tensor)
            return True
        return False

    def record(self, op: type[Op], inputs: Sequence[Tensor], outputs: list[Tensor], attrs: dict[str, Any]) -> None:
        tracked, relevant = self._tracked, False
        for tensor in inputs:
            if id(tensor) in tracked or (
                (type(tensor) is not EagerTensor or tensor.dtype.element) and self.tracks(tensor)
            ):
                relevant = True
        if relevant and outputs and is_differentiable(op):
            self.records.append(Record(op, inputs, outputs, attrs))
            tracked.update([id(output) for output in outputs if output.dtype.is_differentiable])
            if "graphs" in attrs:
                tracked.add(id(outputs[0].node))  # type: ignore[attr-defined]

    def gradients(self, seeds: Sequence[tuple[Tensor, Any]], sources: Sequence[Tensor]) -> list[Any]:
        totals = Totals(seeds)
        known = [source for source in sources if self.knows(source) or source in totals]
        token = unseen_nodes.set(self.unseen)
        try:
            found = dict(zip(map(id, known), backpropagate(self.records, totals, known), strict=True))
        finally:
            unseen_nodes.reset(token)
        return [found.get(id(source)) for source in sources]

    @property
    def listening(self) -> bool:
        return self in context.recorders

    def start(self) -> None:
        context.recorders += (self,)

    def stop(self) -> None:
        context.recorders = tuple(recorder for recorder in context.recorders if recorder is not self)
