"""Batching and slicing elements leaf by leaf, which is where ragged and sparse leaves differ from dense ones."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dtypes import DType
from tenfold._src.core.specs import TensorSpec
from tenfold._src.data import blocks
from tenfold._src.data.blocks import Block
from tenfold._src.data.stage import Pass, over, with_blocks
from tenfold._src.data.structure import Element, Structure, leaves_up_to
from tenfold._src.ops.ragged.spec import RaggedTensorSpec
from tenfold._src.ops.sparse.sparse_tensor import SparseTensorSpec

# How many elements a batch holds, and a function that gives each.
Rows: TypeAlias = tuple[int, Callable[[int], Element]]
# The most that one block takes of a dense batch, and of any other.
_BLOCK_BYTES, _BLOCK_ROWS = 1 << 22, 256


def _is_ragged(spec: Any) -> bool:
    return isinstance(spec, RaggedTensorSpec) and spec.ragged_rank > 0


def is_dense(batch: Structure) -> bool:
    """Whether such a batch is just the stack of each of its elements' arrays."""
    return batch.is_plain or not any(_is_ragged(leaf) or isinstance(leaf, SparseTensorSpec) for leaf in batch.leaves)


def _require_batchable(structure: Structure) -> None:
    for leaf in structure.leaves:
        if not hasattr(leaf, "_batch"):
            raise TypeError(f"Values of the type {leaf} cannot be batched or sliced.")


def batched(structure: Structure, size: int | None) -> Structure:
    _require_batchable(structure)
    return structure.with_leaves(leaf._batch(size) for leaf in structure.leaves)


def ragged_batched(structure: Structure, size: int | None, splits_dtype: DType) -> Structure:
    def as_ragged(leaf: Any) -> Any:
        if not isinstance(leaf, TensorSpec) or leaf.shape.rank is None or leaf.shape.is_fully_defined():
            return leaf
        last_unknown = max(axis for axis, size in enumerate(leaf.shape) if size is None)
        return RaggedTensorSpec(leaf.shape, leaf.dtype, last_unknown, splits_dtype)

    return batched(structure.with_leaves(map(as_ragged, structure.leaves)), size)


def unbatched(structure: Structure) -> Structure:
    _require_batchable(structure)
    if any(hasattr(leaf, "shape") and leaf.shape.rank == 0 for leaf in structure.leaves):
        raise ValueError(f"Only tensors of rank 1 or more can be sliced or unbatched, but got {structure}.")
    leaves = [
        TensorSpec(leaf.shape, leaf.dtype) if isinstance(leaf, RaggedTensorSpec) and not _is_ragged(leaf) else leaf
        for leaf in structure.leaves
    ]
    return structure.with_leaves(leaf._unbatch() for leaf in leaves)


def batch_of(single: Structure, many: Structure, block: Block) -> Element:
    batch: Element = ()
    for span, spec in zip(single.spans, many.leaves, strict=True):
        columns = block.columns[span]
        if not (_is_ragged(spec) or isinstance(spec, SparseTensorSpec)):
            batch += tuple(map(blocks.stacked, columns))
        elif _is_ragged(spec) and spec.ragged_rank == 1 and isinstance(columns[0], blocks.Pieces):
            batch += columns[0].values, columns[0].splits.astype(spec.row_splits_dtype.numpy)
        elif _is_ragged(spec):
            values = zip(*map(blocks.rows_of, columns), strict=True)
            batch += stack_ragged([_divided(value, spec.ragged_rank - 1) for value in values], spec.row_splits_dtype)
        else:
            batch += stack_sparse(*columns)
    return batch


def _divided(value: Element, ragged_rank: int) -> Element:
    """The flat values and row splits of `value`, which may be a dense array so far."""
    if len(value) > ragged_rank:
        return value
    (array,) = value
    splits = [np.arange(math.prod(array.shape[:axis]) + 1) * array.shape[axis] for axis in range(1, ragged_rank + 1)]
    return array.reshape(math.prod(array.shape[: ragged_rank + 1]), *array.shape[ragged_rank + 1 :]), *splits


def stack_ragged(values: Sequence[Element], splits_dtype: DType) -> Element:
    flat, *levels = zip(*values, strict=True)
    outer = [len(splits) - 1 for splits in levels[0]] if levels else list(map(len, flat))
    lengths: list[Any] = [outer, *(np.concatenate([np.diff(splits) for splits in level]) for level in levels)]
    if len({array.shape[1:] for array in flat}) > 1:
        raise errors.invalid("Cannot batch ragged tensors whose inner, dense axes differ in size.")
    return np.concatenate(flat), *(np.append(0, np.cumsum(each)).astype(splits_dtype.numpy) for each in lengths)


