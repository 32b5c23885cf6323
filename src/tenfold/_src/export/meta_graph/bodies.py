"""The traces of a function for one kind of arguments, as one of TensorFlow's functions."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.host_ops import MakeDataset
from tenfold._src.export.meta_graph.state import Held, State
from tenfold._src.export.native import datasets, outlines
from tenfold._src.export.native.tracing import Outcome
from tenfold._src.ir.editing import copy_graph
from tenfold._src.ir.graph import Const, Graph
from tenfold._src.ops.array.creation import zeros
from tenfold._src.ops.array.identity import Identity
from tenfold._src.ops.array.masking import where
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.replay import replay
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.exporting.fresh_draws import use_fresh_draws
from tenfold._src.tf_ops.exporting.generators import use_whole_steps
from tenfold._src.tf_ops.exporting.table import NoForm, raw
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, translate
from tenfold._src.tf_ops.exporting.writing import used_inputs

# A constant with more elements is in the checkpoint alone, and TensorFlow reads it as a variable. In a graph it would
# be repeated for each function, be copied by each of TensorFlow's passes, and count towards the file's 2 GiB.
_MAX_INLINE_SIZE = 2**18


@dataclasses.dataclass(eq=False)
class Body:
    """Its graph takes the arguments' tensors and then `captures`, and gives those of `result`, an outline."""

    graph: TranslatedGraph
    captures: list[Held]
    result: Any


def translated(name: str, arguments: Sequence[TensorSpec], traces: Sequence[Outcome], state: State) -> Body:
    graph = TranslatedGraph(name)
    with graph.active():
        tensors = [graph.placeholder(spec.dtype, spec.shape._dims) for spec in arguments]
        captures = _Captures(graph, state)
        graph.set_outputs(_by_slots(name, tensors, traces, captures))
    used = used_inputs(graph)
    kept = {held: tensor for held, tensor in captures.tensors.items() if id(tensor) in used}
    graph.inputs = [*tensors, *kept.values()]
    state.used.update(kept)
    specs = iter([TensorSpec(each.dims, each.dtype) for each in graph.outputs])
    # Its traces may differ in the sizes that they give.
    result = outlines.mapped(lambda leaf: _widened(leaf, specs), traces[0].result)
    return Body(graph, list(kept), result)


def failing(name: str, arguments: Sequence[TensorSpec], result: Any, message: str) -> Body:
    """It stands for a function that has no form, so that a call in TensorFlow says why."""
    graph = TranslatedGraph(name)
    with graph.active():
        for spec in arguments:
            graph.placeholder(spec.dtype, spec.shape._dims)
        graph.set_outputs(_fail(outlines.specs_of(result), message))
    return Body(graph, [], result)


def _fail(results: Sequence[Any], message: str) -> list[Tensor]:
    raw.Assert(False, [convert_to_tensor(message)])
    # Converters drop assertions, so the results also depend on an op that fails with the message.
    count = raw.StringToNumber([message], out_type=dtypes.int32)
    sizes = [shapes.least(each.shape._dims) for each in results]
    return [
        raw.Reshape(raw.Fill(count, zeros([], x.dtype)), convert_index(s)) for x, s in zip(results, sizes, strict=True)
    ]


def _widened(leaf: Any, specs: Any) -> Any:
    given = list(itertools.islice(specs, len(outlines.specs_of(leaf))))
    if type(leaf) is not TensorSpec:
        return leaf
    return TensorSpec(shapes.widen(leaf.shape._dims, given[0].shape._dims), leaf.dtype)


