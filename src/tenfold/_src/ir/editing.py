"""Copying a graph, comparing it with others, and finding the part of it that some tensors need."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor


def extract(name: str, inputs: Sequence[SymbolicTensor], nodes: Iterable[Node], outputs: Sequence[Any]) -> Graph:
    """A graph of copies of `nodes`, nested graphs included, that shares nothing with the one they came from."""
    graph = Graph(name)
    graph.inputs = [SymbolicTensor(graph, None, tensor.operand) for tensor in inputs]
    copies = dict(zip(map(id, inputs), graph.inputs, strict=True))
    for node in nodes:
        attrs = {**node.attrs, "graphs": tuple(map(copy_graph, node.subgraphs))} if node.subgraphs else node.attrs
        copy = Node(node.op, [copies[id(tensor)] for tensor in node.inputs], attrs, node.source, node.device)
        copy.is_safe = node.is_safe
        for output in node.outputs:
            copies[id(output)] = twin = SymbolicTensor(graph, copy, output.operand)
            if output.declared:
                twin.declared = True
            copy.outputs.append(twin)
        graph.nodes.append(copy)
    graph.outputs = [copies[id(output)] for output in outputs]
    return graph


def copy_graph(graph: Graph) -> Graph:
    """A copy in which the captures are explicit inputs, so that it keeps nothing outside alive."""
    return extract(graph.name, graph.parameters, graph.nodes, graph.outputs)


def nodes_behind(graph: Graph, targets: Iterable[SymbolicTensor], given: Collection[int] = ()) -> list[Node]:
    """The nodes that compute `targets`, in order, from the parameters and the tensors whose identities are `given`."""
    wanted = {id(target) for target in targets if id(target) not in given}
    found = []
    for node in reversed(graph.nodes):
        if not wanted.isdisjoint(map(id, node.outputs)):
            found.append(node)
            wanted.update(id(tensor) for tensor in node.inputs if id(tensor) not in given)
    return found[::-1]


def fingerprint(graph: Graph) -> Hashable:
    """A key that is equal for graphs which compute the same, by the same nodes, from the same lines."""
    numbers = {id(tensor): number for number, tensor in enumerate(graph.parameters)}
    parts: list[Any] = [(t.dtype, t.dims, contents_key(t.operand.value)) for t in graph.parameters]
    for node in graph.nodes:
        if node.op is Const:
            attrs: Hashable = contents_key(node.attrs["value"].array)
        else:
            attrs = tuple({**node.attrs, "graphs": tuple(map(fingerprint, node.subgraphs))}.items())
        results = tuple((output.dtype, output.dims) for output in node.outputs)
        inputs = tuple(numbers[id(tensor)] for tensor in node.inputs)
        parts.append((node.op, inputs, attrs, results, node.source, node.device))
        numbers.update({id(output): len(numbers) + order for order, output in enumerate(node.outputs)})
    return (*parts, tuple(numbers[id(output)] for output in graph.outputs))


def contents_key(array: Any) -> Hashable:
    return None if array is None else (array.shape, tuple(array.flat) if array.dtype == object else array.tobytes())
