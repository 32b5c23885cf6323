"""Tables that are kept in shards, each of which holds the rows that follow those of the one before."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import creation, gather, indexed_slices, masking, rows, shaping, stacking
from tenfold._src.ops.math import casting
from tenfold._src.ops.rules import Array, Gradients, Namespace


class GatherShards(Op, name="GatherShards"):
    """Takes `(*shards, indices)`, and gives what `Gather` would from the whole table, which it never builds."""

    checks = True
    same_dtype = slice(-1)

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array) -> Array:
        *shards, indices = arrays
        starts = list(itertools.accumulate((len(shard) for shard in shards), initial=0))
        rows.require_in_range(rows.in_range(indices, starts[-1]), indices, starts[-1])
        indices = indices.astype(np.int64)
        found = rows.blank(xp, indices.shape + shards[0].shape[1:], shards[0].dtype)
        for shard, start in zip(shards, starts, strict=False):
            here = rows.in_range(indices - start, len(shard))
            if xp is np:
                found[here] = rows.take(np, shard, indices[here] - start)
            else:  # Sizes must not depend on the data, so each shard offers a row for each index.
                here = here.reshape(here.shape + (1,) * (shard.ndim - 1))
                found = xp.where(here, rows.take(xp, shard, indices - start), found)
        return found

    @staticmethod
    def shape(*operands: Operand) -> Shape:
        *shards, indices = operands
        if not all(shard.shape for shard in shards):
            raise invalid("A shard must have rows, but one is a scalar.")
        row = shards[0].shape[1:]
        for shard in shards[1:]:
            row = shapes.merge(row, shard.shape[1:], "The shapes of the rows of two shards")
        return (*indices.shape, *row)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, *inputs: Tensor) -> Gradients:
        *shards, indices = inputs

        @functools.cache
        def layout() -> tuple[indexed_slices.IndexedSlices, list[Tensor]]:
            sizes = [shaping.shape(shard) for shard in shards]
            starts = list(itertools.accumulate((size[0] for size in sizes), initial=convert_to_tensor(0)))
            return gather.row_gradient(upstream, stacking.concat([starts[-1:], sizes[0][1:]], 0), indices), starts

        def for_shard(position: int) -> indexed_slices.IndexedSlices:
            whole, starts = layout()
            start, stop = (casting.cast(end, indices.dtype) for end in starts[position : position + 2])
            places = masking.where((whole.indices >= start) & (whole.indices < stop))
            # Told to skip what cannot be there, these have no checks, and so are dropped where they are not used.
            values, numbers = (
                apply(gather.GatherNd, each, places, skip=rows.OUT_OF_RANGE) for each in (whole.values, whole.indices)
            )
            part = indexed_slices.IndexedSlices(values, numbers - start, shaping.shape(shards[position]))
            part.cut_from = ((whole, position, len(shards)),)
            return part

        return tuple(functools.partial(for_shard, position) for position in range(len(shards)))

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 2 * math.prod(outputs[0]) + len(inputs) * math.prod(inputs[-1])


def gather_rows(shards: Sequence[Any], indices: Tensor) -> Tensor:
    """The rows at `indices` of the table that `shards` make up."""
    return apply(GatherShards, *map(convert_to_tensor, shards), indices)


def joined_gradient(shards: Sequence[Any], gradients: Sequence[Any]) -> Any:
    """The gradient of a table, given those of its shards: `None`, `IndexedSlices` or dense, as for a plain one."""
    if all(gradient is None for gradient in gradients):
        return None
    if any(isinstance(gradient, Tensor) for gradient in gradients):
        pairs = zip(shards, gradients, strict=True)
        return stacking.concat([creation.zeros_like(shard) if found is None else found for shard, found in pairs], 0)
    terms = _uncut(gradients)
    if not terms:
        starts = list(itertools.accumulate((shard.shape[0] for shard in shards), initial=0))
        sizes = convert_to_tensor([starts[-1], *shards[0].shape[1:]], dtypes.int32)
        pairs = zip(starts, gradients, strict=False)
        terms = [
            indexed_slices.IndexedSlices(g.values, g.indices + start, sizes) for start, g in pairs if g is not None
        ]
    return terms[0].joined(terms[1:]) if len(terms) > 1 else terms[0]


def _uncut(gradients: Sequence[Any]) -> list[indexed_slices.IndexedSlices]:
    """The gradients of the whole table of which these are all the pieces. Those have static sizes, so they compile."""
    wholes = [whole for whole, _, _ in getattr(gradients[0], "cut_from", ())]
    for position, gradient in enumerate(gradients):
        if getattr(gradient, "cut_from", ()) != tuple((whole, position, len(gradients)) for whole in wholes):
            return []
    return wholes
