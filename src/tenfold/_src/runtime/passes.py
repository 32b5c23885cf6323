"""Simplifying a private copy of a graph before it runs. No gradient can be taken of the result."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TypeVar

from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ir.editing import contents_key, copy_graph
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.inference import is_small
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.identity import Identity, StopGradient
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.loop import Layout, Loop

T = TypeVar("T")


def simplified(graph: Graph) -> Graph:
    """A copy of `graph` with constants folded, repeated work shared, and unused work dropped."""
    copy = copy_graph(graph)
    _fold_and_share(copy)
    _prune(copy)
    return copy


def _fold_and_share(graph: Graph) -> None:
    nodes, graph.nodes = graph.nodes, []
    replaced: dict[int, SymbolicTensor] = {}
    seen: dict[tuple[object, ...], Sequence[SymbolicTensor]] = {}

    def fold(tensor: SymbolicTensor) -> bool:
        value = tensor.operand.value
        if value is None or not is_small(tensor.operand):
            return False
        key = (tensor.dtype, contents_key(value))
        if key not in seen:
            seen[key] = [graph.constant(EagerTensor(value, tensor.dtype))]  # type: ignore[list-item]
        replaced[id(tensor)] = seen[key][0]
        return True

    for parameter in graph.inputs:
        fold(parameter)
    for node in nodes:
        node.inputs = [replaced.get(id(tensor), tensor) for tensor in node.inputs]
        for inner in node.subgraphs:
            _fold_and_share(inner)
        folded = [fold(output) for output in node.outputs]
        if node.subgraphs or node.op.effect is not Effect.NONE:
            same: Sequence[SymbolicTensor] = node.outputs
        elif folded and all(folded):
            continue
        elif node.op.forwards_inputs or node.op in (Identity, StopGradient):
            same = node.inputs
        else:
            same = seen.setdefault(
                (node.op, node.device, *map(id, node.inputs), *map(_attribute_key, node.attrs.items())), node.outputs
            )
        # What `set_shape` declared of a result would be lost with it.
        if same is node.outputs or any(a.dims != b.dims for a, b in zip(node.outputs, same, strict=False)):
            graph.nodes.append(node)
        else:
            replaced.update(zip(map(id, node.outputs), same, strict=False))
    graph.outputs = [replaced.get(id(tensor), tensor) for tensor in graph.outputs]


def _attribute_key(item: tuple[str, Hashable]) -> Hashable:
    name, value = item
    return name, id(value) if isinstance(value, EagerTensor) else value


def _must_run(node: Node) -> bool:
    """Eager code would raise even where the result is not used, so a node that can fail stays."""
    return node.effect > Effect.READ or node.can_fail


def _live_tensors(graph: Graph, outputs: Sequence[SymbolicTensor]) -> set[int]:
    live = set(map(id, outputs))
    for node in reversed(graph.nodes):
        used = [id(output) in live for output in node.outputs]
        if any(used) or _must_run(node):
            live.update(map(id, _keep(node.inputs, _needs(node, used)[0])))
    return live


def _needs(node: Node, used: list[bool]) -> tuple[list[bool], list[bool]]:
    """Which inputs and results of a node must stay, given which results are used."""
    if node.op is Branch:
        live = [_live_parameters(graph, used) for graph in node.subgraphs]
        return [True, *map(any, zip(*live, strict=True))], used
    if node.op is Loop:
        count = node.attrs["layout"].state
        kept = [True, *used[1:]]
        while True:
            parameters = _live_parameters(node.subgraphs[0], kept)
            state = [a or b for a, b in zip(kept[1 : 1 + count], parameters[1 : 1 + count], strict=True)]
            if state == kept[1 : 1 + count]:
                return [True, True, *state, *parameters[1 + count :]], kept
            kept[1 : 1 + count] = state
    return [True] * len(node.inputs), [True] * len(used)


def _live_parameters(graph: Graph, used: Sequence[bool]) -> list[bool]:
    live = _live_tensors(graph, _keep(graph.outputs, used))
    return [id(parameter) in live for parameter in graph.inputs]


def _keep(items: Sequence[T], mask: Sequence[bool]) -> list[T]:
    return [item for item, kept in zip(items, mask, strict=True) if kept]


def _prune(graph: Graph) -> None:
    live = set(map(id, graph.outputs))
    kept = []
    for node in reversed(graph.nodes):
        used = [id(output) in live for output in node.outputs]
        if any(used) or _must_run(node):
            if node.subgraphs:
                _narrow(node, *_needs(node, used))
            live.update(map(id, node.inputs))
            kept.append(node)
    graph.nodes = kept[::-1]


def _narrow(node: Node, inputs: list[bool], outputs: list[bool]) -> None:
    """Drop the inputs and results of a branch or loop that the masks leave out."""
    for graph in node.subgraphs:
        graph.outputs = _keep(graph.outputs, outputs)
        _prune(graph)
        graph.inputs = _keep(graph.inputs, inputs[1:])
    results = outputs
    if node.op is Loop:
        layout: Layout = node.attrs["layout"]
        state, rows, _ = layout.split(inputs[2:])
        node.attrs["layout"] = layout._replace(state=sum(state), rows=sum(rows))
        results = state
    before = [position for position, kept in enumerate(results) if kept]
    node.attrs["stretchy"] = frozenset(new for new, old in enumerate(before) if old in node.attrs["stretchy"])
    node.inputs, node.outputs = _keep(node.inputs, inputs), _keep(node.outputs, outputs)
