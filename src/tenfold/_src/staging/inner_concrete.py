"""`get_concrete_function` inside a trace, where the function may close over that trace's tensors."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.shapes import as_shape
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.staging.concrete import ConcreteFunction, LazyConcrete
from tenfold._src.staging.flow.building import builds, take_plain_stores
from tenfold._src.staging.flow.state import LocalVariables, put_all, trace_block
from tenfold._src.staging.journal.journal import any_journal
from tenfold._src.staging.journal.places import Attribute
from tenfold._src.staging.recording import as_result
from tenfold._src.staging.signature import Kind, rebuild
from tenfold._src.staging.stager import Request, Stager, labelled


class InnerConcrete(LazyConcrete):
    """It is traced as a branch that is never taken, so the trace around it guards what it reads.

    That tells what it returns, and a call inlines it. It gets a trace of its own once anything else is asked of it.
    """

    def __init__(self, stager: Stager, request: Request) -> None:
        super().__init__(stager, request)
        journal, graph = context.journal, Graph(self.name, current_graph())
        with graph.active(), journal.questions.suspended():
            block = trace_block(journal, LocalVariables(), lambda: self._call_on_placeholders(graph))
        if builds(journal, block):
            put_all(journal, take_plain_stores(journal, block))
        stager.note_inlined()
        journal.set_temporarily(Attribute(self, "_inner_result"), block.result)

    def _call_on_placeholders(self, graph: Graph) -> object:
        def leaf(kind: Kind, value: Any, label: str) -> object:
            return graph.placeholder(value.dtype, as_shape(value.shape)) if kind is Kind.TENSOR else value

        request = self._request
        values = [rebuild(value, label, leaf, lambda *_: made_in_trace) for label, value in labelled(request)]
        given = request.with_values(values)
        return as_result(given.function.call_converted(given.instance, given.args, given.kwargs), context.journal)

    @property
    def structured_outputs(self) -> Any:
        return vars(self)["_inner_result"] if "_inner_result" in vars(self) else super().structured_outputs


def concrete_in_graph(stager: Stager, request: Request) -> ConcreteFunction:
    """In a `tf.Graph`, which has no guards to share, a function stands alone unless it uses that graph's tensors."""
    if context.journal is None:
        try:
            return ConcreteFunction(stager, request)
        except TypeError as error:
            if not hasattr(error, "unknown_tensor"):
                raise
    with any_journal():
        return InnerConcrete(stager, request)
