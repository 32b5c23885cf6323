"""Taking apart what is fetched and fed, and putting the results together again."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, literals, nest, shapes
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.lib.test.values import IndexedSlicesValue, RaggedTensorValue, SparseTensorValue
from tenfold._src.ops.array.indexed_slices import IndexedSlices
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor
from tenfold._src.v1.operations import Operation
from tenfold._src.v1.tensor_handles import HandleFetch, TensorHandle

_LEAVES = (Tensor, Operation, str)
# Takes the next values, and gives one fetch's result.
Builder = Callable[[Iterator[Any]], Any]
# For each composite type: the attributes that hold its parts, and the class of its values, which has those too.
_COMPOSITES: dict[type, tuple[tuple[str, ...], type]] = {
    SparseTensor: (("indices", "values", "dense_shape"), SparseTensorValue),
    IndexedSlices: (("values", "indices", "dense_shape"), IndexedSlicesValue),
    RaggedTensor: (("values", "row_splits"), RaggedTensorValue),
    HandleFetch: (("value",), TensorHandle),
}


def _composite(value: Any) -> Any:
    return next((entry for kind, entry in _COMPOSITES.items() if isinstance(value, kind)), None)


def parse(fetch: Any, leaves: list[Any]) -> Builder:
    """Append the tensors, operations, variables and names in `fetch` to `leaves`."""
    if isinstance(fetch, _LEAVES):
        leaves.append(fetch)
        return next
    if fetch is None:
        raise TypeError('Argument `fetch` = None has invalid type "NoneType". Cannot be None')
    if isinstance(fetch, list | tuple):
        builders, kind = [parse(each, leaves) for each in fetch], type(fetch)
        make = getattr(kind, "_make", kind)
        return lambda values: make([each(values) for each in builders])
    if isinstance(fetch, Mapping):
        by_key = {key: parse(each, leaves) for key, each in fetch.items()}
        mapping: Any = type(fetch)
        start = (fetch.default_factory,) if hasattr(fetch, "default_factory") else ()
        return lambda values: mapping(*start, {key: each(values) for key, each in by_key.items()})
    if entry := _composite(fetch):
        parts = [getattr(fetch, name) for name in entry[0]]
        builders = [(lambda values: None) if each is None else parse(each, leaves) for each in parts]
        return lambda values: entry[1](*[each(values) for each in builders])
    if hasattr(type(fetch), "__attrs_attrs__") or (dataclasses.is_dataclass(fetch) and nest.is_nested(fetch)):
        flat = parse(nest.flatten(fetch), leaves)
        return lambda values: nest.pack_sequence_as(fetch, flat(values))
    leaves.append(fetch)
    return next


def feed_pairs(key: Any, value: Any) -> list[tuple[Any, Any]]:
    """Each tensor, variable or name in one item of a `feed_dict`, with its value."""
    if isinstance(key, _LEAVES):
        return [(key, value)]
    if isinstance(key, tuple):
        parts = list(key)
    elif entry := _composite(key):
        parts = [each for name in entry[0] if (each := getattr(key, name)) is not None]
        value = value if isinstance(value, list | tuple) else [getattr(value, name) for name in entry[0]]
        value = value[: len(parts)]
    else:
        return [(key, value)]
    if len(value) != len(parts):
        raise ValueError(f"The feed for {key!r} must have {len(parts)} parts, but has {len(value)}.")
    return [pair for each in zip(parts, value, strict=True) for pair in feed_pairs(*each)]


def fed_tensor(tensor: Any, value: Any) -> EagerTensor:
    """A copy of `value`, cast as NumPy would cast it, to stand for `tensor`."""
    if isinstance(value, Tensor):
        raise TypeError(
            "The value of a feed cannot be a tf.Tensor object. Feed Python scalars, strings, lists or NumPy arrays. "
            f"The feed for {tensor.name} was {value!r}."
        )
    dtype = tensor.dtype
    if dtype is dtypes.string:
        array = literals.from_array(value, dtype)[0] if isinstance(value, np.ndarray) else _strings(value)
    elif type(value) is np.ndarray and value.size >= _ALIGNED_FROM:
        array = literals.aligned_copy(value, dtype.numpy)
    elif type(value) is int and dtype.is_integer and not dtype.min <= value <= dtype.max:
        raise TypeError(f"The number {value} does not fit the dtype {dtype.name} of {tensor.name}.")
    else:
        array = np.array(value, dtype.numpy)
    if not shapes.compatible(array.shape, tensor.dims):
        raise ValueError(
            f"Cannot feed value of shape {array.shape} for Tensor {tensor.name}, which has shape {tensor.shape}"
        )
    return EagerTensor(array, dtype)


# Compiled code would copy a large array once more if it were not aligned.
_ALIGNED_FROM = 2**12


def _strings(value: Any) -> Any:
    return literals.from_python(value.tolist() if hasattr(value, "tolist") else value, dtypes.string)[0]
