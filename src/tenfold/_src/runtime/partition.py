"""Which nodes XLA can take, and splitting a graph around those that it cannot."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

from tenfold._src.core import dtypes
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.shapes import is_static
from tenfold._src.core.source import SourceLine
from tenfold._src.ir.editing import extract
from tenfold._src.ir.graph import Const, Graph, Node
from tenfold._src.ir.inference import is_small
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.ops.array.grouping import Distinct
from tenfold._src.ops.array.indexing import Index
from tenfold._src.ops.array.masking import BooleanMask, TruePlaces
from tenfold._src.ops.control.branch import Branch
from tenfold._src.ops.control.loop import Loop
from tenfold._src.runtime.pooled_rows import with_rows_pooled


class Segment(Op):
    """A run of nodes between two host nodes, which chooses its own tier. It exists only inside the runtime."""

    name = "Segment"
    multiple_results = True


def is_host_op(node: Node) -> bool:
    op = node.op
    return (
        op.host_only
        or op.effect >= Effect.HOST
        or any((tensor.dtype.element or tensor.dtype) not in dtypes.COMPILABLE for tensor in node.inputs)
        or any(tensor.dtype not in dtypes.COMPILABLE for tensor in node.outputs)
    )


def _is_static(node: Node) -> bool:
    return all(is_static(tensor.dims) for tensor in (*node.inputs, *node.outputs)) and all(
        node.inputs[position].operand.value is not None for position in node.op.constant_inputs(**node.attrs)
    )


def is_sized_by_data(node: Node) -> bool:
    """Whether the size of a result may depend on values, though it has a bound that follows from shapes."""
    deciding = node.op.constant_inputs(**node.attrs) if node.op in (BooleanMask, TruePlaces, Distinct, Index) else ()
    inputs = [node.inputs[position] for position in deciding]
    return any(x.operand.value is None and not (x.node and _follows_from_shapes(x.node, depth=8)) for x in inputs)


def selects_after_its_host_work(graph: Graph) -> bool:
    """Whether it starts with host ops, as when it takes a batch from an iterator, and then has only selections."""
    working = [node for node in graph.nodes if node.op is not Const]
    rest = [each for node in itertools.dropwhile(is_host_op, working) for each in node.walk()]
    starts_on_host = bool(working) and is_host_op(working[0])
    return starts_on_host and any(map(is_sized_by_data, rest)) and not any(map(is_host_op, rest))


def can_hold(tensor: SymbolicTensor) -> bool:
    """Whether XLA can give this tensor as a result."""
    return tensor.dtype in dtypes.COMPILABLE and is_static(tensor.dims)


def _is_elsewhere(node: Node) -> bool:
    """A program clears the devices of its nodes, unless some are not its own."""
    return node.device is not None


def can_compile(node: Node) -> bool:
    return all(_is_static(each) and not is_host_op(each) and not _is_elsewhere(each) for each in node.walk())


def is_compilable(graph: Graph) -> bool:
    return all(map(can_compile, graph.nodes)) and all(map(can_hold, graph.outputs))


def _stays_on_host(node: Node) -> bool:
    """Whether the node is beyond XLA even once the host nodes before it have revealed their results' shapes."""
    if can_compile(node):
        return False
    if node.op is Branch and (chooser := node.inputs[0].node) is not None and is_host_op(chooser):
        # As in a loop over a dataset. Each side is then compiled only for the shapes with which it really runs.
        return True
    open_inputs = [tensor for tensor in node.inputs if not is_static(tensor.dims)]
    deciding = [node.inputs[position] for position in node.op.constant_inputs(**node.attrs)]
    is_sized_by_shapes = bool(deciding) and all(x.node and _follows_from_shapes(x.node, depth=8) for x in deciding)
    return (
        not (open_inputs or is_sized_by_shapes)
        or any(tensor.node is None for tensor in open_inputs)
        or any(each.op is Loop or is_host_op(each) or _is_elsewhere(each) for each in node.walk())
    )


