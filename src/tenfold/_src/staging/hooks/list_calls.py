"""Calling one of tenfold's functions on a list whose length is known only at run time.

A function that converts the list to a tensor needs nothing special. One that goes through its items is called when the
graph runs, on the real list. The commonest of those also have a form in ops, which can be compiled and saved.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tenfold._src import autodiff, ops, staging
from tenfold._src.autodiff.host_calls import py_function
from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dtypes import DType
from tenfold._src.core.interception import source_file
from tenfold._src.core.op import Effect
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.array import axes, stacking
from tenfold._src.ops.control.columns import move_axis_of_rows
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import ensure_even
from tenfold._src.ops.math import arithmetic, reduction
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.ragged import joining as ragged
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.strings import joining as strings
from tenfold._src.staging.failure import raise_unless
from tenfold._src.staging.flow.branching import stage_branch
from tenfold._src.staging.hooks import inspection
from tenfold._src.staging.hooks.overrides import overrides
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.staging.questions import assume, can_ask
from tenfold._src.staging.values.joining import TreeDefBuilder, join_all
from tenfold._src.staging.values.lists import StagedList, with_lists
from tenfold._src.staging.values.on_host import snapshot
from tenfold._src.staging.values.proxies import ListSegment
from tenfold._src.staging.values.treedefs import LeafReader, ListDef, StaticDef, StructureDef, TensorDef, TreeDef

_OPS_FOLDER = ops.__path__[0] + os.sep
# To tapes, `map_fn` and their like, a list is a structure of tensors and never one tensor.
_TAKING_STRUCTURES = autodiff.__path__[0] + os.sep, os.path.join(staging.__path__[0], "functional", "")
# A list whose length is known is taken apart in the graph, up to this length.
_MAX_UNROLLED = 256
# The lengths for which a function is traced to find what it gives.
_EXAMPLE_LENGTHS = (2, 3)


class _NeedsItems(BaseException):
    """Not an `Exception`, so that the handlers of the function that is called let it pass."""


class _Argument:
    """What the function is given in place of the list. It notices any use but conversion to a tensor."""

    def __init__(self, items: StagedList) -> None:
        self._items = items

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return self._items.__tf_tensor__(dtype) if self._items.is_convertible() else self._needs_items()

    def _needs_items(self, *ignored: object) -> NoReturn:
        raise _NeedsItems

    __iter__ = __len__ = __getitem__ = _needs_items

    def __bool__(self) -> bool:
        """A function that treats an empty list specially goes on to convert it or to go through it."""
        return True


class _ListArgument(_Argument):
    """It passes for a list, since some ops would otherwise take it for one tensor."""

    __class__ = list  # type: ignore[assignment]


def call_with_lists(function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]) -> object:
    """Call `function` on arguments of which some are a `StagedList`."""
    lists = [each for each in (*args, *kwargs.values()) if type(each) is StagedList]
    filename = source_file(function)
    is_op = filename.startswith(_OPS_FOLDER)

    def call(replace: Callable[[Any], object]) -> object:
        return function(*map(replace, args), **{name: replace(value) for name, value in kwargs.items()})

    if filename.startswith(_TAKING_STRUCTURES):
        return call(lambda value: with_lists(value, StagedList.items))
    argument = _ListArgument if is_op else _Argument
    try:
        return call(lambda value: argument(value) if type(value) is StagedList else value)
    except _NeedsItems:
        pass
    is_short = all(isinstance(size := each.size(), int) and size <= _MAX_UNROLLED for each in lists)
    is_pure = is_op or ".numpy" in function.__module__
    if is_pure and not is_short and (results := _results_of(call)) is not None:
        return _call_at_run_time(function, args, kwargs, results)
    return call(lambda value: with_lists(value, StagedList.items))


def _results_of(call: Callable[[Callable[[Any], object]], object]) -> TreeDef | None:
    """The treedef of what a call gives for lists of any length, if it has one and the call changes no state."""
    journal, found = context.journal, []
    failure = journal.failure
    for count in _EXAMPLE_LENGTHS:
        graph = Graph("example", current_graph())
        try:
            with graph.active():
                result = call(lambda value: with_lists(value, lambda items: items.examples(count)))  # noqa: B023
                found.append(TreeDefBuilder(journal).treedef(made_in_trace(result)))
        except Exception:
            journal.failure = failure
            return None
        if any(node.effect in (Effect.WRITE, Effect.ANY) for node in graph.nodes):
            return None
    return _for_any_length(found)


def _for_any_length(examples: Sequence[Any]) -> TreeDef | None:
    if not all(isinstance(each, StructureDef) for each in examples):
        joined = join_all(examples)
        return joined if isinstance(joined, TensorDef | StaticDef) else None
    first = examples[0].layout
    if all(each.layout == first for each in examples):
        children = [_for_any_length(column) for column in zip(*(each.children for each in examples), strict=True)]
        return None if None in children else StructureDef(first, children)  # type: ignore[arg-type]
    if all(each.layout.kind is list and each.children for each in examples):
        item = _for_any_length([child for each in examples for child in each.children])
        return item and ListDef(item)
    return None


def _call_at_run_time(
    function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object], results: TreeDef
) -> object:
    arguments = snapshot(
        with_lists((tuple(args), made_in_trace(kwargs)), lambda items: made_in_trace(items.entries[:]))
    )
    treedef = TreeDefBuilder(context.journal).treedef(arguments)

    def run(*tensors: Tensor) -> list[Tensor]:
        with journalling(None):
            args, kwargs = treedef.unflatten(LeafReader(tensors, exports=()))
            return results.flatten(function(*args, **kwargs))

    specs = [TensorSpec(leaf.shape, leaf.dtype) for leaf in results.leaves()]
    return results.unflatten(LeafReader(py_function(run, treedef.flatten(arguments), specs)))


def _tensors_in(values: object) -> StagedList | None:
    """The view of `values`, if that is a list of unknown length whose items become dense tensors."""
    items = inspection.inspected(values)
    return items if isinstance(items, StagedList) and items.is_convertible() else None


def _column_of(values: object) -> Tensor | None:
    """The column of a list of unknown length whose items are dense tensors of one known rank."""
    items = _tensors_in(values)
    column = items.columns()[1] if items is not None and items.holds(TensorDef) else None
    return None if column is None or column.ndim is None else column


def unless_empty(items: StagedList, usual: object, if_empty: Callable[[], object]) -> object:
    """The `usual` result, until a run finds that the list can be empty. Eagerly it then has no dtype or shape."""
    is_filled = convert_to_tensor(items.size() > 0)
    if assume(is_filled, "whether a list has any items") or not can_ask():
        return usual
    return stage_branch(is_filled, [if_empty, lambda: usual])


def _with_first_axis_at(tensor: Tensor, axis: int) -> Tensor:
    order = list(range(1, tensor.ndim))
    order.insert(axis % tensor.ndim, 0)
    return tensor if order[0] == 0 else axes.transpose(tensor, order)


@overrides(stacking.stack, stacking.parallel_stack)
def _stack(values: object, axis: object = 0, name: str = "stack") -> object:
    if (items := _tensors_in(values)) is None:
        return NotImplemented
    stacked, position = convert_to_tensor(items), axes.one_axis(axis)
    if position == 0:
        is_like_empty = stacked.ndim == 1 and stacked.dtype is dtypes.float32
        return stacked if is_like_empty else unless_empty(items, stacked, lambda: convert_to_tensor([]))
    fits = stacked.ndim is not None and -stacked.ndim <= position < stacked.ndim
    return _with_first_axis_at(stacked, position) if fits else NotImplemented


@overrides(stacking.concat)
def _concat(values: object, axis: object, name: str = "concat") -> object:
    if (items := _tensors_in(values)) is None:
        return NotImplemented
    position = axes.one_axis(axis)
    segments = [each for each in items.entries if isinstance(each, ListSegment)]
    ranks = [each.columns[1].ndim if isinstance(each.treedef, TensorDef) else 0 for each in segments]
    if not all(position == 0 if rank is None else -rank < position < rank - 1 for rank in ranks):
        return NotImplemented
    fail_unless(items.size() > 0, errors.InvalidArgumentError, "`concat` needs at least one tensor.")

    def joined(column: Tensor) -> Tensor:
        rows = ensure_even(join_blocks(move_axis_of_rows(column, position, 0)))
        return _with_first_axis_at(rows, position) if position else rows

    if all(column.dims and None not in column.dims[1:] for column in (each.columns[1] for each in segments)):
        parts = [joined(x.columns[1]) if isinstance(x, ListSegment) else x for x in items.entries]
        return stacking.concat(parts, position)
    # A segment that is empty may lack the sizes of the other axes.
    return joined(items.columns()[1])


@overrides(arithmetic.add_n)
def _add_n(inputs: object, name: str | None = None) -> object:
    if (items := _tensors_in(inputs)) is None:
        return NotImplemented
    raise_unless(items.size() > 0, ValueError, "`add_n` needs a list of at least one tensor.")
    return reduction.reduce_sum(convert_to_tensor(items), 0)


@overrides(strings.join)
def _join(inputs: object, separator: str = "", name: str | None = None) -> object:
    column = _column_of(inputs)
    if column is None or column.ndim != 1 or column.dtype is not dtypes.string or type(separator) not in (str, bytes):
        return NotImplemented
    return strings.reduce_join(column, 0, separator=separator)


@overrides(ragged.stack)
def _ragged_stack(values: object, axis: object = 0, name: str | None = None) -> object:
    if (column := _column_of(values)) is None or static_attribute(axis, "axis") != 0:
        return NotImplemented
    raise_unless(stacking.size_along(column, 0) > 0, ValueError, "Joining needs one or more tensors.")
    return _as_ragged(column)


def _as_ragged(column: Tensor) -> object:
    if column.ndim == 1:
        return column
    rows = StagedList([ListSegment(TensorDef(column.dtype, column.dims[1:]), [column, column])])
    lengths = convert_to_tensor(rows.mapped(lambda row: cast(stacking.size_along(row, 0), dtypes.int64)))
    return RaggedTensor.from_row_lengths(_as_ragged(join_blocks(column)), lengths, validate=False)
