"""Parsing `Example` and `SequenceExample` messages into dense, sparse and ragged tensors."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.shapes import as_shape, is_static
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.io.examples import LISTS, Column, ParseExamples, result_count
from tenfold._src.ops.io.features import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    VarLenFeature,
)
from tenfold._src.ops.io.strings import as_strings
from tenfold._src.ops.math import casting
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor

Features = Mapping[str, Any]

_NOTHING = EagerTensor(np.zeros(0, object), dtypes.string)
_KINDS = FixedLenFeature, FixedLenSequenceFeature, VarLenFeature, SparseFeature, RaggedFeature


def parse_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """A tensor for each of `features`, from one serialized `Example` or a vector of them."""
    return _parse(serialized, features, None, example_names, single=False)[0]


def parse_single_example(
    serialized: Any, features: Features, example_names: Any = None, name: str | None = None
) -> dict[str, Any]:
    """A tensor for each of `features`, from one serialized `Example`."""
    return _parse(serialized, features, None, example_names, single=True)[0]


def parse_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_names: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Tensor]]:
    """The context and the feature lists of serialized `SequenceExample`s, and the lengths of the padded lists."""
    return _parse(serialized, context_features, sequence_features, example_names, single=False)


def parse_single_sequence_example(
    serialized: Any,
    context_features: Features | None = None,
    sequence_features: Features | None = None,
    example_name: Any = None,
    name: str | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The context and the feature lists of one serialized `SequenceExample`."""
    return _parse(serialized, context_features, sequence_features, example_name, single=True)[:2]


def _parse(serialized: Any, context: Features | None, sequences: Features | None, names: Any, single: bool) -> Any:
    if not context and not sequences:
        raise ValueError("There are no features to parse.")
    serialized = as_strings(serialized)
    if single and serialized.ndim:
        raise ValueError(f"One example is a scalar, but got the shape {serialized.shape}. Parse a batch as a batch.")
    wanted = [
        (key, features[key], _column(key, features[key], has_steps))
        for features, has_steps in ((context or {}, False), (sequences or {}, True))
        for key in sorted(features)
    ]
    defaults = [_default(feature, column) for _, feature, column in wanted]
    columns = tuple(column for _, _, column in wanted)
    names = _NOTHING if names is None else as_strings(names)
    results = iter(apply_many(ParseExamples, serialized, names, *defaults, columns=columns, single=single))
    parsed: tuple[dict[str, Any], ...] = {}, {}, {}
    for key, feature, column in wanted:
        parts = list(itertools.islice(results, result_count(column)))
        if column.layout == "ragged":
            value = _ragged(feature, column, parts, batched=not single and serialized.ndim != 0)
        else:
            value = parts[0] if column.layout in ("fixed", "padded") else SparseTensor(*parts)
        parsed[column.has_steps][key] = value
        if column.has_steps and column.layout == "padded":
            parsed[2][key] = parts[1]
    return parsed


def _column(key: str, feature: Any, has_steps: bool) -> Column:
    if not isinstance(feature, _KINDS):
        raise ValueError(f"The feature {key!r} must be the like of `tf.io.FixedLenFeature`, but is {feature!r}.")
    if has_steps and isinstance(feature, FixedLenFeature | SparseFeature):
        raise ValueError(f"The feature list {key!r} cannot be a {type(feature).__name__}.")
    dtype = dtypes.as_dtype(feature.dtype)
    if dtype not in LISTS:
        raise errors.invalid(
            f"The feature {key!r} cannot be {dtype.name}.\n\nParse it as float32, int64 or string, and then cast it."
        )
    if isinstance(feature, FixedLenFeature):
        return Column(key, dtype, "fixed", _shape(key, feature))
    if isinstance(feature, FixedLenSequenceFeature):
        if not has_steps and not feature.allow_missing:
            raise ValueError(f"Outside a feature list, the FixedLenSequenceFeature {key!r} needs `allow_missing=True`.")
        if has_steps and feature.default_value is not None:
            raise ValueError(f"The feature list {key!r} cannot have a `default_value`.")
        return Column(key, dtype, "padded", _shape(key, feature), has_steps, not feature.allow_missing)
    if isinstance(feature, VarLenFeature):
        return Column(key, dtype, "listed", (), has_steps)
    if isinstance(feature, SparseFeature):
        keys = (feature.index_key,) if isinstance(feature.index_key, str) else tuple(feature.index_key)
        sizes = tuple(np.ravel(feature.size).tolist())
        if len(keys) != len(sizes):
            raise ValueError(f"The feature {key!r} has {len(keys)} index keys, but the size {feature.size}.")
        return Column(feature.value_key, dtype, "indexed", (keys, sizes, bool(feature.already_sorted)))
    partitions = tuple((type(each).__name__, each[0]) for each in feature.partitions)
    if any(kind == "UniformRowLength" and length <= 0 for kind, length in partitions):
        raise ValueError(f"The uniform row lengths of the feature {key!r} must be positive.")
    return Column(feature.value_key or key, dtype, "ragged", partitions, has_steps)


def _shape(key: str, feature: Any) -> Any:
    shape: Any = as_shape(feature.shape)
    if not is_static(shape):
        raise ValueError(
            f"The shape of the feature {key!r} must be fully known, but is {feature.shape}. "
            "For a length that varies, use `FixedLenSequenceFeature`."
        )
    if 0 in shape:
        raise errors.invalid(f"The shape of the feature {key!r} must not be empty, but is {feature.shape}.")
    return shape


def _default(feature: Any, column: Column) -> Tensor:
    value = getattr(feature, "default_value", None)
    if value is None:
        return _NOTHING
    return shaping.reshape(convert_to_tensor(value, column.dtype), column.detail if column.layout == "fixed" else ())


def _ragged(feature: RaggedFeature, column: Column, parts: Sequence[Tensor], batched: bool) -> Any:
    values: Any = parts[0]
    uniform = [None] * (1 + column.has_steps) + [getattr(each, "length", None) for each in feature.partitions]
    for splits, length in reversed(list(zip(parts[1:], uniform, strict=True))[0 if batched else 1 :]):
        if length is None:
            values = RaggedTensor.from_row_splits(
                values, casting.cast(splits, feature.row_splits_dtype), validate=False
            )
        elif isinstance(values, Tensor):
            values = shaping.reshape(values, [-1, length, *values.dims[1:]])
        else:
            length = convert_to_tensor(length, feature.row_splits_dtype)
            values = RaggedTensor.from_uniform_row_length(values, length, validate=False)
    return values
