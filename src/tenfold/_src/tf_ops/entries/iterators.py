"""Iterators, and the other ways to read a dataset."""

from __future__ import annotations

from typing import Any

from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.tensor import Tensor
from tenfold._src.data import host_ops
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.iterator import Iterator
from tenfold._src.ops.resource import tables
from tenfold._src.tf_ops.entries.datasets import Shapes, Types, structure_of, typed
from tenfold._src.tf_ops.table import entry

# More elements than any table has.
_ALL = 2**40


@entry("Iterator", "IteratorV2", "AnonymousIterator", "AnonymousIteratorV3")
def _new(*, output_types: Types, output_shapes: Shapes) -> Tensor:
    return apply(host_ops.NewIterator, element=(tuple(output_types), tuple(output_shapes)))


@entry("AnonymousIteratorV2")
def _new_with_deleter(*, output_types: Types, output_shapes: Shapes) -> tuple[Tensor, Tensor]:
    return _new(output_types=output_types, output_shapes=output_shapes), apply(host_ops.MakeOptional, present=False)


@entry("DeleteIterator")
def _delete(iterator: Tensor, deleter: Tensor) -> None:
    """An iterator ends with the last reference to it."""


@entry("MakeIterator")
def _start(dataset: Tensor, iterator: Tensor) -> None:
    apply_many(host_ops.StartIterator, dataset, iterator)


@entry("OneShotIterator")
def _one_shot(*, dataset_factory: Any, output_types: Types, output_shapes: Shapes) -> Tensor:
    return iter(Dataset(dataset_factory()[0], structure_of(output_types, output_shapes)))._variant_tensor


@entry("IteratorGetNext", "IteratorGetNextSync")
def _next(iterator: Tensor, *, output_types: Types, output_shapes: Shapes) -> Any:
    return Iterator(iterator, structure_of(output_types, output_shapes)).get_next()


@entry("IteratorGetNextAsOptional")
def _next_as_optional(iterator: Tensor, *, output_types: Types, output_shapes: Shapes) -> Tensor:
    return Iterator(iterator, structure_of(output_types, output_shapes)).get_next_as_optional()._variant_tensor


@entry("DatasetToSingleElement")
def _single_element(dataset: Tensor, *, output_types: Types, output_shapes: Shapes) -> Any:
    return Dataset(dataset, structure_of(output_types, output_shapes)).get_single_element()


@entry("DatasetCardinality")
def _cardinality(dataset: Tensor) -> Tensor:
    return Dataset(dataset, ()).cardinality()


@entry("InitializeTableFromDataset")
def _fill_table(table: Tensor, variant: Tensor) -> None:
    keys, values = iter(typed(variant).batch(_ALL)).get_next_as_optional()._unwrap("blank")
    apply_many(tables.TableImport, table, keys, values)
