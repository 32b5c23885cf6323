"""Loops over the rows of tensors: `map_fn`, `scan`, the folds and `vectorized_map`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core import errors, nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor, is_tensor
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import shaping, stacking
from tenfold._src.ops.array.identity import ensure_shape, stop_gradient
from tenfold._src.ops.control.joining_blocks import join_blocks
from tenfold._src.ops.control.loop import Iteration, ensure_even, loop
from tenfold._src.ops.math import logic
from tenfold._src.staging.flow.looping import stage_loop
from tenfold._src.staging.flow.splitting import LoopPlan
from tenfold._src.staging.flow.state import LocalVariables
from tenfold._src.staging.functional import composite_rows
from tenfold._src.staging.functional.composite_rows import Block, is_composite_spec
from tenfold._src.staging.functional.control_flow import carry_variable
from tenfold._src.staging.hooks.calls import invoke
from tenfold._src.staging.journal.journal import any_journal
from tenfold._src.staging.once import stage_once
from tenfold._src.state.variable_spec import with_variables_read

RowFunction = Callable[..., object]


def _rows_of(fn: RowFunction, elems: object) -> list[Tensor]:
    if not callable(fn):
        raise TypeError(f"`fn` must be a function, but got {fn!r}.")
    rows = [convert_to_tensor(each) for each in nest.flatten(elems)]
    if not rows or any(each.dims == () for each in rows):
        raise ValueError("`elems` must be one or more tensors of rank 1 or more, but has a scalar or nothing.")
    return rows


def _common_length(rows: Sequence[Tensor]) -> int | Tensor:
    lengths = {each.shape[0] for each in rows} - {None}
    if len(lengths) > 1:
        raise errors.also_as(errors.invalid(f"The tensors in `elems` differ in length: {sorted(lengths)}."), ValueError)
    return lengths.pop() if lengths else shaping.shape(rows[0])[0]


def _over_rows(
    step: Callable[[Sequence[Tensor]], object],
    rows: Sequence[Tensor],
    variables: LocalVariables,
    reverse: bool = False,
    parallel: bool = False,
) -> Any:
    """What `step` gives for each row of `rows`, stacked, in the structure that it gives."""
    structure: list[object] = []
    is_block: list[bool] = []

    def body(index: Tensor, slices: Sequence[Tensor]) -> tuple[None, list[Tensor]]:
        result = step(slices)
        if structure and context.graph is None:
            nest.assert_same_structure(structure[0], result, check_types=False)
        structure[:] = [nest.map_structure(lambda leaf: None if leaf is None else 0, result)]
        leaves = [leaf for leaf in nest.flatten(result) if leaf is not None]
        is_block[:] = [isinstance(leaf, Block) for leaf in leaves]
        return None, [leaf.rows if isinstance(leaf, Block) else convert_to_tensor(leaf) for leaf in leaves]

    def densify(stacked: Sequence[Tensor]) -> list[Tensor]:
        return [join_blocks(x) if block else ensure_even(x) for x, block in zip(stacked, is_block, strict=True)]

    length = _common_length(rows)
    if context.graph is None and length:
        order = -1 if reverse else 1
        each_row = list(enumerate(zip(*map(stacking.unstack, rows), strict=True)))
        iterations = [body(convert_to_tensor(index), slices)[1] for index, slices in each_row[::order]][::order]
        columns = zip(zip(*iterations, strict=True), is_block, strict=True)
        stacked = [stacking.concat(column, 0) if block else stacking.stack(column) for column, block in columns]
    elif context.graph is None:
        # The function is traced for the types of its results, and its stores are undone.
        with any_journal() as journal, journal.scope():
            empty = loop(lambda index, state, slices: Iteration([], body(index, slices)[1]), [], limit=0, rows=rows)
        stacked = densify(empty.stacked)
    else:
        plan = LoopPlan(body, variables, length, None, rows, reverse, parallel, by_contents=True, densify=densify)
        stacked = stage_loop(plan)
    results = iter(stacked)
    return nest.map_structure(lambda leaf: None if leaf is None else next(results), structure[0])


def _without_gradient(value: object, back_prop: bool) -> object:
    return value if back_prop else nest.map_structure(stop_gradient, value)


def map_fn(
    fn: RowFunction,
    elems: object,
    dtype: object = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: object = None,
) -> Any:
    """`fn` of each row of `elems`, stacked. `fn_output_signature` gives the dtypes or specs of what `fn` returns."""
    elems = nest.map_structure(with_variables_read, elems)
    leaves = nest.flatten(elems)
    rows, function = _rows_of(fn, [composite_rows.loop_input(leaf) for leaf in leaves]), functools.partial(invoke, fn)
    signature = dtype if fn_output_signature is None else fn_output_signature
    if signature is None and any(composite_rows.has_composite_rows(leaf) for leaf in leaves):
        signature = nest.map_structure(_spec_of_row, elems)

    def step(slices: Sequence[Tensor]) -> object:
        result = function(nest.pack_sequence_as(elems, list(map(composite_rows.row_of, leaves, slices))))
        if signature is None:
            return result
        if not nest.is_nested(signature):
            return [_as_declared(result, signature)]
        nest.assert_same_structure(signature, result, check_types=False)
        return list(map(_as_declared, nest.flatten(result), nest.flatten(signature)))

    stacked = _over_rows(step, rows, LocalVariables())
    if signature is not None:
        stacked = nest.pack_sequence_as(signature, list(map(_as_stacked, stacked, nest.flatten(signature))))
    return _without_gradient(stacked, back_prop)


def _spec_of_row(x: Any) -> object:
    return x._type_spec._unbatch() if composite_rows.has_composite_rows(x) else convert_to_tensor(x).dtype


def _as_stacked(stacked: Any, declared: object) -> object:
    return composite_rows.from_blocks(stacked, declared) if is_composite_spec(declared) else stacked


def _as_declared(value: object, declared: object) -> object:
    if is_composite_spec(declared):
        return composite_rows.to_blocks(with_variables_read(value), declared)
    spec = declared if isinstance(declared, TensorSpec) else TensorSpec(None, declared)
    tensor = convert_to_tensor(value, dtype_hint=spec.dtype)
    if tensor.dtype is not spec.dtype:
        message = f"`fn` returned {tensor.dtype.name}, but `fn_output_signature` says {spec.dtype.name}."
        raise errors.also_as(errors.invalid(message), ValueError)
    return tensor if spec.shape.rank is None else ensure_shape(tensor, spec.shape)


def _accumulate(fn: RowFunction, elems: object, initializer: object, reverse: bool, keep_all: bool) -> object:
    rows, function = _rows_of(fn, elems), functools.partial(invoke, fn)
    if initializer is None:
        first = nest.pack_sequence_as(elems, [each[-1 if reverse else 0] for each in rows])
        rows = [each[:-1] if reverse else each[1:] for each in rows]
    else:
        first = nest.map_structure(convert_to_tensor, initializer) if keep_all else initializer
    place, variables = carry_variable(first)

    def step(slices: Sequence[Tensor]) -> object:
        result = function(place.get(), nest.pack_sequence_as(elems, slices))
        if keep_all:
            nest.assert_same_structure(first, result, check_types=False)
            pairs = zip(nest.flatten(result), nest.flatten(first), strict=True)
            result = nest.pack_sequence_as(first, [convert_to_tensor(x, dtype_hint=like.dtype) for x, like in pairs])
        place.set(result)
        return result if keep_all else None

    stacked = _over_rows(step, rows, variables, reverse)
    if not keep_all:
        return nest.map_structure(lambda leaf: convert_to_tensor(leaf) if is_tensor(leaf) else leaf, place.get())
    if initializer is not None:
        return stacked
    return nest.map_structure(
        lambda x, rest: stacking.concat([x[None], rest][:: -1 if reverse else 1], 0), first, stacked
    )


def scan(
    fn: RowFunction,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Each value of `state = fn(state, row)` over the rows of `elems`, stacked. By default the first row starts it."""
    return _without_gradient(_accumulate(fn, elems, initializer, reverse, keep_all=True), back_prop)


