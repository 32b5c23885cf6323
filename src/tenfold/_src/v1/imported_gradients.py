"""Gradients through the imported parts of a graph, which have no nodes until they are run.

Such a part is run once more, into the graph itself, and the gradient goes through that copy. Where the copy computes
what the part does, the compiler keeps one of the two.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.core.op import Record
from tenfold._src.ops.array.identity import Identity
from tenfold._src.tf_ops.importing.nodes import Node, needed, sources_of
from tenfold._src.v1.operations import PLACEHOLDERS, BuiltOperation

# Their results differ from run to run, so the copy takes those of the part.
_UNREPEATABLE = "Random", "TruncatedNormal", "Multinomial", "IteratorGetNext", "PyFunc", "CandidateSampler"


def records(graph: Any, targets: Sequence[Any], sources: Sequence[Any]) -> tuple[list[Any], bool]:
    """In order, the nodes that lead to `targets`. Also whether a copy among them draws random numbers of its own."""
    draws_again = False
    live = {id(each): each for each in targets}
    found: list[Any] = []
    unfinished = [] if graph.building is None else [graph.building]
    for step in reversed([*graph.steps, *unfinished]):
        if not isinstance(step, BuiltOperation):
            wanted = [each for each in live.values() if getattr(each, "part", None) is step]
            draws_again |= any(_draws_inside(step, node) for node in _needed(step, wanted, step.mapped))
            nodes = _copies(step, wanted, [each for each in sources if getattr(each, "part", None) is step])
        else:
            nodes = step.nodes
        for node in reversed(nodes):
            if any(id(each) in live for each in node.outputs):
                live |= {id(each): each for each in node.inputs}
                found.append(node)
    return found[::-1], draws_again


def _copies(part: Any, wanted: Sequence[Any], sources: Sequence[Any]) -> list[Any]:
    """One source may lead to another, so each gets a copy of its own, which starts from those before it."""
    order = {node.name: place for place, node in enumerate(_needed(part, [*wanted, *sources], part.mapped))}
    sources = sorted(sources, key=lambda each: order.get(each.port[0], 0))
    found = []
    for count, outputs in enumerate([*([each] for each in sources), wanted]):
        given = list(sources[:count])
        for node in _needed(part, outputs, {*part.mapped, *(each.port for each in given)}):
            if node.op in (*PLACEHOLDERS, "PlaceholderWithDefault") or (
                _draws(node.op) and not _draws_inside(part, node)
            ):
                given += part.operations[node.name].outputs
        outputs = [each for each in outputs if each.dtype.is_differentiable and not any(each is x for x in given)]
        if outputs:
            start = len(part.graph.nodes)
            _, inputs, run = part.select(given, outputs, [])
            copies = list(map(part.graph.local, run(inputs)))
            found += part.graph.nodes[start:]
            found += [Record(Identity, [copy], [each], {}) for copy, each in zip(copies, outputs, strict=True)]
    return found


def _needed(part: Any, tensors: Sequence[Any], given: Any) -> list[Node]:
    return needed(part.imported.nodes, [each.port[0] for each in tensors if each.port not in given], given)


def _draws(op: str) -> bool:
    return any(word in op for word in _UNREPEATABLE) and not op.startswith("Stateless")


def _draws_inside(part: Any, node: Node) -> bool:
    """Whether it draws in a branch, a loop or a function, where the copy cannot be given the numbers."""
    if _draws(node.op):
        return _is_in_control_flow(part, node)
    waiting, seen = [node.op, *node.functions()], set()
    while waiting:
        if (name := waiting.pop()) not in seen and name in part.imported.library:
            seen.add(name)
            function = next(each for each in part.imported.proto.library.function if each.signature.name == name)
            if any(_draws(each.op) for each in function.node_def):
                return True
            waiting += [x for each in function.node_def for x in (each.op, *Node(each, 0, name).functions())]
    return False


def _is_in_control_flow(part: Any, node: Node) -> bool:
    """Whether it follows a `Switch` with no `Merge` or `Exit` between them."""
    nodes, waiting, seen = part.imported.nodes, [node], set()
    while waiting:
        if (each := waiting.pop()).op.endswith("Switch"):
            return True
        if each.name not in seen and not each.op.endswith(("Merge", "Exit")):
            seen.add(each.name)
            waiting += [nodes[name] for name in sources_of(each, part.mapped)]
    return False
