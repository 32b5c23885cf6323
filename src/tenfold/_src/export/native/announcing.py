"""The traces that objects ask for while they list their children, as Keras 2's layers do for each mode.

Each is made once, in the form in which it is saved. One that calls another takes that one's graph.
"""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native import outlines
from tenfold._src.export.native.exporting import sources_of
from tenfold._src.export.native.functions import LoadedFunction
from tenfold._src.export.native.tracing import Outcome, Source, are_marked, is_put_back, trace_for_saving
from tenfold._src.ops.control.replay import replay
from tenfold._src.staging.concrete import ConcreteFunction, LazyConcrete, concretes_made_by
from tenfold._src.staging.journal.journal import Journal, journalling
from tenfold._src.staging.signature import Flattened
from tenfold._src.staging.stager import Request, Stager


class Announcements:
    """`traces` has those that were asked for, by the key of their source."""

    def __init__(self) -> None:
        self.traces: dict[Hashable, Outcome] = {}
        self._functions: set[Any] = set()
        self._later: list[Source] = []

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        with concretes_made_by(self._concrete):
            yield
        for source in self._later:
            self._trace(source)
        self._later.clear()

    def _concrete(self, stager: Stager, request: Request) -> ConcreteFunction:
        concrete: ConcreteFunction = LazyConcrete(stager, request)
        function = request.function
        if function.input_signature is None and not isinstance(function, LoadedFunction):
            stager.remember(request, request.flat.shapes())
            (source,) = sources_of(concrete)
            # A request with tensors was noted by a trace, which has met all the requests that this one would lead to.
            is_noted = any(isinstance(each, Tensor) for each in request.flat.tensors)
            if is_noted:
                self._later.append(source)
            elif self._trace(source).builds:
                # The live objects must have the variables that are saved.
                del self.traces[source.key]
                concrete = ConcreteFunction(stager, request)
                self._trace(source)
        return concrete

    def _trace(self, source: Source) -> Outcome:
        if source.key not in self.traces:
            self.traces[source.key] = trace_for_saving(source, {}, self._reuse)
            self._functions.add(source.function)
        return self.traces[source.key]

    def _reuse(self, journal: Journal, caller: Outcome, staged: Any, args: Any, kwargs: Any) -> Any:
        """The result of a call, if there is a trace for it that stores nothing and that the caller cannot affect."""
        if staged._function not in self._functions:
            return NotImplemented
        with journalling(None):
            request = Request(
                staged._function, staged._instance, args, kwargs, Flattened(args, kwargs, staged._instance)
            )
            (source,) = sources_of(LazyConcrete(staged._stager, request))
        known = self.traces.get(source.key)
        if known is None or known.error or known.changed or known.marks_results or are_marked(request.flat.tensors):
            return NotImplemented
        assert journal.reader is not None
        written = [place for key, (place, _) in journal.changes().items() if key in known.read]
        if not all(journal.reader.is_threads_own(each) or is_put_back(each, journal) for each in written):
            return NotImplemented
        caller.read |= known.read
        tensors = outlines.tensors_for(source.call[:2], (args, kwargs), "", False)
        return outlines.filled(known.result, iter(replay(known.graph, [*tensors, *known.captured])))
