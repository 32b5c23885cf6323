"""Batching and slicing elements leaf by leaf, which is where ragged and sparse leaves differ from dense ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.core import dtypes, errors
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.specs import TensorSpec
from tenfold.data._stage import stack_elements
from tenfold.data._structure import Element, Structure, leaves_up_to


def is_dense(structure: Structure) -> bool:
    """Whether a batch of such elements is just the stack of each of their arrays."""
    return True


def batched(structure: Structure, size: int | None) -> Structure:
    return structure.with_leaves(leaf._batch(size) for leaf in structure.leaves)


def unbatched(structure: Structure) -> Structure:
    if any(getattr(leaf, "shape", None) is not None and leaf.shape.rank == 0 for leaf in structure.leaves):
        raise ValueError(f"Only tensors of rank 1 or more can be sliced or unbatched, but got {structure}.")
    return structure.with_leaves(leaf._unbatch() for leaf in structure.leaves)


def batch_of(structure: Structure, target: Structure, elements: Sequence[Element]) -> Element:
    return stack_elements(elements)


def rows_of(structure: Structure, batch: Element) -> tuple[int, Callable[[int], Element]]:
    """How many elements a batch holds, and a function that gives each."""
    lengths = {len(array) if array.ndim else None for array in batch}
    if len(lengths) != 1 or None in lengths:
        raise errors.invalid(
            f"Tensors are sliced along a common first axis, but have shapes {[a.shape for a in batch]}."
        )
    return len(batch[0]), lambda position: tuple([array[position, ...] for array in batch])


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