def stack_sparse(indices: blocks.Column, entries: blocks.Column, sizes: blocks.Column) -> Element:
    (places, lengths), shapes = _end_to_end(indices), blocks.stacked(sizes)
    rows = np.repeat(np.arange(len(shapes), dtype=np.int64), lengths)
    return np.column_stack([rows, places]), _end_to_end(entries)[0], np.array([len(shapes), *shapes.max(0)], np.int64)


def _end_to_end(column: blocks.Column) -> tuple[Any, Any]:
    """The rows of a column in one array, and their lengths."""
    if isinstance(column, list):
        return np.concatenate(column), list(map(len, column))
    pieces = blocks.as_pieces(column)
    return pieces.values, pieces.lengths


def rows_of(structure: Structure, batch: Element) -> Rows:
    if is_dense(structure):
        return _dense_rows(batch)
    found = [
        (ragged_rows if _is_ragged(spec) else sparse_rows if isinstance(spec, SparseTensorSpec) else _dense_rows)(
            batch[span]
        )
        for spec, span in zip(structure.leaves, structure.spans, strict=True)
        if batch[span]
    ]
    lengths, rows = zip(*found, strict=True)
    if len(set(lengths)) > 1:
        raise errors.invalid(f"Tensors are sliced along a common first axis, but have the lengths {list(lengths)}.")
    return lengths[0], lambda position: tuple(itertools.chain(*[row(position) for row in rows]))


def over_rows(structure: Structure, batch: Element, rows: Rows, saved: Any) -> Pass:
    """A pass over the `rows` of `batch`."""
    (length, row), numbers = rows, over(range(rows[0]), saved)
    if is_dense(structure):
        most = max(_BLOCK_BYTES * length // max(sum(array.nbytes for array in batch), 1), 1)
        return with_blocks(numbers, row, Block(batch, length, is_lasting=True).part, most)
    return with_blocks(numbers, row, lambda start, stop: Block.of(list(map(row, range(start, stop)))), _BLOCK_ROWS)


def _dense_rows(arrays: Element) -> Rows:
    lengths = {len(array) if array.ndim else None for array in arrays}
    if len(lengths) != 1 or None in lengths:
        found = [array.shape for array in arrays]
        raise errors.invalid(f"Tensors are sliced along a common first axis, but have the shapes {found}.")
    return len(arrays[0]), lambda position: tuple([array[position, ...] for array in arrays])


def ragged_rows(arrays: Element) -> Rows:
    values, outer, *inner = arrays

    def row(position: int) -> Element:
        start, stop = outer[position : position + 2]
        levels = []
        for splits in inner:
            levels.append(splits[start : stop + 1] - splits[start])
            start, stop = splits[start], splits[stop]
        return values[start:stop], *levels

    return len(outer) - 1, row


def sparse_rows(arrays: Element) -> Rows:
    indices, values, shape = arrays
    order = np.argsort(indices[:, 0], kind="stable")
    edges = np.searchsorted(indices[order, 0], np.arange(shape[0] + 1))

    def row(position: int) -> Element:
        chosen = order[edges[position] : edges[position + 1]]
        return indices[chosen, 1:], values[chosen], shape[1:]

    return int(shape[0]), row


def conformed(structure: Structure, item: Any) -> Element:
    """The arrays of a Python value that should have this structure. Numbers are cast, as NumPy casts them."""
    arrays = []
    for spec, leaf in zip(structure.leaves, leaves_up_to(structure.spec, item), strict=True):
        if not isinstance(spec, TensorSpec):
            if not isinstance(leaf, spec.value_type):
                raise TypeError(f"expected a {spec.value_type.__name__}, but got a {type(leaf).__name__}")
            tensors = Structure(spec).tensors(leaf)
            if tuple(tensor.dtype for tensor in tensors) != Structure(spec).dtypes:
                raise TypeError(f"expected {spec}, but got {leaf._type_spec}")
            arrays += [tensor.array for tensor in tensors]
        elif spec.dtype is dtypes.string or leaf is None:
            arrays.append(convert_to_tensor(leaf, spec.dtype).array)
        else:
            arrays.append(np.array(leaf, spec.dtype.numpy))
    return tuple(arrays)
