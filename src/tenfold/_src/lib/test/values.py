"""Tensors as plain values, and the differences between two nests of them."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, nest
from tenfold._src.core.conversion import convert_to_tensor, is_tensor
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.lib.test import sessions
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.rules import Array
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor


class SparseTensorValue(NamedTuple):
    indices: Array
    values: Array
    dense_shape: Array


class IndexedSlicesValue(NamedTuple):
    values: Array
    indices: Array
    dense_shape: Array | None


class RaggedTensorValue:
    """A ragged tensor whose parts are NumPy arrays."""

    def __init__(self, values: Any, row_splits: Array) -> None:
        if not isinstance(row_splits, np.ndarray) or row_splits.ndim != 1 or row_splits.dtype.kind != "i":
            raise TypeError(f"`row_splits` must be a NumPy vector of integers, but got {row_splits!r}.")
        if not isinstance(values, np.ndarray | RaggedTensorValue):
            raise TypeError(f"`values` must be a NumPy array or a `RaggedTensorValue`, but got {values!r}.")
        self.values, self.row_splits = values, row_splits
        self.flat_values: Array = getattr(values, "flat_values", values)
        self.nested_row_splits: tuple[Array, ...] = (row_splits, *getattr(values, "nested_row_splits", ()))
        self.ragged_rank = len(self.nested_row_splits)
        self.shape: tuple[int | None, ...] = (len(row_splits) - 1, None, *values.shape[1:])
        self.dtype = self.flat_values.dtype

    def to_list(self) -> list[Any]:
        """Its rows, as nested lists."""
        items = self.values.to_list() if isinstance(self.values, RaggedTensorValue) else self.values.tolist()
        return [items[start:stop] for start, stop in itertools.pairwise(self.row_splits)]

    def __repr__(self) -> str:
        return f"<tf.RaggedTensorValue {self.to_list()}>"


def evaluate(tensors: Any) -> Any:
    """A nest with NumPy values in the place of tensors and variables. Functions in it are called first."""
    return sessions.run(tensors) if sessions.is_building_a_graph() else nest.map_structure(_evaluate_one, tensors)


def _evaluate_one(value: Any) -> Any:
    if isinstance(value, SparseTensor):
        return SparseTensorValue(*evaluate([value.indices, value.values, value.dense_shape]))
    if isinstance(value, IndexedSlices):
        return IndexedSlicesValue(*evaluate([value.values, value.indices, value.dense_shape]))
    if isinstance(value, RaggedTensor):
        return RaggedTensorValue(*evaluate([value.values, value.row_splits]))
    if hasattr(value, "numpy"):
        return value.numpy()
    if callable(value):
        return evaluate(value())
    if value is None or isinstance(
        value, RaggedTensorValue | np.ndarray | np.generic | int | float | complex | str | bytes
    ):
        return value
    try:
        return convert_to_tensor(value).numpy()  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise ValueError(f"A {type(value).__name__} is no tensor, so it cannot be evaluated.") from None


def as_array(value: Any) -> Array:
    """`value` as an array. Uneven lists give a vector of objects, and `str` is encoded as tensors hold it."""
    if is_tensor(value) and not isinstance(value, EagerTensor) and sessions.is_building_a_graph():
        value = sessions.run(value)
    if is_tensor(value) and not isinstance(value, np.ndarray):
        value = value.numpy() if hasattr(value, "numpy") else convert_to_tensor(value).numpy()  # type: ignore[attr-defined]
    if isinstance(value, str | bytes):
        # NumPy's own strings drop trailing zeros.
        return np.array(value.encode() if isinstance(value, str) else bytes(value), object)
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float, bool}:
        items = [as_array(item) for item in value]
        if len({item.shape for item in items}) == 1:
            return np.stack(items)
        return np.fromiter((item.tolist() for item in items), object, len(items))
    array = np.asarray(value)
    if array.dtype.kind in "USO" and array.size and isinstance(array.flat[0], str | bytes):
        return as_array(array.tolist())
    return array


def difference(a: Array, b: Array, agree: Callable[[Array, Array], Any]) -> str | None:
    """Says where two arrays do not `agree`, if anywhere."""
    if a.shape != b.shape:
        return f"the shapes differ: {a.shape} and {b.shape}.\n left: {a!r}\nright: {b!r}"
    wrong = ~np.asarray(agree(_widened(a), _widened(b)), bool)
    if not wrong.any():
        return None
    places = [tuple(place) for place in np.argwhere(wrong)[:5].tolist()]
    lines = [f"  at {list(place)}: {a[place]!s} and {b[place]!s}" for place in places]
    return "\n".join([f"{wrong.sum()} of {wrong.size} elements differ.", *lines, f" left: {a!r}", f"right: {b!r}"])


def _widened(array: Array) -> Array:
    return array.astype(np.float32) if array.dtype == dtypes.bfloat16.numpy else array


def are_equal(a: Array, b: Array) -> Any:
    """Equality by which NaN equals itself."""
    return (a == b) | ((a != a) & (b != b))


def _is_ragged(value: Any) -> bool:
    return isinstance(value, RaggedTensor | RaggedTensorValue)


def _fields(value: Any) -> Any:
    """A record as a dictionary of its fields. Anything else stays as it is."""
    if hasattr(value, "_asdict"):
        return value._asdict()
    if dataclasses.is_dataclass(value) or hasattr(type(value), "__attrs_attrs__"):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else type(value).__attrs_attrs__
        return {field.name: getattr(value, field.name) for field in fields}
    return evaluate(value)._asdict() if isinstance(value, SparseTensor) else value


def differences(a: Any, b: Any, agree: Callable[[Array, Array], Any], path: str = "") -> Iterator[str]:
    """Each way in which two nests differ. Sequences of equal shapes are compared as the arrays that they spell."""
    where = f"At {path}, " if path else ""
    if _is_ragged(a) or _is_ragged(b):
        if _is_ragged(a) and _is_ragged(b) and a.ragged_rank != b.ragged_rank:
            yield f"{where}the ragged ranks differ: {a.ragged_rank} and {b.ragged_rank}."
        a, b = (each.to_list() if _is_ragged(each) else each for each in (a, b))
    if isinstance(left := _fields(a), Mapping) and isinstance(right := _fields(b), Mapping):
        a, b = left, right
    if isinstance(a, Mapping) or isinstance(b, Mapping):
        if not (isinstance(a, Mapping) and isinstance(b, Mapping)):
            yield f"{where}a {type(a).__name__} cannot be compared with a {type(b).__name__}."
        elif a.keys() != b.keys():
            yield f"{where}the keys differ: {list(a)} and {list(b)}."
        else:
            for key in a:
                yield from differences(a[key], b[key], agree, f"{path}[{key!r}]")
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple) and not (_is_flat(a) and _is_flat(b)):
        if len(a) != len(b):
            yield f"{where}the lengths differ: {len(a)} and {len(b)}.\n left: {a!r}\nright: {b!r}"
        else:
            for position in range(len(a)):
                yield from differences(a[position], b[position], agree, f"{path}[{position}]")
    elif (found := difference(as_array(a), as_array(b), agree)) is not None:
        yield where + found


def _is_flat(items: Any) -> bool:
    return all(map(np.isscalar, items))
