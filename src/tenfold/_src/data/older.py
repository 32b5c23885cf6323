"""The functions of `tf.data.experimental`. Most are older spellings of `Dataset`'s methods, for use with `apply`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from tenfold._src.core.tensor import Tensor
from tenfold._src.data import passing
from tenfold._src.data.dataset import Dataset, as_count, made
from tenfold._src.data.iterator import Iterator
from tenfold._src.data.optional import Optional
from tenfold._src.data.stage import Listed
from tenfold._src.data.structure import Structure, normalise

Transformation = Callable[[Dataset], Dataset]


def _for_apply(method: Callable[..., Dataset]) -> Callable[..., Transformation]:
    """A function that takes the arguments of `method` now, and the dataset later."""
    parameters = [each for each in inspect.signature(method).parameters.values() if each.name not in ("self", "name")]
    signature = inspect.Signature(parameters)

    @functools.wraps(method)
    def later(*args: Any, **kwargs: Any) -> Transformation:
        signature.bind(*args, **kwargs)
        return lambda dataset: method(dataset, *args, **kwargs)

    later.__signature__ = signature  # type: ignore[attr-defined]
    return later


bucket_by_sequence_length = _for_apply(Dataset.bucket_by_sequence_length)
dense_to_ragged_batch = _for_apply(Dataset.ragged_batch)
dense_to_sparse_batch = _for_apply(Dataset.sparse_batch)
enumerate_dataset = _for_apply(Dataset.enumerate)
group_by_window = _for_apply(Dataset.group_by_window)
ignore_errors = _for_apply(Dataset.ignore_errors)
rejection_resample = _for_apply(Dataset.rejection_resample)
scan = _for_apply(Dataset.scan)
take_while = _for_apply(Dataset.take_while)
unbatch = _for_apply(Dataset.unbatch)
unique = _for_apply(Dataset.unique)
Counter = Dataset.counter
RandomDataset = Dataset.random
sample_from_datasets = Dataset.sample_from_datasets


def choose_from_datasets(
    datasets: Sequence[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = False
) -> Dataset:
    """`Dataset.choose_from_datasets`, except that by default it goes on when one dataset has ended."""
    return Dataset.choose_from_datasets(datasets, choice_dataset, stop_on_empty_dataset)


def cardinality(dataset: Dataset) -> Tensor:
    """`dataset.cardinality()`."""
    return dataset.cardinality()


def get_single_element(dataset: Dataset) -> Any:
    """`dataset.get_single_element()`."""
    return dataset.get_single_element()


def get_next_as_optional(iterator: Iterator) -> Optional:
    """`iterator.get_next_as_optional()`."""
    return iterator.get_next_as_optional()


def get_structure(dataset_or_iterator: Dataset | Iterator) -> Any:
    """Its `element_spec`."""
    return dataset_or_iterator.element_spec


def to_variant(dataset: Dataset) -> Tensor:
    """A variant tensor that holds `dataset`."""
    return dataset._variant_tensor


def from_variant(variant: Tensor, structure: Any) -> Dataset:
    """The dataset that `variant` holds, whose elements have the specs `structure`."""
    return Dataset(variant, structure)


def from_list(elements: Sequence[Any], name: str | None = None) -> Dataset:
    """A dataset of `elements`, which are nested alike but may differ in shape."""
    if not isinstance(elements, list) or not elements:
        raise ValueError("`elements` must be a list that is not empty.")
    values = [normalise(element) for element in elements]
    first, *others = map(Structure.of, values)
    structure = first.most_specific_common_supertype(others)
    if structure is None:
        raise TypeError("All `elements` must be nested alike and have the same dtypes.")
    return made(Listed, structure, [structure.tensors(value) for value in values])


def assert_cardinality(expected_cardinality: Any) -> Transformation:
    """Declares the number of elements. A pass that finds another raises `FailedPreconditionError`."""
    return lambda dataset: dataset._then(passing.AssertCardinality, as_count(expected_cardinality))


def shuffle_and_repeat(buffer_size: Any, count: Any = None, seed: Any = None) -> Transformation:
    """`shuffle` and then `repeat`."""
    return lambda dataset: dataset.shuffle(buffer_size, seed).repeat(count)


def map_and_batch(
    map_func: Callable[..., Any],
    batch_size: Any,
    num_parallel_batches: Any = None,
    drop_remainder: Any = False,
    num_parallel_calls: Any = None,
) -> Transformation:
    """`map` and then `batch`."""
    return lambda dataset: dataset.map(map_func, num_parallel_calls).batch(batch_size, drop_remainder)


def parallel_interleave(
    map_func: Callable[..., Dataset],
    cycle_length: Any,
    block_length: Any = 1,
    sloppy: bool = False,
    buffer_output_elements: Any = None,
    prefetch_input_elements: Any = None,
) -> Transformation:
    """`interleave`, with a thread for each open dataset."""
    return lambda dataset: dataset.interleave(map_func, cycle_length, block_length, cycle_length)


def prefetch_to_device(device: str, buffer_size: Any = None) -> Transformation:
    """`prefetch`. Elements stay in the host's memory until they are used."""
    return lambda dataset: dataset.prefetch(buffer_size)


def copy_to_device(target_device: str, source_device: str = "/cpu:0") -> Transformation:
    """The same elements, which stay in the host's memory until they are used."""
    return lambda dataset: dataset
