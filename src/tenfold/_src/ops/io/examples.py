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

LISTS = {dtypes.string: "bytes_list", dtypes.float32: "float_list", dtypes.int64: "int64_list"}
# Row ids can skip rows, so a few bytes could otherwise stand for any number of them.
MAX_EMPTY_ROWS = 1 << 20
_INDEX = dtypes.int64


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
        batch = _Batch(serialized, names, any(column.has_steps for column in columns))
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
        results = [shape for column in columns for _, shape in _results(Column(*column), batch or ())]
        return [None] * len(results) if batch is None else results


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


def result_count(column: Column) -> int:
    return len(_results(column, ()))


class _Batch:
    """Parsed messages. A row is one example's feature or, in a feature list, one step's."""

    def __init__(self, serialized: Array, names: Array, has_steps: bool) -> None:
        from google.protobuf.message import DecodeError

        from tenfold._src.wire import protos

        self.shape, self.size, self._names = serialized.shape, serialized.size, names
        if names.size not in (0, self.size):
            raise errors.invalid(f"There are {names.size} names for {self.size} examples.")
        kind = protos.SequenceExample if has_steps else protos.Example
        self._messages: list[Any] = []
        for data in serialized.flat:
            try:
                self._messages.append(kind.FromString(data))
            except DecodeError:
                name = self._name(len(self._messages))
                raise errors.invalid(f"Could not parse example {name} as {kind.__name__}: {data[:40]!r}") from None
        self._features = [(each.context if has_steps else each.features).feature for each in self._messages]

    def rows(self, column: Column, key: str | None = None) -> tuple[list[Any], list[int]]:
        """The values in each row (`None` if it is absent), and the number of rows in each example.

        With `key`, they are those of that integer feature, which describes the column.
        """
        wanted = column if key is None else column._replace(key=key, dtype=_INDEX)
        key = wanted.key
        if not column.has_steps:
            return [self._values(wanted, i, each.get(key)) for i, each in enumerate(self._features)], [1] * self.size
        rows, counts = [], []
        for example, message in enumerate(self._messages):
            found = message.feature_lists.feature_list.get(key)
            if found is None and column.required:
                raise self.error(wanted, example, "is missing", "Pass `allow_missing=True` to take it as empty.")
            steps = () if found is None else found.feature
            rows += [self._values(wanted, example, step) for step in steps]
            counts.append(len(steps))
        return rows, counts

    def _values(self, column: Column, example: int, feature: Any) -> Any:
        kind = None if feature is None else feature.WhichOneof("kind")
        if kind is None:
            return None
        if kind != LISTS[column.dtype]:
            raise self.error(column, example, f"is stored as {kind}, so it cannot be read as {column.dtype.name}")
        return getattr(feature, kind).value

    def error(self, column: Column, example: int, problem: str, advice: str = "") -> errors.OpError:
        return errors.invalid(f"The feature {column.key!r} of example {self._name(example)} {problem}.\n\n{advice}")

    def _name(self, example: int) -> str:
        return repr(self._names.flat[example].decode(errors="replace")) if self._names.size else str(example)


def _joined(rows: Sequence[Any], dtype: DType) -> Array:
    values: list[Any] = []
    for row in rows:
        if row is not None:
            values += row[:]
    return np.array(values, dtype.numpy)


def _lengths(rows: Sequence[Any]) -> Array:
    return np.array([0 if row is None else len(row) for row in rows], np.int64)


def _example_of(row: Any, counts: Sequence[int]) -> int:
    return int(np.searchsorted(np.cumsum(counts), row, side="right"))


def _fixed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    rows, size = batch.rows(column)[0], math.prod(column.detail)
    for example, row in enumerate(rows):
        if row is None:
            if not default.size:
                raise batch.error(column, example, "is required but could not be found", "Give it a `default_value`.")
            rows[example] = default.ravel().tolist()
        elif len(row) != size:
            problem = f"has {len(row)} values, but its shape {list(column.detail)} takes {size}"
            raise batch.error(column, example, problem, "If the number varies, use `VarLenFeature` or `RaggedFeature`.")
    return [_joined(rows, column.dtype).reshape((*batch.shape, *column.detail))]


