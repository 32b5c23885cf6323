"""Datasets of the records in files, and of the features in records."""

from __future__ import annotations

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.dataset import Dataset
from tenfold._src.tf_ops.entries.datasets import Shapes, Tensors, Types, structure_of
from tenfold._src.tf_ops.entries.examples import Keys, parse_example
from tenfold._src.tf_ops.entries.packing import pack_ragged, three_variants
from tenfold._src.tf_ops.table import entry, known


@entry("TextLineDataset")
def _lines(filenames: Tensor, compression: Tensor, buffer_size: Tensor) -> Tensor:
    return tf.data.TextLineDataset(filenames, compression)._variant_tensor


@entry("TFRecordDataset")
def _records(filenames: Tensor, compression: Tensor, buffer_size: Tensor) -> Tensor:
    return tf.data.TFRecordDataset(filenames, compression)._variant_tensor


@entry("FixedLengthRecordDataset", "FixedLengthRecordDatasetV2")
def _fixed_records(filenames: Tensor, header: Tensor, record: Tensor, footer: Tensor, *others: Tensor) -> Tensor:
    compression = others[1] if others[1:] else None
    return tf.data.FixedLengthRecordDataset(filenames, record, header, footer, None, compression)._variant_tensor


@entry("CSVDataset", "CSVDatasetV2")
def _csv(
    filenames: Tensor,
    compression: Tensor,
    buffer_size: Tensor,
    header: Tensor,
    separator: Tensor,
    has_quotes: Tensor,
    missing: Tensor,
    selected: Tensor,
    defaults: Tensors,
    *excluded: Tensor,
) -> Tensor:
    form = known(header), known(separator).decode(), known(has_quotes), known(missing).decode()
    columns = map(known, (selected, *excluded))
    return tf.data.experimental.CsvDataset(filenames, defaults, compression, None, *form, *columns)._variant_tensor


@entry("ParseExampleDataset", "ParseExampleDatasetV2")
def _features(
    source: Tensor,
    calls: Tensor,
    defaults: Tensors,
    *,
    sparse_keys: Keys,
    dense_keys: Keys,
    ragged_keys: Keys = (),
    sparse_types: Types,
    ragged_value_types: Types = (),
    ragged_split_types: Types = (),
    dense_shapes: Shapes,
) -> Tensor:
    """An element has the features in the order of their keys."""

    def parsed(serialized: Tensor) -> tuple[Tensor, ...]:
        *sparse, dense, values, splits = parse_example(
            serialized,
            tf.constant([], tf.string),
            tf.constant(sparse_keys, tf.string),
            tf.constant(dense_keys, tf.string),
            tf.constant(ragged_keys, tf.string),
            defaults,
            sparse_types=sparse_types,
            ragged_value_types=ragged_value_types,
            ragged_split_types=ragged_split_types,
            dense_shapes=dense_shapes,
        )
        found = dict(zip(dense_keys, dense, strict=True))
        for key, *parts in zip(sparse_keys, *sparse, strict=True):
            found[key] = three_variants(parts, by_row=False)
        for key, flat, rows in zip(ragged_keys, values, splits, strict=True):
            found[key] = tf.convert_to_tensor(pack_ragged([rows], flat, batched_input=True))
        return tuple(found[key] for key in sorted(found))

    return Dataset(source, structure_of([tf.string], [(None,)])).map(parsed)._variant_tensor
