"""Parsing `Example` and `SequenceExample` messages. Every version of these ops is one `ParseExamples`."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors, shapes
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.io.examples import LISTS, Column, ParseExamples, result_count
from tenfold._src.tf_ops.table import entry, known

Types = Sequence[DType]
Keys = Sequence[str]


def _keys(given: Tensor | list[Tensor]) -> list[str]:
    found = map(known, given) if isinstance(given, list) else known(tf.reshape(given, [-1]))
    return [key.decode() for key in found]


def _columns(keys: Keys, types: Types, layout: str, has_steps: bool = False) -> list[Column]:
    if len(keys) != len(types) or not all(dtype in LISTS for dtype in types):
        raise errors.invalid(f"Each of the features {list(keys)} needs one dtype: float32, int64 or string.")
    return [Column(key, dtype, layout, (), has_steps) for key, dtype in zip(keys, types, strict=True)]


def _shaped(column: Column, shape: Shape) -> Column:
    if not shapes.is_static(shape):
        raise errors.invalid(f"The shape of the feature {column.key!r} must be known, but is {shapes.show(shape)}.")
    return column._replace(detail=shape)


def _dense(keys: Keys, defaults: Sequence[Tensor], dense_shapes: Sequence[Shape]) -> list[Column]:
    """A first size that is left open means any number of steps."""
    columns = _columns(keys, [each.dtype for each in defaults], "fixed")
    return [
        _shaped(column._replace(layout="padded"), shape[1:]) if shape and shape[0] is None else _shaped(column, shape)
        for column, shape in zip(columns, dense_shapes, strict=True)
    ]


def _dense_lists(keys: Keys, types: Types, step_shapes: Sequence[Shape], is_optional: Sequence[bool]) -> list[Column]:
    described = zip(_columns(keys, types, "padded", True), step_shapes, is_optional, strict=True)
    return [_shaped(column._replace(required=not optional), shape) for column, shape, optional in described]


def _parse(
    serialized: Tensor, names: Any, defaults: Sequence[Tensor], groups: Sequence[list[Column]], single: bool = False
) -> list[list[list[Tensor]]]:
    """For each group, a list for each of a column's three possible results. `defaults` are those of the first group."""
    columns, nothing = tuple(itertools.chain(*groups)), tf.constant([], tf.string)
    defaults = [*defaults, *[nothing] * (len(columns) - len(defaults))]
    names = nothing if names is None else names
    results = iter(apply_many(ParseExamples, serialized, names, *defaults, columns=columns, single=single))
    parts = [[list(itertools.islice(results, result_count(column))) for column in group] for group in groups]
    return [[[each[i] for each in group if i < len(each)] for i in range(3)] for group in parts]


def _cast(splits: Sequence[Tensor], types: Types) -> list[Tensor]:
    return [tf.cast(each, dtype) for each, dtype in zip(splits, types, strict=True)]


@entry("ParseExampleV2")
def parse_example(
    serialized: Tensor,
    names: Tensor,
    sparse_keys: Tensor,
    dense_keys: Tensor,
    ragged_keys: Tensor,
    defaults: list[Tensor],
    *,
    sparse_types: Types,
    ragged_value_types: Types,
    ragged_split_types: Types,
    dense_shapes: Sequence[Shape],
) -> Any:
    groups = [
        _dense(_keys(dense_keys), defaults, dense_shapes),
        _columns(_keys(sparse_keys), sparse_types, "listed"),
        _columns(_keys(ragged_keys), ragged_value_types, "ragged"),
    ]
    dense, sparse, ragged = _parse(serialized, names, defaults, groups)
    return *sparse, dense[0], ragged[0], _cast(ragged[1], ragged_split_types)


@entry("ParseExample")
def parse_example_v1(
    serialized: Tensor,
    names: Tensor,
    sparse_keys: list[Tensor],
    dense_keys: list[Tensor],
    defaults: list[Tensor],
    *,
    sparse_types: Types,
    dense_shapes: Sequence[Shape],
) -> Any:
    groups = [_dense(_keys(dense_keys), defaults, dense_shapes), _columns(_keys(sparse_keys), sparse_types, "listed")]
    dense, sparse = _parse(tf.ensure_shape(serialized, [None]), names, defaults, groups)
    return *sparse, dense[0]


@entry("ParseSingleExample")
def parse_single_example(
    serialized: Tensor,
    defaults: list[Tensor],
    *,
    sparse_keys: Keys,
    dense_keys: Keys,
    sparse_types: Types,
    dense_shapes: Sequence[Shape],
) -> Any:
    groups = [_dense(dense_keys, defaults, dense_shapes), _columns(sparse_keys, sparse_types, "listed")]
    dense, sparse = _parse(serialized, None, defaults, groups, single=True)
    return *sparse, dense[0]


