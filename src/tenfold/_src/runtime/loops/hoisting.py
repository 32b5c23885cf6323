"""Taking sums of products out of loops.

The gradient of a weight that a loop uses is a sum of one product for each iteration, and each of those writes a whole
matrix. Stacking the factors instead leaves one large product after the loop, which is many times faster.
"""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Sequence
from typing import Any

from tenfold._src.core.context import graph_scope
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.control.loop import Layout, Loop
from tenfold._src.ops.linalg.contraction import Einsum
from tenfold._src.ops.linalg.subscripts import Labels
from tenfold._src.ops.math.arithmetic import Add
from tenfold._src.ops.math.matmul import MatMul
from tenfold._src.ops.math.reduction import Sum
from tenfold._src.runtime.passes import simplified

# A product of fewer elements than this costs less than stacking its factors does.
_SMALLEST_PRODUCT = 256
# A long loop is left alone, so that its memory does not grow by more than this many elements for each product.
# A GPU takes larger batches, and loses more by writing a whole matrix on each iteration.
_MOST_STACKED = {"CPU": 2**24, "GPU": 2**27}
_OVER_ITERATIONS = {"axes": (0,), "keepdims": False}


def with_products_hoisted(graph: Graph, kind: str) -> Graph:
    """A graph that computes the same, given a private one whose shapes are all known, on a `kind` of device."""
    with graph_scope(None):
        changed = _hoist_within(graph, _MOST_STACKED[kind])
    return simplified(graph) if changed else graph


def _hoist_within(graph: Graph, room: int) -> bool:
    changed = any([_hoist_within(inner, room) for node in graph.nodes for inner in node.subgraphs])  # noqa: C419
    if not any(node.op is Loop for node in graph.nodes):
        return changed
    nodes, readers = graph.nodes, _readers(graph)
    graph.nodes = []
    replaced: dict[int, Any] = {}
    for node in nodes:
        node.inputs = [replaced.get(id(tensor), tensor) for tensor in node.inputs]
        graph.nodes.append(node)
        if node.op is Loop and (iterations := node.outputs[0].operand.value):
            with graph.active():
                replaced |= _Hoisting(node, int(iterations), room).totals(readers)
    graph.outputs = [replaced.get(id(tensor), tensor) for tensor in graph.outputs]
    return changed or bool(replaced)


def _readers(graph: Graph) -> dict[int, list[Node | None]]:
    """The nodes that read each tensor, with `None` for each time that it is an output."""
    found = collections.defaultdict(list)
    for reader, tensors in [(None, graph.outputs), *((node, node.inputs) for node in graph.nodes)]:
        for tensor in tensors:
            found[id(tensor)].append(reader)
    return found


def _labels(node: Node) -> Labels | None:
    if node.op is MatMul and all(len(factor.dims) == 2 for factor in node.inputs):
        return Labels(("ji" if node.attrs["transpose_a"] else "ij", "kj" if node.attrs["transpose_b"] else "jk"), "ik")
    if node.op is Einsum and len(node.inputs) == 2:
        return Einsum.labels(tuple(len(factor.dims) for factor in node.inputs), **node.attrs)
    return None


def _sum(terms: Sequence[Tensor]) -> Tensor:
    return functools.reduce(functools.partial(apply, Add), terms)


class _Hoisting:
    """Rewrites one loop, and adds to the active graph what must follow it."""

    def __init__(self, node: Node, iterations: int, room: int) -> None:
        self._node, self._body = node, node.subgraphs[0]
        self._layout: Layout = node.attrs["layout"]
        self._readers = _readers(self._body)
        self._iterations, self._room = iterations, room

    def totals(self, outer_readers: dict[int, list[Node | None]]) -> dict[int, Tensor]:
        """By the identity of each tensor that was a total over the iterations, what replaces it."""
        node, body, found = self._node, self._body, {}
        accumulators = 0
        for position, result in list(enumerate(node.outputs))[1:]:
            terms = self._terms(body.outputs[position])
            products = [term for term in terms if self._is_worth_hoisting(term)]
            rest = [term for term in terms if not any(term is each for each in products)]
            readers = outer_readers[id(result)]
            if not products:
                continue
            if position <= self._layout.state:
                state = body.inputs[position]
                if len(self._readers[id(state)]) != 1 or not any(term is state for term in rest):
                    continue
                accumulators += len(rest) == 1
                total = result
                parts: list[Tensor] = [node.inputs[1 + position] if len(rest) == 1 else result]
            elif len(readers) == 1 and readers[0] and readers[0].op is Sum and readers[0].attrs == _OVER_ITERATIONS:
                total, parts = readers[0].outputs[0], [apply(Sum, result, **_OVER_ITERATIONS)] if rest else []
            else:
                continue
            if rest:
                with body.active():
                    body.outputs[position] = body.local(_sum(rest))
            found[id(total)] = _sum([*parts, *map(self._over_all_iterations, products)])
        # The sums were all that made the iterations wait for each other. Simplifying drops them from the state.
        is_plain = node.effect <= Effect.READ and not node.can_fail and not any(each.subgraphs for each in body.nodes)
        if is_plain and 0 < accumulators == self._layout.state:
            node.attrs["layout"] = self._layout._replace(parallel=True)
        return found

    def _terms(self, tensor: SymbolicTensor) -> list[SymbolicTensor]:
        """What `tensor` is the sum of, looking only into sums that serve nothing else."""
        node = tensor.node
        is_private_sum = node and node.op is Add and len(self._readers[id(tensor)]) == 1
        if node and is_private_sum and all(each.dims == tensor.dims for each in node.inputs):
            return [term for each in node.inputs for term in self._terms(each)]
        return [tensor]

    def _is_worth_hoisting(self, term: SymbolicTensor) -> bool:
        if term.node is None or len(self._readers[id(term)]) != 1 or _labels(term.node) is None:
            return False
        factors = sum(math.prod(each.dims) for each in term.node.inputs)
        return math.prod(term.dims) >= max(factors, _SMALLEST_PRODUCT) and factors * self._iterations <= self._room

    def _over_all_iterations(self, product: Any) -> Tensor:
        labels: Any = _labels(product.node)
        iteration = labels.unused_letters()[0]
        equation = Labels(tuple(iteration + term for term in labels.terms), labels.output)
        return apply(Einsum, *map(self._stacked, product.node.inputs), equation=str(equation))

    def _stacked(self, tensor: SymbolicTensor) -> SymbolicTensor:
        """The tensor outside that has a row for the value of `tensor` on each iteration."""
        node, body, layout = self._node, self._body, self._layout
        rows = zip(layout.split(body.inputs[1:])[1], layout.split(node.inputs[2:])[1], strict=True)
        for inner, outer in rows:
            if inner is tensor:
                return outer
        for inner, outer in list(zip(body.outputs, node.outputs, strict=True))[1 + layout.state :]:
            if inner is tensor:
                return outer
        body.outputs.append(tensor)
        operand = Operand(tensor.dtype, (self._iterations, *tensor.dims))
        node.outputs.append(SymbolicTensor(node.outputs[0].graph, node, operand))
        return node.outputs[-1]
