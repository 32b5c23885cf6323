"""Where a static table's contents come from: tensors, or a text file."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import graph_scope
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dtypes import DType, as_dtype
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Effect, Op
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.resource.entries import SourceFile
from tenfold._src.ops.resource.tables import TableImport
from tenfold._src.ops.rules import Array, Namespace, no_results
from tenfold._src.ops.strings.numbers import parse_number
from tenfold._src.state.trackable import Trackable
from tenfold._src.wire.paths import as_path
from tenfold._src.wire.text import fault, lines_of


class TableInitializer(Trackable):
    """Fills a table when `initialize` is called with it."""

    _key_dtype: Any
    _value_dtype: Any

    @property
    def key_dtype(self) -> DType:
        return as_dtype(self._key_dtype)

    @property
    def value_dtype(self) -> DType:
        return as_dtype(self._value_dtype)

    def _contents(self) -> tuple[Tensor, Tensor]:
        raise NotImplementedError

    def initialize(self, table: Any) -> None:
        """Give `table` these keys and values."""
        if table.key_dtype is not self.key_dtype or table.value_dtype is not self.value_dtype:
            raise TypeError(
                f"The table maps {table.key_dtype.name} to {table.value_dtype.name}, "
                f"but its initializer maps {self.key_dtype.name} to {self.value_dtype.name}."
            )
        table._fill(*self._contents())


def settled(tensor: Tensor) -> Tensor:
    """`tensor` as an eager one, if its value is known while tracing."""
    value = tensor.operand.value
    return tensor if value is None else EagerTensor(value, tensor.dtype)


class KeyValueTensorInitializer(TableInitializer):
    """A table's contents, as a tensor of keys and one of values."""

    def __init__(
        self, keys: Any, values: Any, key_dtype: Any = None, value_dtype: Any = None, name: str | None = None
    ) -> None:
        self._keys = settled(convert_to_tensor(keys, key_dtype))
        self._values = settled(convert_to_tensor(values, value_dtype))
        self._key_dtype, self._value_dtype = self._keys.dtype, self._values.dtype

    def _contents(self) -> tuple[Tensor, Tensor]:
        return self._keys, self._values


class TextFileIndex:
    """What `TextFileInitializer` can take from a line, apart from a column."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


class TextFileInitializer(TableInitializer):
    """A table's contents, from the lines of a file, or from its first `vocab_size` lines.

    `key_index` and `value_index` are each a `TextFileIndex`, or a column among those that `delimiter` separates.
    Lines are numbered from `value_index_offset`. A byte-order mark, CRLF and blank lines at the end are passed over.
    """

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
    ) -> None:
        if not isinstance(filename, str | bytes | os.PathLike):
            filename = static_attribute(convert_to_tensor(filename, dtypes.string), "filename")
        if not filename:
            raise ValueError("`filename` must not be empty.")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"`vocab_size` must be positive, but got {vocab_size}.")
        self._key_dtype, self._value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)
        for role, index, dtype in (("key", key_index, self._key_dtype), ("value", value_index, self._value_dtype)):
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"`{role}_index` must be a column or a `TextFileIndex`, but got {index}.")
            if index == TextFileIndex.LINE_NUMBER and dtype is not dtypes.int64:
                raise ValueError(f"Line numbers are int64, but `{role}_dtype` is {dtype.name}.")
            if index == TextFileIndex.WHOLE_LINE and not (dtype.is_integer or dtype is dtypes.string):
                raise ValueError(f"A whole line is a string or an integer, but `{role}_dtype` is {dtype.name}.")
        self._delimiter = delimiter.encode() if isinstance(delimiter, str) else delimiter
        if len(self._delimiter) != 1:
            raise invalid(f"`delimiter` must be one ASCII character, but got {delimiter!r}.")
        self._filename = as_path(filename)
        self._key_index, self._value_index = key_index, value_index
        self._vocab_size, self._offset = vocab_size, value_index_offset

    def initialize(self, table: Any) -> None:
        """Give `table` the file's keys and values. A saved model then has a copy of the file among its assets."""
        source = SourceFile.at(self._filename)
        super().initialize(table)
        table.resource_handle.array.item().source = source

    def _contents(self) -> tuple[Tensor, Tensor]:
        lines = self._lines()
        return self._field(lines, self._key_index, self.key_dtype), self._field(
            lines, self._value_index, self.value_dtype
        )

    def _lines(self) -> list[bytes]:
        lines = list(itertools.islice(lines_of(self._filename), self._vocab_size))
        while lines and not lines[-1] and len(lines) != self._vocab_size:
            lines.pop()
        if not lines:
            raise errors.OutOfRangeError(None, None, f"{self._filename} is empty.")
        if b"" in lines:
            raise self._bad_line(lines.index(b""), "the line is empty. Remove it, minding that later lines move up.")
        if self._vocab_size is not None and len(lines) < self._vocab_size:
            raise invalid(f"`vocab_size` is {self._vocab_size}, but {self._filename} has only {len(lines)} lines.")
        return lines

    def _field(self, lines: list[bytes], index: int, dtype: DType) -> Tensor:
        if index == TextFileIndex.LINE_NUMBER:
            return EagerTensor(np.arange(len(lines), dtype=np.int64) + self._offset, dtype)
        fields = []
        for number, line in enumerate(lines):
            try:
                text = line if index == TextFileIndex.WHOLE_LINE else line.split(self._delimiter)[index]
                fields.append(text if dtype is dtypes.string else parse_number(text, dtype))
            except IndexError:
                cause = f"{line!r} has no column {index}. Is {self._delimiter.decode()!r} the right `delimiter`?"
                raise self._bad_line(number, cause) from None
            except ValueError:
                cause = f"{text!r} is not a number of dtype {dtype.name}. Is it a header, or is there a decimal comma?"
                raise self._bad_line(number, cause) from None
        return EagerTensor(np.array(fields, dtype.numpy), dtype)

    def _bad_line(self, number: int, cause: str) -> errors.OpError:
        return fault(self._filename, number + 1, cause)


class TableImportFile(Op, name="TableImportFile"):
    """Fills a static table from a text file, unless it has been filled."""

    effect = Effect.HOST
    host_only = any_rank = multiple_results = True
    extra_attributes = ("key_index", "value_index", "vocab_size", "delimiter", "value_index_offset")
    dtype = shape = staticmethod(no_results)

    @staticmethod
    def kernel(xp: Namespace, table: Array, filename: Array, **attrs: Any) -> Sequence[Array]:
        entries = table.item()
        if entries.awaits_contents:
            key_dtype, value_dtype, *_ = entries.kind
            with graph_scope(None):
                file = TextFileInitializer(filename.item(), key_dtype=key_dtype, value_dtype=value_dtype, **attrs)
                keys, values = file._contents()
            TableImport.kernel(xp, table, keys.array, values.array)
            entries.source = SourceFile.at(file._filename)
        return ()