@entry("ParseSequenceExampleV2")
def parse_sequence_example(
    serialized: Tensor,
    names: Tensor,
    sparse_keys: Tensor,
    dense_keys: Tensor,
    ragged_keys: Tensor,
    sparse_list_keys: Tensor,
    dense_list_keys: Tensor,
    ragged_list_keys: Tensor,
    is_optional: Tensor,
    defaults: list[Tensor],
    *,
    context_sparse_types: Types,
    context_ragged_value_types: Types,
    context_ragged_split_types: Types,
    context_dense_shapes: Sequence[Shape],
    feature_list_dense_types: Types,
    feature_list_sparse_types: Types,
    feature_list_ragged_value_types: Types,
    feature_list_ragged_split_types: Types,
    feature_list_dense_shapes: Sequence[Shape],
) -> Any:
    groups = [
        _dense(_keys(dense_keys), defaults, context_dense_shapes),
        _columns(_keys(sparse_keys), context_sparse_types, "listed"),
        _columns(_keys(ragged_keys), context_ragged_value_types, "ragged"),
        _dense_lists(_keys(dense_list_keys), feature_list_dense_types, feature_list_dense_shapes, known(is_optional)),
        _columns(_keys(sparse_list_keys), feature_list_sparse_types, "listed", True),
        _columns(_keys(ragged_list_keys), feature_list_ragged_value_types, "ragged", True),
    ]
    dense, sparse, ragged, dense_lists, sparse_lists, ragged_lists = _parse(serialized, names, defaults, groups)
    context = *sparse, dense[0], ragged[0], _cast(ragged[1], context_ragged_split_types)
    splits = [_cast(each, feature_list_ragged_split_types) for each in ragged_lists[1:]]
    return *context, *sparse_lists, *dense_lists[:2], ragged_lists[0], *splits


@entry("ParseSequenceExample")
def parse_sequence_example_v1(
    serialized: Tensor,
    names: Tensor,
    defaults: list[Tensor],
    *,
    feature_list_dense_missing_assumed_empty: Keys,
    context_sparse_keys: Keys,
    context_dense_keys: Keys,
    feature_list_sparse_keys: Keys,
    feature_list_dense_keys: Keys,
    context_sparse_types: Types,
    context_dense_shapes: Sequence[Shape],
    feature_list_dense_types: Types,
    feature_list_sparse_types: Types,
    feature_list_dense_shapes: Sequence[Shape],
) -> Any:
    is_optional = [key in feature_list_dense_missing_assumed_empty for key in feature_list_dense_keys]
    groups = [
        _dense(context_dense_keys, defaults, context_dense_shapes),
        _columns(context_sparse_keys, context_sparse_types, "listed"),
        _dense_lists(feature_list_dense_keys, feature_list_dense_types, feature_list_dense_shapes, is_optional),
        _columns(feature_list_sparse_keys, feature_list_sparse_types, "listed", True),
    ]
    dense, sparse, dense_lists, sparse_lists = _parse(tf.ensure_shape(serialized, [None]), names, defaults, groups)
    return *sparse, dense[0], *sparse_lists, *dense_lists[:2]


@entry("ParseSingleSequenceExample")
def parse_single_sequence_example(
    serialized: Tensor,
    optional_keys: Tensor,
    sparse_keys: list[Tensor],
    dense_keys: list[Tensor],
    sparse_list_keys: list[Tensor],
    dense_list_keys: list[Tensor],
    defaults: list[Tensor],
    name: Tensor,
    *,
    context_sparse_types: Types,
    context_dense_shapes: Sequence[Shape],
    feature_list_dense_types: Types,
    feature_list_sparse_types: Types,
    feature_list_dense_shapes: Sequence[Shape],
) -> Any:
    is_optional = [key in _keys(optional_keys) for key in _keys(dense_list_keys)]
    groups = [
        _dense(_keys(dense_keys), defaults, context_dense_shapes),
        _columns(_keys(sparse_keys), context_sparse_types, "listed"),
        _dense_lists(_keys(dense_list_keys), feature_list_dense_types, feature_list_dense_shapes, is_optional),
        _columns(_keys(sparse_list_keys), feature_list_sparse_types, "listed", True),
    ]
    dense, sparse, dense_lists, sparse_lists = _parse(serialized, name, defaults, groups, single=True)
    return *sparse, dense[0], *sparse_lists, dense_lists[0]
