"""Branches, loops, calls and custom gradients."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.autodiff.custom_gradient import TracedBackward
from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ir.graph import Graph
from tenfold._src.ops.control.loop import UNLIMITED, Layout
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.applying import Settings
from tenfold._src.tf_ops.exporting.sizes import is_not_negative
from tenfold._src.tf_ops.exporting.table import NoForm, Raw, raw, rule
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph, current, function_of, translate
from tenfold._src.tf_ops.exporting.writing import GradientNote, outer_shape

# With this, a session runs control flow as part of its own graph, and not by calling functions.
_LOWERED = {"_lower_using_switch_merge": True}


def _prefix(*graphs: TranslatedGraph) -> str:
    return "" if any(graph.stateful for graph in graphs) else "Stateless"


@rule("Branch")
def branch(selector: Tensor, *inputs: Tensor, graphs: Sequence[Graph], stretchy: Any) -> list[Tensor]:
    """A choice among many sides is halved until one is left, since TFLite has `If` but no `Case`."""
    parts: Sequence[Any] = graphs
    if selector.dtype is not dtypes.bool:
        middle = len(graphs) // 2
        if not middle:
            return translate(graphs[0], inputs)
        parts = [
            lambda index, *others: branch(index, *others, graphs=graphs[:middle], stretchy=stretchy),
            lambda index, *others: branch(index - middle, *others, graphs=graphs[middle:], stretchy=stretchy),
        ]
        selector, inputs = selector >= middle, (selector, *inputs)
    sides = [function_of("branch", part, [each.operand for each in inputs]) for part in parts]
    columns = list(zip(*(side.outputs for side in sides), strict=True))
    if any(each.dtype != column[0].dtype for column in columns for each in column):
        raise NoForm("whose sides give different kinds of object")
    settings = {"Tout": tuple(column[0].dtype for column in columns), "notes": _LOWERED}
    add = getattr(raw, f"{_prefix(*sides)}If")
    return list(add(selector, inputs, then_branch=sides[1], else_branch=sides[0], **settings))


def _element_shape(shape: Shape, unknown: int = -1) -> Tensor:
    return tf.constant(-1 if shape is None else [unknown if size is None else size for size in shape], tf.int32)


@rule("Loop")
def loop(
    limit: Tensor, proceed: Tensor, *inputs: Tensor, graphs: Sequence[Graph], layout: Layout, stretchy: Any
) -> list[Tensor]:
    """TensorFlow's gradient takes a loop's first two values to be its counter and a bound on it."""
    (graph,), lists = graphs, current().lists
    initial, rows, captured = layout.split(inputs)
    stacked = graph.outputs[1 + layout.state :]
    limit = tf.maximum(limit, 0)
    bound = tf.constant(-1) if limit.operand.value == UNLIMITED else limit
    flag = [proceed] if layout.conditional else []
    # Rows that differ in shape, as the residuals of a growing loop do, can be read only from the list that holds them.
    invariant = [limit, *(lists.get(id(each), each) for each in rows), *captured]
    carried = [tf.constant(0), bound, *flag, *initial, *(_new_list(each, limit, layout) for each in stacked)]
    first_state, first_list = 2 + len(flag), len(carried) - len(stacked)
    operands = [Operand(each.dtype, each.dims) for each in carried] + [each.operand for each in invariant]
    for position, parameter in enumerate(graph.inputs[1 : 1 + layout.state], first_state):
        operands[position] = Operand(carried[position].dtype, parameter.dims)

    counters = [first_state + at for at, start in enumerate(initial) if _counts_up(graph, at, start)]

    def condition(*values: Tensor) -> list[Tensor]:
        is_within = values[0] < values[len(carried)]
        return [is_within & values[2] if flag else is_within]

    def body(*values: Tensor) -> list[Tensor]:
        count, *others = values[len(carried) :]
        index = count - 1 - values[0] if layout.reverse else values[0]
        current().counters.update(map(id, [index, *(values[position] for position in counters)]))
        slices = [_row(source, index, whole) for source, whole in zip(others, rows, strict=False)]
        goes_on, *results = translate(graph, [index, *values[first_state:first_list], *slices, *others[len(rows) :]])
        longer = [
            raw.TensorListPushBack(handle, row) if flag else raw.TensorListSetItem(handle, index, row)
            for handle, row in zip(values[first_list : len(carried)], results[layout.state :], strict=True)
        ]
        same = current().inputs
        state = [values[0] + 1, same[1], *[goes_on][: len(flag)], *results[: layout.state]]
        return [*state, *longer, *same[len(carried) :]]

    test, step = function_of("while_cond", condition, operands), function_of("while_body", body, operands)
    step.is_loop_body = True
    if any(output.dtype != operand.dtype for output, operand in zip(step.outputs, operands, strict=True)):
        raise NoForm("whose state changes its kind of object")
    results = getattr(raw, f"{_prefix(test, step)}While")(
        [*carried, *invariant], cond=test, body=step, output_shapes=tuple(map(outer_shape, step.inputs)), notes=_LOWERED
    )
    results[0].set_shape(())
    stacks = [stack_of(x, row.operand, results[0]) for x, row in zip(results[first_list:], stacked, strict=False)]
    return [results[0], *results[first_state:first_list], *stacks]


def _counts_up(body: Graph, position: int, start: Tensor) -> bool:
    """Whether this part of a loop's state starts at 0 or more, and each iteration adds 1 to it."""
    node = body.outputs[1 + position].node
    if not start.dtype.is_integer or node is None or node.op.name != "Add" or not is_not_negative(start):
        return False
    before, step = node.inputs
    return before is body.inputs[1 + position] and step.dims == () and step.operand.value == 1


