"""One run of a graph that is fed and fetched bit by bit. Each of its operations runs at most once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.autodiff.call import GraphFunction
from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.resource import variables
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.v1.selection import NotFed, Selection, Values


def _split(fetches: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    return [x for x in fetches if isinstance(x, Tensor)], [x for x in fetches if not isinstance(x, Tensor)]


class PartialRun:
    """What `Session.partial_run_setup` gives."""

    def __init__(self, session: Any, feeds: Sequence[Any], fetches: Sequence[Any]) -> None:
        self.session = session
        try:
            self._selection = Selection(session.graph, feeds, *_split(fetches))
        except NotFed as error:
            raise errors.invalid(f"{error} List it in `feeds`.") from None
        self._left = {"fed": set(map(id, feeds)), "fetched": set(map(id, fetches))}
        self._values: Values = {}
        self._done: set[Any] = set()

    def advance(self, feeds: Sequence[Any], inputs: Sequence[Tensor], fetches: Sequence[Any]) -> list[Tensor]:
        """The values of those of `fetches` that are tensors."""
        for role, elements in (("fed", feeds), ("fetched", fetches)):
            if wrong := [each.name for each in elements if id(each) not in self._left[role]]:
                raise errors.invalid(f"{wrong[0]} has been {role} already, or was not given to `partial_run_setup`.")
        values, graph = self._values | dict(zip(map(id, feeds), inputs, strict=True)), Graph("session")
        with graph.active(), journalling(None):
            try:
                found = self._selection.advance(values, self._done, *_split(fetches))
            except NotFed as error:
                raise errors.invalid(str(error)) from None
            # A handle stays the graph's, since the session puts its own in place of that.
            made = {key: x for key, x in values.items() if isinstance(x, SymbolicTensor) and not x.dtype.element}
            graph.set_outputs([*made.values(), *(variables.read(x) if x.dtype.element else x for x in found)])
        results = GraphFunction(graph).run(list(map(self.session.own, graph.captured)))
        self._values = values | dict(zip(made, results, strict=False))
        self._left["fed"] -= set(map(id, feeds))
        self._left["fetched"] -= set(map(id, fetches))
        return list(results[len(made) :])
