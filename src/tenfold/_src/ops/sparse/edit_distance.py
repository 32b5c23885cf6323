"""The Levenshtein distance between sequences that sparse tensors hold."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.rules import Array, Namespace, always
from tenfold._src.ops.sparse.sparse_tensor import require_sparse


def _sequences(indices: Array, values: Array, sizes: Array) -> dict[tuple[int, ...], list[Any]]:
    if indices.shape[1:] != (len(sizes) + 1,) or ((indices[:, :-1] < 0) | (indices[:, :-1] >= sizes)).any():
        raise errors.invalid("Edit distances need two sparse tensors of one rank, with indices inside their shapes.")
    found = collections.defaultdict(list)
    for index, value in zip(indices.tolist(), values.tolist(), strict=True):
        found[tuple(index[:-1])].append(value)
    return found


def _distance(a: list[Any], b: list[Any]) -> int:
    others, steps = np.array(b, object), np.arange(len(b) + 1)
    row = steps
    for item in a:
        without_inserts = np.append(row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (others != item)))
        row = np.minimum.accumulate(without_inserts - steps) + steps
    return int(row[-1])


class EditDistance(Op, name="EditDistance"):
    host_only = any_rank = True
    dtype = staticmethod(always(dtypes.float32))

    @staticmethod
    def kernel(xp: Namespace, sizes: Array, *parts: Array, normalize: bool) -> Array:
        guesses, truths = _sequences(parts[0], parts[1], sizes), _sequences(parts[2], parts[3], sizes)
        distances = np.zeros(sizes, np.float32)
        for place in {*guesses, *truths}:
            distances[place] = _distance(guesses[place], truths[place])
            distances[place] /= len(truths[place]) if normalize else 1
        return distances

    @staticmethod
    def shape(sizes: Operand, *parts: Operand, normalize: bool) -> Shape:
        return sizes.entries


def edit_distance(hypothesis: Any, truth: Any, normalize: bool = True, name: str = "edit_distance") -> Tensor:
    """How many edits turn each sequence along the last axis into the true one, by default per true element."""
    guesses, truths = require_sparse(hypothesis), require_sparse(truth)
    if guesses.dtype is not truths.dtype:
        raise errors.invalid(
            f"The sequences must have one dtype, but have {guesses.dtype.name} and {truths.dtype.name}."
        )
    sizes = arithmetic.maximum(guesses.dense_shape, truths.dense_shape)[:-1]
    parts = guesses.indices, guesses.values, truths.indices, truths.values
    return apply(EditDistance, sizes, *parts, normalize=bool(normalize))
