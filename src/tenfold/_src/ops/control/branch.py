"""The `Branch` op, which runs one of several graphs, and how to trace one."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import get_static_value
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.control import subgraphs

T = TypeVar("T")


class Branch(Op, name="Branch"):
    """Runs `graphs[selector]` on the other inputs. The selector is a bool, or an int32 that is in range."""

    dtypes = frozenset({dtypes.bool, dtypes.int32})
    extra_attributes = ("stretchy",)
    multiple_results = any_rank = True

    @staticmethod
    def dtype(*operands: Operand, graphs: Sequence[Graph], **attrs: object) -> Sequence[DType]:
        return [output.dtype for output in graphs[0].outputs]

    @staticmethod
    def shape(selector: Operand, *operands: Operand, graphs: Sequence[Graph], **attrs: object) -> Sequence[Shape]:
        shapes.merge(selector.shape, (), "The shape of a condition and that of a scalar")
        columns = zip(*(graph.outputs for graph in graphs), strict=True)
        return [functools.reduce(shapes.widen, [output.dims for output in column]) for column in columns]


def trace_branch(function: Callable[[], T]) -> tuple[Graph, T]:
    """Trace one branch. `join_branches` makes the node once all are traced."""
    graph = Graph("branch", current_graph())
    # Open tapes keep recording, so that a gradient can be taken inside the branch.
    with graph.active(context.recorders):
        return graph, function()


def join_branches(
    selector: Tensor,
    graphs: Sequence[Graph],
    results: Sequence[Sequence[Tensor | None]],
    stretchy: Collection[int] = (),
) -> list[Tensor]:
    """Add the node that runs `graphs[selector]` and gives `results[selector]`.

    A result may be `None` in some branches, to say that nothing will use it there.
    """
    columns = list(zip(*results, strict=True))
    marked = {i for i, column in enumerate(columns) if any(each is None or each.stretchy for each in column)}
    marked.update(stretchy)
    joined = [join_results(graphs, column, position in marked) for position, column in enumerate(columns)]
    for position, graph in enumerate(graphs):
        graph.set_outputs([column[position] for column in joined])
    subgraphs.hoist_reads(graphs)
    captured = list({id(tensor): tensor for graph in graphs for tensor in graph.captured}.values())
    for graph in graphs:
        graph.capture_in_order(captured)
    return apply_many(Branch, selector, *captured, graphs=tuple(graphs), stretchy=frozenset(marked))


def join_results(graphs: Sequence[Graph], column: Sequence[Tensor | None], stretchy: bool) -> list[Tensor]:
    """One result from each branch, with dummies for `None`. XLA needs one shape, so dummies are padded to it."""
    given = [tensor for tensor in column if tensor is not None]
    if any(tensor.dtype is not given[0].dtype for tensor in given):
        found = " and ".join(tensor.dtype.name for tensor in given)
        message = f"The branches must give results of one dtype, but give {found}.\n\nConvert one with `tf.cast`."
        raise errors.also_as(errors.invalid(message), TypeError)
    # A real value may be empty too, as a shape token is, but it has fewer axes of size 0 than a dummy.
    model = min(given, key=lambda tensor: (tensor.dims or ()).count(0))
    joined = []
    for graph, tensor in zip(graphs, column, strict=True):
        with graph.active():
            if tensor is None:
                joined.append(subgraphs.blank_like(model))
            else:
                joined.append(subgraphs.pad_if_empty(tensor, model.dims) if stretchy else tensor)
    return joined


def branch(
    selector: Tensor, functions: Sequence[Callable[[], Sequence[Any]]], stretchy: Collection[int] = ()
) -> list[Any]:
    """The tensors that `functions[selector]` gives. If the selector is known now, only that function is called."""
    known = get_static_value(selector)
    if known is not None:
        return list(functions[int(known)]())
    graphs, results = zip(*map(trace_branch, functions), strict=True)
    return join_branches(selector, graphs, results, stretchy)