def split(graph: Graph, stays_on_host: Callable[[Node], bool] = _stays_on_host) -> Graph:
    """`graph`, with each run of nodes between those that must stay on the host replaced by a `Segment`."""
    # A host node may lie between a gather and its sum.
    graph = with_rows_pooled(graph)
    constants = [node for node in graph.nodes if node.op is Const]
    working = _with_selections_together([node for node in graph.nodes if node.op is not Const], stays_on_host)
    runs = [(on_host, list(run)) for on_host, run in itertools.groupby(working, stays_on_host)]
    if len(runs) == 1:
        return graph
    order = {id(node): position for position, node in enumerate(graph.nodes)}
    needed_later = set(map(id, graph.outputs))
    nodes: list[Node] = []
    for on_host, run in reversed(runs):
        new = run if on_host else [segment(run, needed_later, order)]
        needed_later.update(id(tensor) for node in new for tensor in node.inputs)
        nodes += reversed(new)
    return extract(graph.name, graph.inputs, [*constants, *reversed(nodes)], graph.outputs)


def _with_selections_together(nodes: Sequence[Node], stays_on_host: Callable[[Node], bool]) -> list[Node]:
    """`nodes`, with each mask that is ready by then moved up to the host node before it, which saves a segment."""
    ordered: list[Node] = []
    # Where the latest run of host nodes ends, and the results of the nodes after that.
    end, later = 0, set[int]()
    for node in nodes:
        if not stays_on_host(node):
            ordered.append(node)
            later.update(map(id, node.outputs))
            continue
        # Static shapes have been checked, so it cannot fail, and nothing can tell when it ran.
        is_movable = node.op in (BooleanMask, TruePlaces) and all(is_static(x.dims) and x.ndim for x in node.inputs)
        if not (end and is_movable and later.isdisjoint(map(id, node.inputs))):
            end, later = len(ordered), set()
        ordered.insert(end, node)
        end += 1
    return ordered


def segment(run: Sequence[Node], needed_later: set[int], order: dict[int, int]) -> Node:
    """One node in place of `run`, which gives those of its results that are needed later."""
    # Constants and shape arithmetic are repeated inside, where they can fold.
    inside = {id(node): node for node in run}
    inputs: dict[int, SymbolicTensor] = {}
    pending = [tensor for node in run for tensor in node.inputs]
    while pending:
        tensor = pending.pop()
        if tensor.node is None or id(tensor.node) not in inside:
            if tensor.node is not None and _follows_from_shapes(tensor.node, depth=8):
                inside[id(tensor.node)] = tensor.node
                pending += tensor.node.inputs
            else:
                inputs[id(tensor)] = tensor
    outputs = [output for node in run for output in node.outputs if id(output) in needed_later]
    nodes = sorted(inside.values(), key=lambda node: order[id(node)])
    graph = extract("segment", list(inputs.values()), nodes, outputs)
    whole = Node(Segment, list(inputs.values()), {"graphs": (graph,)}, None)
    whole.outputs = outputs
    return whole


def _follows_from_shapes(node: Node, depth: int) -> bool:
    if node.op is Const or node.op.reads_shapes_only:
        # An input that has no rank even now is `Uneven`, and a segment would know no more of it.
        return not is_host_op(node) and all(tensor.node or tensor.dims is not None for tensor in node.inputs)
    return (
        depth > 0
        and node.op.effect is Effect.NONE
        and not node.subgraphs
        and not is_host_op(node)
        and all(output.dtype.is_integer and is_small(output.operand) for output in node.outputs)
        and all(tensor.node is not None and _follows_from_shapes(tensor.node, depth - 1) for tensor in node.inputs)
    )


def reasons_for_host(nodes: Sequence[Node], specialised: bool) -> Iterator[tuple[str, SourceLine | None]]:
    """Why, and where, any of `nodes` cannot be compiled. Sizes count only once the inputs' shapes are known."""
    for outer in nodes:
        for node in outer.walk():
            if node.op is not Const and is_host_op(node):
                yield f"{node.op.name} has no compiled form", node.source
            elif specialised and not _is_static(node) and all(is_static(tensor.dims) for tensor in node.inputs):
                yield depends_on_data(node.op.name), node.source


def depends_on_data(op_name: str) -> str:
    return f"the size of the result of {op_name} depends on the data"
