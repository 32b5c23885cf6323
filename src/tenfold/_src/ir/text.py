"""Printing a graph, and checking that it is well formed."""

from __future__ import annotations

import reprlib
from collections.abc import Iterator, Sequence

from tenfold._src.core.shapes import show
from tenfold._src.ir.graph import Const, Graph
from tenfold._src.ir.symbolic import SymbolicTensor


def format_graph(graph: Graph) -> str:
    """One line per node, with nested graphs indented under the node that runs them."""
    return "\n".join(_lines(graph, {}))


def _lines(graph: Graph, numbers: dict[int, int]) -> Iterator[str]:
    def names(tensors: Sequence[SymbolicTensor]) -> list[str]:
        return [f"%{numbers.setdefault(id(tensor), len(numbers))}" for tensor in tensors]

    def typed(tensors: Sequence[SymbolicTensor]) -> str:
        return ", ".join(
            f"{name}: {t.dtype.name}{show(t.dims)}" for name, t in zip(names(tensors), tensors, strict=True)
        )

    yield f"{graph.name}({typed(graph.parameters)}):"
    for node in graph.nodes:
        attrs = [f"{key}={value!r}" for key, value in node.attrs.items() if key != "graphs"]
        if node.op is Const:
            array = node.attrs["value"].array
            attrs = [reprlib.repr(array.tolist()) if array.size <= 8 else "..."]
        target = f"{typed(node.outputs)} = " if node.outputs else ""
        yield f"  {target}{node.op.name}({', '.join([*names(node.inputs), *attrs])})"
        for inner in node.subgraphs:
            yield from (f"    {line}" for line in _lines(inner, numbers))
    yield f"  return {', '.join(names(graph.outputs))}"


def check_graph(graph: Graph) -> None:
    """Raise `ValueError` unless each tensor is defined once, in the graph that uses it, before its first use."""
    defined = {id(tensor) for tensor in graph.parameters}
    for node in graph.nodes:
        if any(id(tensor) not in defined for tensor in node.inputs):
            raise ValueError(f"{node.op.name} uses a tensor that is not defined before it:\n{format_graph(graph)}")
        if any(id(tensor) in defined or tensor.node is not node for tensor in node.outputs):
            raise ValueError(f"A result of {node.op.name} is defined twice:\n{format_graph(graph)}")
        defined.update(map(id, node.outputs))
        for inner in node.subgraphs:
            check_graph(inner)
    if any(id(tensor) not in defined for tensor in graph.outputs):
        raise ValueError(f"An output is not defined:\n{format_graph(graph)}")