def _padded(batch: _Batch, column: Column, default: Array) -> list[Array]:
    (rows, counts), size = batch.rows(column), math.prod(column.detail)
    lengths = _lengths(rows)
    for row in np.flatnonzero(lengths != size if column.has_steps else lengths % size)[:1]:
        problem = f"has {lengths[row]} values, which do not fit steps of shape {list(column.detail)}"
        raise batch.error(column, _example_of(row, counts), problem)
    steps = np.array(counts, np.int64) if column.has_steps else lengths // size
    longest = steps.max(initial=0)
    filler = default.item() if default.size else b"" if column.dtype is dtypes.string else 0
    padded = np.empty((batch.size, longest, size), column.dtype.numpy)
    padded.fill(filler)
    padded[np.arange(longest) < steps[:, None]] = _joined(rows, column.dtype).reshape(-1, size)
    return [padded.reshape((*batch.shape, longest, *column.detail)), steps.reshape(batch.shape)]


def _sparse(batch: _Batch, indices: Array, values: Array, sizes: Sequence[int]) -> list[Array]:
    """The parts of a sparse tensor, given indices that start with the example's."""
    return [indices[:, 0 if batch.shape else 1 :], values, np.array([*batch.shape, *sizes], np.int64)]


def _listed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    rows, counts = batch.rows(column)
    levels = [np.array(counts, np.int64), _lengths(rows)][0 if column.has_steps else 1 :]
    indices = np.arange(batch.size)[:, None]
    for lengths in levels:
        within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        indices = np.column_stack([np.repeat(indices, lengths, axis=0), within])
    return _sparse(batch, indices, _joined(rows, column.dtype), [lengths.max(initial=0) for lengths in levels])


def _indexed(batch: _Batch, column: Column, default: Array) -> list[Array]:
    keys, sizes, already_sorted = column.detail
    rows = batch.rows(column)[0]
    lengths = _lengths(rows)
    axes = [np.repeat(np.arange(batch.size), lengths)]
    for key in keys:
        positions = batch.rows(column, key)[0]
        for example in np.flatnonzero(_lengths(positions) != lengths)[:1]:
            raise batch.error(column, int(example), f"does not have one value for each index in {key!r}")
        axes.append(_joined(positions, _INDEX))
    order = slice(None) if already_sorted else np.lexsort(axes[::-1])
    return _sparse(batch, np.column_stack(axes)[order], _joined(rows, column.dtype)[order], sizes)


def _ragged(batch: _Batch, column: Column, default: Array) -> list[Array]:
    rows, counts = batch.rows(column)
    # What each row holds: at first values, and then the rows of each partition, from the innermost.
    items = _lengths(rows)
    levels: list[Any] = []
    for kind, source in reversed(column.detail):
        if kind == "UniformRowLength":
            given: list[Any] = [source] * len(rows)
        else:
            given, own_counts = batch.rows(column, source)
            for example in np.flatnonzero(np.not_equal(own_counts, counts))[:1]:
                raise batch.error(column, int(example), f"does not have as many steps as {source!r}")
        parts = [_row_lengths(kind, each, count) for each, count in zip(given, items, strict=True)]
        for row, (lengths, count) in enumerate(zip(parts, items, strict=True)):
            if lengths is None or lengths.sum() != count or ((lengths < 0) | (lengths > count)).any():
                raise batch.error(column, _example_of(row, counts), f"does not fit its partition {kind}({source!r})")
        levels.insert(0, np.concatenate([np.zeros(0, np.int64), *parts]))
        items = _lengths(parts)
    levels = [*([counts] if column.has_steps else []), items, *levels]
    return [_joined(rows, column.dtype), *(np.cumsum(np.r_[0, lengths], dtype=np.int64) for lengths in levels)]


def _row_lengths(kind: str, given: Any, count: int) -> Any:
    """The lengths into which a partition cuts `count` items, or `None` if it plainly cannot."""
    if kind == "UniformRowLength":
        return np.full(count // given, given)
    numbers = _joined([given], _INDEX)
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
