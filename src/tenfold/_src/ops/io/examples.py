"""The op that parses `Example` and `SequenceExample` messages into the dense parts of tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.io.strings import require_scalar
from tenfold._src.ops.rules import Array, Namespace
from tenfold._src.wire import example_lists

LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}
# Row ids can skip rows, so a few bytes could otherwise stand for any number of them.
MAX_EMPTY_ROWS = 1 << 20
_INDEX = dtypes.int64
_KINDS = {dtypes.string: example_lists.BYTES, dtypes.float32: example_lists.FLOATS, _INDEX: example_lists.INTEGERS}


class Column(NamedTuple):
    """One feature to parse. Its `layout` says what `detail` is, and which results it gives.

    - "fixed": the shape. It gives the values.
    - "padded": the shape of a step. It gives the values, and the number of steps in each example.
    - "listed": nothing. It gives the indices, values and shape of a sparse tensor.
    - "indexed": the keys of the indices, the size, and whether they are sorted. It gives the same.
    - "ragged": the partitions, as (kind, key or length). It gives the values, then row splits from the outermost.
    """

    key: str
    dtype: DType
    layout: str
    detail: Any = ()
    # True for a feature list of a `SequenceExample`, which has one feature for each step.
    has_steps: bool = False
    required: bool = False


class ParseExamples(Op, name="ParseExamples"):
    """After the messages and their names comes a default for each column, which is empty if it has none."""

    host_only = multiple_results = any_rank = True
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(
        xp: Namespace, serialized: Array, names: Array, *defaults: Array, columns: Any, single: bool
    ) -> Sequence[Array]:
        columns = [Column(*column) for column in columns]
        batch = _Batch(serialized, names, columns)
        results = []
        for column, default in zip(columns, defaults, strict=True):
            results += _LAYOUTS[column.layout](batch, column, default)
        return results

    @staticmethod
    def dtype(*operands: Operand, columns: Any, single: bool) -> Sequence[DType]:
        return [dtype for column in columns for dtype, _ in _results(Column(*column), ())]

    @staticmethod
    def shape(serialized: Operand, *others: Operand, columns: Any, single: bool) -> Sequence[Shape]:
        if single:
            require_scalar(serialized, "serialized")
        elif len(serialized.shape or ()) > 1:
            raise errors.invalid(f"`serialized` must be a scalar or a vector, but has shape {show(serialized.shape)}.")
        batch = () if single else serialized.shape
        return [shape for column in columns for shape in result_shapes(Column(*column), batch)]


def _results(column: Column, batch: tuple[Any, ...]) -> list[tuple[DType, Shape]]:
    if column.layout == "fixed":
        return [(column.dtype, (*batch, *column.detail))]
    if column.layout == "padded":
        return [(column.dtype, (*batch, None, *column.detail)), (_INDEX, batch)]
    if column.layout == "ragged":
        examples = batch[0] if batch else 1
        inner = [(_INDEX, (None,))] * (column.has_steps + len(column.detail))
        return [(column.dtype, (None,)), (_INDEX, (None if examples is None else examples + 1,)), *inner]
    rank = len(batch) + (len(column.detail[0]) if column.layout == "indexed" else 1 + column.has_steps)
    return [(_INDEX, (None, rank)), (column.dtype, (None,)), (_INDEX, (rank,))]


def result_shapes(column: Column, batch: Shape) -> list[Shape]:
    if batch is None and column.layout != "ragged":
        return [None] * result_count(column)
    return [shape for _, shape in _results(column, (None,) if batch is None else batch)]


def result_count(column: Column) -> int:
    return len(_results(column, ()))


def _keys_of(column: Column) -> list[str]:
    if column.layout == "indexed":
        return [column.key, *column.detail[0]]
    partitions = column.detail if column.layout == "ragged" else ()
    return [column.key, *(source for _, source in partitions if isinstance(source, str))]


class _Rows(NamedTuple):
    """A row is one example's feature or, in a feature list, one step's."""

    # The values of all rows end to end, and for each row their number and whether it has a list at all.
    values: Array
    lengths: Array
    is_present: Array
    # The number of rows in each example.
    counts: Array


class _Batch:
    """Parsed messages."""

    def __init__(self, serialized: Array, names: Array, columns: Sequence[Column]) -> None:
        self.shape, self.size, self._names = serialized.shape, serialized.size, names
        if names.size not in (0, self.size):
            raise errors.invalid(f"There are {names.size} names for {self.size} examples.")
        has_steps, texts = any(column.has_steps for column in columns), serialized.ravel().tolist()
        keys = [key for column in columns for key in _keys_of(column)]
        self._lists = None if has_steps else example_lists.read_lists(texts, keys)
        if self._lists is None:
            self._parse(texts, has_steps)

    def _parse(self, texts: Sequence[bytes], has_steps: bool) -> None:
        from google.protobuf.message import DecodeError

        from tenfold._src.wire import protos

        kind = protos.SequenceExample if has_steps else protos.Example
        self._messages: list[Any] = []
        for data in texts:
            try:
                self._messages.append(kind.FromString(data))
            except DecodeError:
                name = self._name(len(self._messages))
                raise errors.invalid(f"Could not parse example {name} as {kind.__name__}: {data[:40]!r}") from None
        self._features = [(each.context if has_steps else each.features).feature for each in self._messages]

    def rows(self, column: Column, key: str | None = None) -> _Rows:
        """With `key`, they are those of that integer feature, which describes the column."""
        wanted = column if key is None else column._replace(key=key, dtype=_INDEX)
        key, counts = wanted.key, np.ones(self.size, np.int64)
        if self._lists is not None:
            lists, kind = self._lists[key], _KINDS[wanted.dtype]
            is_present = lists.kinds != example_lists.ABSENT
            for example in np.flatnonzero(is_present & (lists.kinds != kind))[:1]:
                stored = next(dtype for dtype in _KINDS if _KINDS[dtype] == lists.kinds[example])
                raise self._misread(wanted, int(example), LISTS[stored])
            return _Rows(lists.values(kind), lists.lengths, is_present, counts)
        if not column.has_steps:
            rows = [self._values(wanted, i, each.get(key)) for i, each in enumerate(self._features)]
        else:
            rows = []
            for example, message in enumerate(self._messages):
                found = message.feature_lists.feature_list.get(key)
                if found is None and column.required:
                    raise self.error(wanted, example, "is missing", "Pass `allow_missing=True` to take it as empty.")
                steps = () if found is None else found.feature
                rows += [self._values(wanted, example, step) for step in steps]
                counts[example] = len(steps)
        values: list[Any] = []
        for row in filter(None, rows):
            values += row[:]
        is_present = np.array([row is not None for row in rows], bool)
        return _Rows(np.array(values, wanted.dtype.numpy), _lengths(rows), is_present, counts)

    def _misread(self, column: Column, example: int, kind: str) -> errors.OpError:
        return self.error(column, example, f"is stored as {kind}, so it cannot be read as {column.dtype.name}")

    def _values(self, column: Column, example: int, feature: Any) -> Any:
        kind = None if feature is None else feature.WhichOneof("kind")
        if kind is None:
            return None
        if kind != LISTS[column.dtype]:
            raise self._misread(column, example, kind)
        return getattr(feature, kind).value

    def error(self, column: Column, example: int, problem: str, advice: str = "") -> errors.OpError:
        return errors.invalid(f"The feature {column.key!r} of example {self._name(example)} {problem}.\n\n{advice}")

    def _name(self, example: int) -> str:
        return repr(self._names.flat[example].decode(errors="replace")) if self._names.size else str(example)


def _lengths(rows: Sequence[Any]) -> Array:
    return np.array([0 if row is None else len(row) for row in rows], np.int64)


def _example_of(row: Any, counts: Array) -> int:
    return int(np.searchsorted(np.cumsum(counts), row, side="right"))


def _fixed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    (values, lengths, is_present, _), size = batch.rows(column), math.prod(column.detail)
    if (is_odd := lengths != size).any():
        for example in np.flatnonzero(is_odd & is_present if default.size else is_odd)[:1].tolist():
            if not is_present[example]:
                raise batch.error(column, example, "is required but could not be found", "Give it a `default_value`.")
            problem = f"has {lengths[example]} values, but its shape {list(column.detail)} takes {size}"
            raise batch.error(column, example, problem, "If the number varies, use `VarLenFeature` or `RaggedFeature`.")
        found, values = values, default.reshape(1, size).repeat(batch.size, 0)
        values[is_present] = found.reshape(-1, size)
    return [values.reshape((*batch.shape, *column.detail))]


def _padded(batch: _Batch, column: Column, default: Array) -> list[Array]:
    (values, lengths, _, counts), size = batch.rows(column), math.prod(column.detail)
    for row in np.flatnonzero(lengths != size if column.has_steps else lengths % size)[:1]:
        problem = f"has {lengths[row]} values, which do not fit steps of shape {list(column.detail)}"
        raise batch.error(column, _example_of(row, counts), problem)
    steps = counts if column.has_steps else lengths // size
    longest = steps.max(initial=0)
    filler = default.item() if default.size else b"" if column.dtype is dtypes.string else 0
    padded = np.empty((batch.size, longest, size), column.dtype.numpy)
    padded.fill(filler)
    padded[np.arange(longest) < steps[:, None]] = values.reshape(-1, size)
    return [padded.reshape((*batch.shape, longest, *column.detail)), steps.reshape(batch.shape)]


def _sparse(batch: _Batch, indices: Array, values: Array, sizes: Sequence[int]) -> list[Array]:
    """The parts of a sparse tensor, given indices that start with the example's."""
    return [indices[:, 0 if batch.shape else 1 :], values, np.array([*batch.shape, *sizes], np.int64)]