class _Captures:
    """The parameters that stand for what a function uses."""

    def __init__(self, graph: TranslatedGraph, state: State) -> None:
        self.state, self._graph = state, graph
        self.tensors: dict[Held, Any] = {}

    def parameter(self, held: Held) -> Tensor:
        if held not in self.tensors:
            self.tensors[held] = self._graph.placeholder(held.operand.dtype, held.operand.shape)
        return self.tensors[held]

    def value(self, tensor: Tensor) -> Tensor:
        entry = self.state.entry_of(tensor)
        if entry["kind"] == "constant" and not _is_large(tensor):
            return tensor
        if entry["kind"] == "dataset":
            stage = tensor.array.item()
            arguments, inputs = datasets.recipe_of(stage)
            return apply(
                MakeDataset, *map(self.value, inputs), stage=type(stage), arguments=arguments, element=stage.element
            )
        handle = self.parameter(self.state.of(tensor))
        if entry["kind"] == "constant":
            return variables.read(handle)
        return variables.read(handle)[slice(*entry["rows"])] if "rows" in entry else handle

    def of(self, trace: Outcome) -> tuple[Graph, list[Tensor]]:
        """The trace's graph, and what it takes last. TensorFlow has a sharded variable whole, so a shard is a value."""
        graph = copy_graph(trace.graph)
        if not self.state.sets_seed:
            use_fresh_draws(graph)
        use_whole_steps(graph)
        if shards := [-i for i, each in enumerate(trace.captured[::-1], 1) if "rows" in self.state.entry_of(each)]:
            handles = {id(graph.parameters[position]) for position in shards}
            for node in graph.nodes:
                if not handles.isdisjoint(map(id, node.inputs)):
                    if node.op is not variables.ReadVariable:
                        raise NoForm("a sharded variable that is written, or passed on as a variable")
                    node.op = Identity
        constants = _take_out_large_constants(graph)
        return graph, [self.value(each) for each in (*trace.captured, *constants)]


def _is_large(constant: Tensor) -> bool:
    return (shapes.element_count(constant.dims) or 0) > _MAX_INLINE_SIZE


def _take_out_large_constants(graph: Graph) -> list[Tensor]:
    """Change `graph` to take them as its last inputs, and give their values."""
    constants = []
    for node in graph.nodes:
        if node.op is Const and _is_large(value := node.attrs["value"]):
            constants.append(value)
            node.op, node.inputs, node.attrs = Identity, [graph.placeholder(value.dtype, value.dims)], {}
    return constants


def _by_slots(name: str, arguments: Sequence[Tensor], traces: Sequence[Outcome], captures: _Captures) -> list[Tensor]:
    """The results of the trace that suits the cases of the slots."""
    if len(traces) == 1 and all(len(slot.cases) == 1 for slot in traces[0].needs):
        return _run(traces[0], arguments, captures, translate)
    if len({outlines.shown(outlines.mapped(_without_sizes, each.result)) for each in traces}) > 1:
        raise NoForm("results whose structure depends on the values that the functions keep")
    selector = convert_to_tensor(len(traces))
    for position, trace in reversed(list(enumerate(traces))):
        suits = convert_to_tensor(True)
        for slot, case in trace.needs.items():
            suits &= variables.read(captures.parameter(captures.state.case_of(slot))) == case
        selector = where(suits, position, selector)
    labels = ", ".join(sorted({f"`{slot.label}`" for trace in traces for slot in trace.needs}))
    message = f"`{name}` cannot run with what is in {labels}. First call the function that sets it."
    raw.Assert(selector < len(traces), [convert_to_tensor(message)])
    sides = [functools.partial(_run, trace, arguments, captures, replay) for trace in traces]
    return sides[0]() if len(sides) == 1 else branch(where(selector < len(traces), selector, 0), sides)


def _without_sizes(leaf: Any) -> Any:
    return TensorSpec(None, leaf.dtype) if type(leaf) is TensorSpec else leaf


def _run(trace: Outcome, arguments: Sequence[Tensor], captures: _Captures, run: Any) -> list[Tensor]:
    state, (graph, captured) = captures.state, captures.of(trace)
    held = [each for slot, case in trace.needs.items() for each in state.tensors_of(slot, case)]
    outputs = iter(run(graph, [*arguments, *(variables.read(captures.parameter(each)) for each in held), *captured]))
    results = list(itertools.islice(outputs, len(outlines.specs_of(trace.result))))
    for slot, treedef in trace.gives.items():
        case = slot.admit(treedef)[0]
        for each in state.tensors_of(slot, case):
            variables.assign(captures.parameter(each), next(outputs))
        variables.assign(captures.parameter(state.case_of(slot)), convert_to_tensor(case, dtypes.int32))
    return results
