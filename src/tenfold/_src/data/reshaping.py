"""Transformations that are put together from others, and that change which elements there are or their form."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors, nest
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.structure import Structure
from tenfold._src.ops.array import creation, encoding, masking, shaping
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.math import cumulative, logic, reduction
from tenfold._src.ops.math.casting import cast
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor, SparseTensorSpec
from tenfold._src.staging.hooks import calls

Function = Callable[..., Any]
Transformation = Callable[[Dataset], Dataset]
# Before any element has been seen, each class counts as having been seen so often.
_PRIOR_COUNT = 10.0


def _spread(function: Function, element: Any) -> Any:
    return calls.invoke(function, *(element if type(element) is tuple else (element,)))


def rejection_resample(
    dataset: Dataset, class_func: Function, target_dist: Any, initial_dist: Any = None, seed: Any = None
) -> Dataset:
    target = cast(convert_to_tensor(target_dist), dtypes.float32)
    paired = Dataset.zip((dataset,)).map(lambda element: (_spread(class_func, element), element))
    if initial_dist is None:

        def count(counts: Tensor, pair: Any) -> Any:
            counts += encoding.one_hot(pair[0], shaping.size(counts), dtype=dtypes.float64)
            return counts, (cast(counts, dtypes.float32), pair)

        weighed = paired.scan(cast(creation.ones_like(target), dtypes.float64) * _PRIOR_COUNT, count)
    else:
        initial = cast(convert_to_tensor(initial_dist), dtypes.float32)
        weighed = Dataset.zip(Dataset.from_tensors(initial).repeat(), paired)

    def is_kept(weighed: Any, word: Tensor) -> Tensor:
        frequencies, (label, _) = weighed
        ratios = masking.where(frequencies > 0, target / masking.where(frequencies > 0, frequencies, 1.0), 0.0)
        return cast(word, dtypes.float64) / 2.0**32 < cast(ratios[label] / reduction.reduce_max(ratios), dtypes.float64)

    draws = Dataset.random(seed, rerandomize_each_iteration=True)
    return Dataset.zip(weighed, draws).filter(is_kept).map(lambda weighed, _: weighed[1])


def sparse_batch(dataset: Dataset, batch_size: Any, row_shape: Any) -> Dataset:
    spec = dataset.element_spec
    if not isinstance(spec, TensorSpec):
        raise TypeError(f"`sparse_batch` needs elements that are single dense tensors, but got {spec}.")
    given = row_shape if isinstance(row_shape, list | tuple | TensorShape) else get_static_value(row_shape).tolist()
    sizes = TensorShape([None if size == -1 else size for size in given])
    limits = np.array([-1 if size is None else size for size in sizes], np.int64)

    def as_sparse(row: Tensor) -> SparseTensor:
        own = shaping.shape(row, dtypes.int64)
        message = f"An element does not fit the `row_shape` {sizes}."
        fail_unless(logic.equal(shaping.size(own), len(limits)), errors.InvalidArgumentError, message)
        full = masking.where(limits < 0, own, limits)
        fail_unless(own <= full, errors.DataLossError, message)
        return SparseTensor(masking.where(creation.fill(own, True)), shaping.reshape(row, [-1]), full)

    batches = dataset.map(as_sparse).batch(batch_size)
    batches._structure = Structure(SparseTensorSpec([None, *sizes], spec.dtype))
    return batches


def batches_of(rows: Dataset, sizes: Tensor, drop_remainder: Any) -> Dataset:
    """Batches that have each of `sizes` in turn. The last may be smaller."""
    fail_unless(sizes > 0, errors.InvalidArgumentError, "Each batch size must be positive.")
    starts = cumulative.cumsum(sizes, exclusive=True)

    def divided(*element: Any) -> Dataset:
        whole = Dataset.from_tensor_slices(element if type(rows.element_spec) is tuple else element[0])
        spans = Dataset.from_tensor_slices((starts, sizes))
        return spans.flat_map(lambda start, size: whole.skip(start).take(size).batch(size, drop_remainder))

    return rows.batch(reduction.reduce_sum(sizes)).flat_map(divided)


class Reducer(NamedTuple):
    """For `group_by_reducer`: `init_func(key)`, `reduce_func(state, element)` and `finalize_func(state)`."""

    init_func: Function
    reduce_func: Function
    finalize_func: Function


def group_by_reducer(key_func: Function, reducer: Reducer) -> Transformation:
    """One result for each key, in the order of the keys. All elements are held in memory until the input ends."""

    def reduced(key: Tensor, group: Dataset) -> Dataset:
        state = group.reduce(calls.invoke(reducer.init_func, key), reducer.reduce_func)
        return Dataset.from_tensors(state).map(reducer.finalize_func)

    return lambda dataset: dataset.group_by_window(key_func, reduced, np.iinfo(np.int64).max)


def pad_to_cardinality(cardinality: int, mask_key: str = "valid") -> Transformation:
    """Appends elements of zeros until there are `cardinality`. Under `mask_key`, each says whether it is real."""

    def padded(dataset: Dataset) -> Dataset:
        spec, count = dataset.element_spec, int(dataset.cardinality().array)
        if not isinstance(spec, Mapping):
            raise ValueError(f"`pad_to_cardinality` needs elements that are dictionaries, but got {spec}.")
        if not all(isinstance(leaf, TensorSpec) and leaf.shape.is_fully_defined() for leaf in nest.flatten(spec)):
            raise ValueError(f"`pad_to_cardinality` needs dense tensors of known shapes, but got {spec}.")
        if not 0 <= count <= cardinality:
            found = "has no known, finite number" if count < 0 else f"has {count}"
            raise ValueError(f"A dataset can be padded to {cardinality} elements only from fewer, but this {found}.")
        zeros = nest.map_structure(lambda leaf: creation.zeros(leaf.shape, leaf.dtype), spec)
        padding = Dataset.from_tensors({**zeros, mask_key: False}).repeat(cardinality - count)
        real = dataset.map(lambda element: {**element, mask_key: True})
        return real.concatenate(padding)

    return padded