def _new_list(row: Tensor, limit: Tensor, layout: Layout) -> Any:
    if layout.conditional:
        return raw.EmptyTensorList(_element_shape(row.dims), -1, element_dtype=row.dtype)
    return raw.TensorListReserve(_element_shape(row.dims), limit, element_dtype=row.dtype)


def _row(source: Tensor, index: Tensor, whole: Tensor) -> Any:
    shape = whole.dims and whole.dims[1:]
    if source.dtype is whole.dtype:
        row = raw.GatherV2(source, index, 0)
    else:
        row = raw.TensorListGetItem(source, index, _element_shape(shape), element_dtype=whole.dtype)
    row.set_shape(shape)
    return row


def stack_of(handle: Tensor, row: Operand, count: Tensor) -> Any:
    shape = _element_shape(row.shape)
    if row.shape is not None and not shapes.is_static(row.shape):
        shape = tf.where(count > 0, shape, _element_shape(row.shape, unknown=0))
    stack = raw.TensorListStack(handle, shape, element_dtype=row.dtype)
    if not shapes.is_static(row.shape):
        current().lists[id(stack)] = handle
    return stack


@rule("CustomGradient")
def custom_gradient(*inputs: Tensor, count: int, arity: int, backward: TracedBackward) -> list[Tensor]:
    """TensorFlow passes the results and the arguments through one node, and replaces that node's gradient."""
    results, sources, captured = list(inputs[:count]), inputs[count : count + arity], inputs[count + arity :]
    varying = [position for position, each in enumerate(results) if each.dtype.is_differentiable]
    if not varying:
        return results
    values = [variables.read(each) if each.dtype.element else each for each in sources]
    joined = [*(results[position] for position in varying), *(each for each in values if each.dtype.is_differentiable)]
    note = GradientNote(None, (), ())
    if backward.error is None:
        wanted = [each.dtype.is_differentiable for each in values]
        kept = [is_wanted for is_wanted, is_given in zip(wanted, backward.present, strict=True) if is_given]
        present = [is_given for is_wanted, is_given in zip(wanted, backward.present, strict=True) if is_wanted]

        def gradient(*tensors: Tensor) -> list[Tensor]:
            found = translate(backward.graph, [*tensors[: len(varying)], *tensors[len(joined) :]])
            return [each for each, is_kept in zip(found, kept, strict=True) if is_kept]

        operands = [*(Operand(each.dtype, each.dims) for each in joined), *(each.operand for each in captured)]
        # Without it the function still runs, and TensorFlow raises if the gradient is asked for.
        with contextlib.suppress(NoForm):
            note = GradientNote(function_of("gradient", gradient, operands), captured, [False] * len(varying) + present)
    for position, result in zip(varying, raw.IdentityN(joined, notes={"_gradient_op_type": note}), strict=False):
        results[position] = result
    return results


@rule("Deferred")
def deferred(*inputs: Tensor, of: str, values: Settings, order: int) -> list[Tensor]:
    if order:
        raise NoForm(f"for the gradient of {of} on inputs of unknown shapes")
    return apply_many(Raw, *inputs, of=of, values=values, notes={})