def _listed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    rows = batch.rows(column)
    levels = [rows.counts, rows.lengths][0 if column.has_steps else 1 :]
    indices = np.arange(batch.size)[:, None]
    for lengths in levels:
        within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        indices = np.column_stack([np.repeat(indices, lengths, axis=0), within])
    return _sparse(batch, indices, rows.values, [lengths.max(initial=0) for lengths in levels])


def _indexed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    keys, sizes, already_sorted = column.detail
    values, lengths, *_ = batch.rows(column)
    axes = [np.repeat(np.arange(batch.size), lengths)]
    for key in keys:
        positions = batch.rows(column, key)
        for example in np.flatnonzero(positions.lengths != lengths)[:1]:
            raise batch.error(column, int(example), f"does not have one value for each index in {key!r}")
        axes.append(positions.values)
    order = slice(None) if already_sorted else np.lexsort(axes[::-1])
    return _sparse(batch, np.column_stack(axes)[order], values[order], sizes)


def _ragged(batch: _Batch, column: Column, default: Array) -> list[Array]:
    # The items of each row are at first its values, and then the rows of each partition, from the innermost.
    values, items, _, counts = batch.rows(column)
    levels: list[Any] = []
    for kind, source in reversed(column.detail):
        if kind == "UniformRowLength":
            given: list[Any] = [source] * len(items)
        else:
            numbers, sizes, _, own_counts = batch.rows(column, source)
            given = np.split(numbers, sizes.cumsum())[:-1]
            for example in np.flatnonzero(np.not_equal(own_counts, counts))[:1]:
                raise batch.error(column, int(example), f"does not have as many steps as {source!r}")
        parts = [_row_lengths(kind, each, count) for each, count in zip(given, items, strict=True)]
        for row, (lengths, count) in enumerate(zip(parts, items, strict=True)):
            if lengths is None or lengths.sum() != count or ((lengths < 0) | (lengths > count)).any():
                raise batch.error(column, _example_of(row, counts), f"does not fit its partition {kind}({source!r})")
        levels.insert(0, np.concatenate([np.zeros(0, np.int64), *parts]))
        items = _lengths(parts)
    levels = [*([counts] if column.has_steps else []), items, *levels]
    return [values, *(np.cumsum(np.append(0, lengths), dtype=np.int64) for lengths in levels)]


def _row_lengths(kind: str, given: Any, count: int) -> Any:
    """The lengths into which a partition cuts `count` items, or `None` if it plainly cannot."""
    if kind == "UniformRowLength":
        return np.full(count // given, given)
    numbers = given
    if kind == "RowLengths":
        return numbers
    if kind == "ValueRowIds":
        if numbers.max(initial=0) >= len(numbers) + MAX_EMPTY_ROWS:
            raise errors.invalid(
                f"The row id {numbers.max()} leaves more than the limit of {MAX_EMPTY_ROWS} rows empty."
            )
        is_sorted = (numbers >= 0).all() and (np.diff(numbers) >= 0).all()
        return np.bincount(numbers) if is_sorted else None
    splits = {"RowSplits": numbers, "RowStarts": np.append(numbers, count), "RowLimits": np.append(0, numbers)}[kind]
    return None if splits[:1].any() else np.diff(splits)


_LAYOUTS = {"fixed": _fixed, "padded": _padded, "listed": _listed, "indexed": _indexed, "ragged": _ragged}
