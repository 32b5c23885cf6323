"""`init_scope`, entered while ops are being recorded. Its writes are made for good, unless it makes variables."""

import contextlib
import operator
from collections.abc import Hashable, Iterator
from typing import Any

from tenfold._src.core.context import context, graph_scope
from tenfold._src.ir.graph import current_graph
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.staging.journal.places import Contents, Place


class InitScope:
    def __init__(self) -> None:
        self.variables: list[VariableStorage] = []
        # While one is open: each place that it has written, what that held, and whether the trace had written it.
        self._writes: dict[Hashable, tuple[Place, object, bool]] | None = None

    def note_write(self, place: Place) -> None:
        if self._writes is not None and place.key not in self._writes and context.journal.predates_scope(place.owner):
            self._writes[place.key] = place, place.get(), context.journal.has_written(place)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """An abandoned trace must leave nothing half built, so a block that builds has its writes logged after all."""
        outer, graph = (self._writes, self.variables), current_graph()
        self._writes, self.variables = {}, []
        written, writes, made = self._writes, self._writes.values(), self.variables
        journal, first_entry = context.journal, len(context.journal._log)
        try:
            with graph_scope(None):
                yield
        finally:
            self._writes, self.variables = outer
            # The block may have worked out shapes in a graph of its own, where writes are logged.
            journal.forget(first_entry, written if made else None)
        if made and graph is not None:
            graph.created += made
            changes = [(place, place.get()) for place, _, _ in writes]
            for write in reversed(writes):
                context.journal.restore(*write)
            for change in changes:
                _write_again(*change)


def _write_again(place: Place, value: Any) -> None:
    journal, before = context.journal, place.get()
    if not isinstance(place, Contents):
        if value is not before:
            journal.write(place, value)
    elif isinstance(place.owner, list) and len(value) >= len(before) and all(map(operator.is_, before, value)):
        journal.extend(place.owner, value[len(before) :])
    else:
        journal.before_changing(place.owner)
        place.set(value)
