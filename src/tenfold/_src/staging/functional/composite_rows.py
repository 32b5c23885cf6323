"""How `map_fn` takes the rows of ragged, sparse and other composite tensors, and stacks results of those kinds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

from tenfold._src.core import errors, nest
from tenfold._src.core.specs import StackableSpec, spec_of_composite
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import creation, shaping, stacking, tiling
from tenfold._src.ops.math import arithmetic, reduction
from tenfold._src.ops.ragged import layout, partition
from tenfold._src.ops.ragged.spec import RaggedTensorSpec
from tenfold._src.ops.sparse import arranging
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor, SparseTensorSpec, require_sparse

CompositeSpec = RaggedTensorSpec | SparseTensorSpec | StackableSpec


class Block:
    """A result of one iteration that is concatenated with the others, not stacked, so its length may vary."""

    def __init__(self, rows: Tensor) -> None:
        self.rows = rows


def has_composite_rows(x: object) -> bool:
    return isinstance(spec_of_composite(x), CompositeSpec)


def is_composite_spec(declared: object) -> TypeGuard[CompositeSpec]:
    return isinstance(declared, CompositeSpec) and not declared._is_leaf


def is_stackable(x: object) -> bool:
    return isinstance(spec_of_composite(x), StackableSpec)


def stackable_parts(structure: object) -> list[Any]:
    """The leaves of `structure`, with the parts of each stackable composite tensor in its place."""
    return [part for leaf in nest.flatten(structure) for part in nest.flatten(leaf, is_stackable(leaf))]


def with_specs(structure: object) -> object:
    """`structure` with a spec for each stackable composite tensor, and `None` for each other leaf."""
    return nest.map_structure(lambda leaf: leaf._type_spec if is_stackable(leaf) else None, structure)


def with_parts(specs: object, parts: Sequence[Any], change: Callable[[Any], Any]) -> Any:
    """The inverse of `stackable_parts`, given what `with_specs` gave and how each spec has changed since."""
    changed = nest.map_structure(lambda spec: None if spec is None else change(spec), specs)
    return nest.pack_sequence_as(changed, parts, expand_composites=True)


def loop_input(x: object) -> object:
    """What the loop goes over: a dense tensor itself, and for the others the numbers of their rows."""
    if not has_composite_rows(x):
        return x
    if is_stackable(x):
        x = nest.flatten(x, expand_composites=True)[0]
    return creation.range_(arranging.sizes_of(x)[0] if isinstance(x, SparseTensor) else layout.nrows(x))


def row_of(x: Any, row: Tensor) -> object:
    """The row of `x`, given that of `loop_input(x)`."""
    if is_stackable(x):
        parts = [part[row] for part in nest.flatten(x, expand_composites=True)]
        return nest.pack_sequence_as(x._type_spec._unbatch(), parts, expand_composites=True)
    if isinstance(x, SparseTensor):
        kept = arranging.retain(x, x.indices[:, 0] == row)
        return SparseTensor(kept.indices[:, 1:], kept.values, x.dense_shape[1:])
    return x[row] if layout.is_ragged(x) else row


def to_blocks(value: object, spec: CompositeSpec) -> list[Block]:
    """One iteration's result as dense blocks."""
    if isinstance(spec, StackableSpec):
        if not spec.is_compatible_with(value):
            raise errors.also_as(
                errors.invalid(f"`fn` returned {value}, but is declared to return {spec}."), ValueError
            )
        return [Block(part[None]) for part in nest.flatten(value, expand_composites=True)]
    if isinstance(spec, SparseTensorSpec):
        value = require_sparse(value)
        blocks = [value.values, value.indices, shaping.shape(value.values), value.dense_shape[None]]
    else:
        value = layout.convert(value, spec.dtype)
        if len(layout.partitions(value)) > spec.ragged_rank:
            raise ValueError(f"`fn` returned a ragged rank of {value.ragged_rank}, but is declared to return {spec}.")
        dtype = spec.row_splits_dtype
        value = layout.deepen(value, spec.ragged_rank, dtype)
        lengths = [rows.with_dtype(dtype).row_lengths() for rows in layout.partitions(value)]
        blocks = [layout.flat_values(value), layout.nrows(value, dtype)[None], *lengths]
    if value.dtype is not spec.dtype or not spec.shape.is_compatible_with(value.shape):
        message = f"`fn` returned {value.dtype.name} of shape {value.shape}, but is declared to return {spec}."
        raise errors.also_as(errors.invalid(message), ValueError)
    return list(map(Block, blocks))


def from_blocks(joined: Sequence[Tensor], spec: CompositeSpec) -> object:
    """The results of all iterations, stacked, given their joined blocks."""
    if isinstance(spec, StackableSpec):
        return nest.pack_sequence_as(spec._batch(joined[0].shape[0]), joined, expand_composites=True)
    values, *rest = joined
    if isinstance(spec, RaggedTensorSpec):
        return layout.assemble(values, [partition.of_lengths(lengths) for lengths in rest])
    indices, counts, sizes = rest
    iterations = layout.nrows(counts)
    rows = tiling.repeat(creation.range_(iterations), counts)[:, None]
    shape = stacking.concat([[iterations], arithmetic.maximum(reduction.reduce_max(sizes, 0), 0)], 0)
    result = SparseTensor(stacking.concat([rows, indices], 1), values, shape)
    result.set_shape(spec._batch(None).shape)
    return result
