"""Parsing examples. TensorFlow gives dense, sparse and ragged features, and other ops build the rest from those."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.io.examples import Column, result_shapes
from tenfold._src.tf_ops.exporting.table import raw, rule

Parsed = dict[Column, Sequence[Tensor]]


@rule("ParseExamples")
def parse_examples(serialized: Tensor, names: Tensor, *defaults: Tensor, columns: Any, single: bool) -> Any:
    columns = [Column(*column) for column in columns]
    if single and serialized.ndim is None:
        serialized = tf.ensure_shape(serialized, [])
    results: list[Sequence[Tensor]] = [()] * len(columns)
    for places in _calls(columns):
        wanted = {source: defaults[i] for i in places for source in _sources(columns[i])}
        parsed = (_parse_lists if columns[places[0]].has_steps else _parse_features)(serialized, names, wanted)
        for source, parts in parsed.items():
            for part, shape in zip(parts, result_shapes(source, serialized.dims), strict=False):
                part.set_shape(shape)
        for i in places:
            results[i] = _assembled(columns[i], parsed, serialized, names)
    return [each for parts in results for each in parts]


def _as_ragged(column: Column, key: str | None = None) -> Column:
    """The values of a column or, with `key`, the integers that describe it."""
    return Column(key or column.key, column.dtype if key is None else tf.int64, "ragged", (), column.has_steps)


def _sources(column: Column) -> list[Column]:
    """What TensorFlow must parse for a column."""
    if column.layout == "indexed":
        return [_as_ragged(column, key) for key in (None, *column.detail[0])]
    if column.layout == "ragged":
        return [_as_ragged(column, key) for key in (None, *(key for _, key in column.detail if isinstance(key, str)))]
    return [column]


def _calls(columns: Sequence[Column]) -> list[list[int]]:
    """The positions of the columns that each op parses. One op can read a key in only one way."""
    calls: list[list[int]] = []

    def fits(column: Column, other: Column) -> bool:
        shared = [(a, b) for a in _sources(column) for b in _sources(other) if a.key == b.key]
        return column.has_steps == other.has_steps and all(a == b and a.layout == "ragged" for a, b in shared)

    for place, column in enumerate(columns):
        call = next((each for each in calls if all(fits(column, columns[i]) for i in each)), None)
        if call is None:
            calls.append(call := [])
        call.append(place)
    return calls


def _by_kind(wanted: Sequence[Column]) -> list[list[Column]]:
    kinds = ["listed"], ["fixed", "padded"], ["ragged"]
    return [[column for column in wanted if column.layout in layouts] for layouts in kinds]


def _keys(groups: Sequence[Sequence[Column]]) -> list[Tensor]:
    return [tf.constant([column.key for column in group], tf.string) for group in groups]


def _types(columns: Sequence[Column]) -> tuple[Any, ...]:
    return tuple(column.dtype for column in columns)


def _paired(columns: Sequence[Column], *outputs: Sequence[Tensor]) -> Parsed:
    return dict(zip(columns, zip(*outputs, strict=True), strict=True))


def _default(column: Column, given: Tensor) -> Tensor:
    if given.dims != (0,):
        return given
    return tf.zeros([] if column.layout == "padded" else [0], column.dtype)


def _example_splits(serialized: Tensor, splits: Tensor, total: Tensor) -> Tensor:
    """The row splits between examples, which TensorFlow leaves unset if there is no batch."""
    if serialized.ndim == 1:
        return splits
    of_one = tf.pad([total], [[1, 0]])
    if serialized.ndim == 0:
        return of_one
    either = tf.concat([of_one, tf.reshape(splits, [-1])], 0)
    return tf.slice(either, [2 * tf.rank(serialized)], [tf.size(serialized) + 1])


def _parse_features(serialized: Tensor, names: Tensor, wanted: dict[Column, Tensor]) -> Parsed:
    """This serves for the context of a `SequenceExample` too, which is written as an `Example` is."""
    sparse, dense, ragged = groups = _by_kind(list(wanted))
    found = raw.ParseExampleV2(
        serialized,
        names,
        *_keys(groups),
        [_default(column, wanted[column]) for column in dense],
        num_sparse=len(sparse),
        sparse_types=_types(sparse),
        dense_shapes=tuple((None, *each.detail) if each.layout == "padded" else each.detail for each in dense),
        ragged_value_types=_types(ragged),
        ragged_split_types=(tf.int64,) * len(ragged),
    )
    splits = [
        _example_splits(serialized, own, tf.size(values, tf.int64)) for values, own in zip(*found[4:], strict=True)
    ]
    return _paired(sparse, *found[:3]) | _paired(dense, found[3]) | _paired(ragged, found[4], splits)


def _parse_lists(serialized: Tensor, names: Tensor, wanted: dict[Column, Tensor]) -> Parsed:
    sparse, dense, ragged = groups = _by_kind(list(wanted))
    found = raw.ParseSequenceExampleV2(
        serialized,
        names,
        *_keys([[], [], [], *groups]),
        tf.constant([not column.required for column in dense], tf.bool),
        [],
        Nfeature_list_sparse=len(sparse),
        Nfeature_list_dense=len(dense),
        feature_list_sparse_types=_types(sparse),
        feature_list_dense_types=_types(dense),
        feature_list_dense_shapes=tuple(column.detail for column in dense),
        feature_list_ragged_value_types=_types(ragged),
        feature_list_ragged_split_types=(tf.int64,) * len(ragged),
    )
    outer = [
        _example_splits(serialized, own, tf.size(inner, tf.int64) - 1) for own, inner in zip(*found[12:], strict=True)
    ]
    return _paired(sparse, *found[6:9]) | _paired(dense, *found[9:11]) | _paired(ragged, found[11], outer, found[13])


def _assembled(column: Column, parsed: Parsed, serialized: Tensor, names: Tensor) -> Sequence[Tensor]:
    if column.layout == "indexed":
        return _indexed(column, parsed, serialized)
    if column.layout == "ragged":
        return _partitioned(column, parsed)
    if column.layout == "padded" and not column.has_steps:
        # TensorFlow does not give the numbers of steps. This op is dropped unless they are used.
        _, splits = _parse_features(serialized, names, {_as_ragged(column): names})[_as_ragged(column)]
        splits.set_shape([None])
        steps = _lengths(splits) // tf.TensorShape(column.detail).num_elements()
        return *parsed[column], tf.reshape(steps, tf.shape(serialized))
    return parsed[column]


def _lengths(splits: Tensor) -> Tensor:
    return splits[1:] - splits[:-1]


def _splits(lengths: Tensor) -> Tensor:
    return tf.pad(tf.cumsum(lengths), [[1, 0]])


def _row_ids(lengths: Tensor) -> Tensor:
    return tf.repeat(tf.range(tf.size(lengths, tf.int64)), lengths, axis=0)


def _require(ok: Tensor, column: Column) -> None:
    problem = f"The feature {column.key!r} does not fit the features that give its indices or partitions."
    fail_unless(ok, tf.errors.InvalidArgumentError, problem.replace("{", "{{").replace("}", "}}"))


def _indexed(column: Column, parsed: Parsed, serialized: Tensor) -> Sequence[Tensor]:
    keys, sizes, already_sorted = column.detail
    values, splits = parsed[_as_ragged(column)]
    axes = [_row_ids(_lengths(splits))]
    for key in keys:
        positions, own_splits = parsed[_as_ragged(column, key)]
        _require(tf.equal(own_splits, splits), column)
        axes.append(positions)
    indices = tf.stack(axes, 1)
    for axis in [] if already_sorted else reversed(range(len(axes))):
        order = tf.argsort(indices[:, axis], stable=True)
        indices, values = tf.gather(indices, order), tf.gather(values, order)
    indices = indices[:, 1 - tf.rank(serialized) :]
    return indices, values, tf.concat([tf.shape(serialized, tf.int64), tf.constant(sizes, tf.int64)], 0)


class _Level(NamedTuple):
    """The lengths of all the rows of a partition, and how many of them each example or step has."""

    lengths: Tensor
    counts: Tensor


def _partitioned(column: Column, parsed: Parsed) -> Sequence[Tensor]:
    values, *outer, splits = parsed[_as_ragged(column)]
    inner: list[Tensor] = []
    for kind, source in reversed(column.detail):
        items = _lengths(splits)
        if kind == "UniformRowLength":
            level = _Level(tf.fill([splits[-1] // source], tf.constant(source, tf.int64)), items // source)
        else:
            numbers, *own_outer, own_splits = parsed[_as_ragged(column, source)]
            if outer:
                _require(tf.equal(own_outer[0], outer[0]), column)
            level = _level(kind, numbers, own_splits, items, column)
        inner.insert(0, _splits(level.lengths))
        before, splits = splits, _splits(level.counts)
        _require(
            tf.reduce_all(level.lengths >= 0) & tf.reduce_all(tf.equal(tf.gather(inner[0], splits), before)), column
        )
    return values, *outer, splits, *inner


def _level(kind: str, numbers: Tensor, splits: Tensor, items: Tensor, column: Column) -> _Level:
    counts = _lengths(splits)
    if kind == "RowLengths":
        return _Level(numbers, counts)
    rows, places = _row_ids(counts), tf.range(splits[-1])
    is_first, is_last = tf.equal(places, tf.gather(splits, rows)), tf.equal(places + 1, tf.gather(splits, rows + 1))
    rises = numbers - tf.where(is_first, tf.zeros_like(numbers), tf.pad(numbers, [[1, 0]])[:-1])
    if kind == "RowLimits":
        return _Level(rises, counts)
    if kind == "RowStarts":
        return _Level(tf.where(is_last, tf.gather(items, rows), tf.pad(numbers, [[0, 1]])[1:]) - numbers, counts)
    if kind == "RowSplits":
        _require(~is_first | tf.equal(numbers, 0), column)
        return _Level(tf.boolean_mask(rises, ~is_first), tf.maximum(counts - 1, 0))
    _require(rises >= 0, column)
    counts = tf.maximum(tf.math.unsorted_segment_max(numbers + 1, rows, tf.size(counts)), 0)
    starts = _splits(counts)
    lengths = tf.math.unsorted_segment_sum(tf.ones_like(numbers), numbers + tf.gather(starts, rows), starts[-1])
    return _Level(lengths, counts)