def foldl(
    fn: RowFunction,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last value of `state = fn(state, row)` over the rows of `elems`. By default the first row starts it."""
    return _without_gradient(_accumulate(fn, elems, initializer, reverse=False, keep_all=False), back_prop)


def foldr(
    fn: RowFunction,
    elems: object,
    initializer: object = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """As `foldl`, from the last row to the first."""
    return _without_gradient(_accumulate(fn, elems, initializer, reverse=True, keep_all=False), back_prop)


def vectorized_map(fn: RowFunction, elems: object, fallback_to_while_loop: bool = True, warn: bool = True) -> Any:
    """`fn` of each row of `elems`, stacked, with the rows run together wherever that gives what a loop would.

    A tensor with one row is repeated to the length of the others. Where rows cannot run together they run in a loop,
    whatever `fallback_to_while_loop` says, since that changes only the speed.
    """
    elems = nest.map_structure(with_variables_read, elems)
    rows = _to_one_length(_rows_of(fn, composite_rows.stackable_parts(elems)))

    def mapped() -> object:
        specs, results = composite_rows.with_specs(elems), list[object]()

        def step(slices: Sequence[Tensor]) -> object:
            row = composite_rows.with_parts(specs, slices, lambda spec: spec._unbatch())
            result = nest.map_structure(with_variables_read, invoke(fn, row))
            results[:] = [composite_rows.with_specs(result)]
            return composite_rows.stackable_parts(result)

        stacked = _over_rows(step, rows, LocalVariables(), parallel=True)
        return composite_rows.with_parts(results[0], stacked, lambda spec: spec._batch(rows[0].shape[0]))

    return stage_once(mapped) if context.graph is None else mapped()


def _to_one_length(rows: Sequence[Tensor]) -> list[Tensor]:
    lengths = [stacking.size_along(each, 0) for each in rows]
    if len(rows) == 1 or (all(isinstance(n, int) for n in lengths) and len(set(lengths)) == 1):
        return list(rows)
    known = {length for length in lengths if isinstance(length, int) and length != 1}
    if len(known) > 1:
        _common_length([each for each in rows if each.shape[0] != 1])
    length: int | Tensor = known.pop() if known else 1
    for own in [] if length != 1 else lengths:
        length = logic.select(logic.equal(own, 1), length, own)
    return [shaping.broadcast_to(each, stacking.concat([[length], shaping.shape(each)[1:]], 0)) for each in rows]
