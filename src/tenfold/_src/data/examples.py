"""Pipelines that write records, and that read `Example` messages from them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.context import context
from tenfold._src.core.specs import TensorSpec
from tenfold._src.data.csv import matching_paths
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.files import TFRecordDataset
from tenfold._src.data.stage import AUTOTUNE
from tenfold._src.ops.io import parsing, record_writer
from tenfold._src.staging.failure import cannot_stage


def parse_example_dataset(
    features: Mapping[str, Any], num_parallel_calls: Any = 1, deterministic: bool | None = None
) -> Callable[[Dataset], Dataset]:
    """`tf.io.parse_example` of each batch of serialized `Example`s."""
    if not features:
        raise ValueError("There are no features to parse.")

    def parsed(dataset: Dataset) -> Dataset:
        if not TensorSpec([None], dtypes.string).is_compatible_with(dataset.element_spec):
            raise TypeError(f"The elements must be vectors of strings, but are {dataset.element_spec}. Batch them.")
        return dataset.map(lambda serialized: parsing.parse_example(serialized, features), num_parallel_calls)

    return parsed


def make_batched_features_dataset(
    file_pattern: Any,
    batch_size: int,
    features: Mapping[str, Any],
    reader: Callable[..., Dataset] | None = None,
    label_key: str | None = None,
    reader_args: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: Any = None,
    prefetch_buffer_size: int | None = None,
    reader_num_threads: int | None = None,
    parser_num_threads: int | None = None,
    sloppy_ordering: bool = False,
    drop_final_batch: bool = False,
) -> Dataset:
    """Batches of the `Example`s in files, as dicts of features, paired with labels if `label_key` is given."""
    if label_key is not None and label_key not in features:
        raise ValueError(f"`label_key` is {label_key!r}, but the features are {list(features)}.")
    read, arguments, paths = reader or TFRecordDataset, tuple(reader_args or ()), matching_paths(file_pattern)
    files = Dataset.from_tensor_slices(paths)
    files = files.shuffle(len(paths), shuffle_seed) if shuffle else files
    records = files.interleave(lambda path: read(path, *arguments), reader_num_threads or 1)
    if isinstance(records.element_spec, tuple):
        records = records.map(lambda key, record: record)
    if shuffle:
        records = records.shuffle(shuffle_buffer_size, shuffle_seed)
    batches = records.repeat(num_epochs).batch(batch_size, drop_final_batch or num_epochs is None)
    batches = batches.apply(parse_example_dataset(features, parser_num_threads))
    if label_key is not None:
        batches = batches.map(lambda found: ({k: v for k, v in found.items() if k != label_key}, found[label_key]))
    return batches.prefetch(AUTOTUNE if prefetch_buffer_size is None else prefetch_buffer_size)


class TFRecordWriter:
    """Writes a dataset of string scalars as a TFRecord file."""

    def __init__(self, filename: Any, compression_type: Any = None) -> None:
        self._filename, self._compression_type = filename, compression_type

    def write(self, dataset: Dataset) -> None:
        """Write each element as a record."""
        if not isinstance(dataset, Dataset) or not TensorSpec((), dtypes.string).is_compatible_with(
            dataset.element_spec
        ):
            raise TypeError(f"`write` takes a dataset of string scalars, but got {dataset!r:.200}.")
        if context.graph is not None:
            cannot_stage("A dataset is written eagerly. Move this call out of the staged function.")
        with record_writer.TFRecordWriter(self._filename, self._compression_type) as writer:
            for record in dataset.as_numpy_iterator():
                writer.write(record)
