"""Copying a graph, comparing it with others, and finding the part of it that some tensors need."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence

from tenfold._src.core.backend import HostArray
from tenfold._src.core.tensor import Reference, Tensor
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.symbolic import SymbolicTensor


def extract(name: str, inputs: Sequence[SymbolicTensor], nodes: Iterable[Node], outputs: Sequence[Tensor]) -> Graph:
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


def nodes_behind(
    graph: Graph,
    targets: Iterable[Tensor],
    given: Collection[int] = (),
    must_run: Callable[[Node], bool] = lambda node: False,
    uses: Callable[[Node], Iterable[Tensor]] = lambda node: node.inputs,
) -> list[Node]:
    """The nodes that compute `targets`, in order, from the parameters and the tensors whose identities are `given`.

    The nodes that `must_run` count as targets too. `uses` gives the tensors that a node needs.
    """
    wanted = {id(target) for target in targets if id(target) not in given}
    found = []
    for node in reversed(graph.nodes):
        if not wanted.isdisjoint(map(id, node.outputs)) or must_run(node):
            found.append(node)
            wanted.update(id(tensor) for tensor in uses(node) if id(tensor) not in given)
    return found[::-1]


def fingerprint(
    graph: Graph,
    captures: Sequence[Hashable] = (),
    attribute_key: Callable[[Node, str, object], Hashable] = lambda node, name, value: value,
    by_line: bool = True,
) -> Hashable:
    """A key that is equal for graphs which compute the same by the same nodes and, if `by_line`, from the same lines.

    The last parameters are known by their keys in `captures`, and not by position, so unused ones do not count.
    `attribute_key` is for attributes that each trace makes anew, and which therefore never compare equal.
    """
    parameters = graph.parameters
    count = len(parameters) - len(captures)
    names: dict[int, Hashable] = dict(zip(map(id, parameters), [*range(count), *zip(captures)], strict=True))
    signature = tuple([(t.dtype, t.dims, contents_key(t.operand.value)) for t in parameters[:count]])
    parts: list[object] = []
    for node in graph.nodes:
        if node.op is Const:
            attrs = value_key(node.attrs["value"])
        else:
            attrs = tuple([(name, attribute_key(node, name, x)) for name, x in node.attrs.items() if name != "graphs"])
        nested = tuple([fingerprint(each, (), attribute_key, by_line) for each in node.subgraphs])
        inputs = tuple([names[id(tensor)] for tensor in node.inputs])
        results = tuple([(output.dtype, output.dims) for output in node.outputs])
        parts.append((node.op, inputs, attrs, nested, results, node.source if by_line else None, node.device))
        names.update({id(output): (len(parts), order) for order, output in enumerate(node.outputs)})
    return signature, tuple(parts), tuple([names[id(output)] for output in graph.outputs])


def value_key(tensor: Tensor) -> Hashable:
    """Equal for equal constants, for handles of one variable, and for captures of one symbolic tensor."""
    if isinstance(tensor, SymbolicTensor):
        return tensor.ref() if tensor.origin is None else value_key(tensor.origin)
    return (tensor.dtype, contents_key(tensor.array)) if tensor.dtype.is_numpy_compatible else Reference(tensor.array)


def contents_key(array: HostArray | None) -> Hashable:
    return None if array is None else (array.shape, tuple(array.flat) if array.dtype == object else array.tobytes())
