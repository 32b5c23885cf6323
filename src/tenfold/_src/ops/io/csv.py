"""Decoding CSV records into one tensor per column."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, element_count, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.io.strings import as_strings
from tenfold._src.ops.rules import Array, Namespace

_COLUMN_DTYPES = {dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64, dtypes.string}
_NOT_PLAIN = re.compile(rb'["\r\n]')
_SEPARATORS = {b",": "a comma", b";": "a semicolon", b"\t": "a tab", b"|": "a bar"}


class DecodeCsv(Op, name="DecodeCsv"):
    """The inputs after the records are the defaults, each of which is empty if its column is required."""

    host_only = multiple_results = any_rank = True
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(
        xp: Namespace, records: Array, *defaults: Array, delimiter: str, quoted: bool, missing: str, columns: Any
    ) -> Sequence[Array]:
        separator, absent = delimiter.encode(), (b"", missing.encode())
        rows = []
        for number, record in enumerate(records.flat):
            fields = _split(record, separator, quoted)
            if len(fields) <= columns[-1] if columns else len(fields) != len(defaults):
                wanted = f"at least {columns[-1] + 1}" if columns else len(defaults)
                raise errors.invalid(
                    f"Expected {wanted} fields, but record {number} has {len(fields)}: {record[:200]!r}"
                    + _about_separators(record, separator)
                )
            rows.append(fields)
        return [
            _column([row[column] for row in rows], column, default, absent).reshape(records.shape)
            for column, default in zip(columns or itertools.count(), defaults, strict=False)
        ]

    @staticmethod
    def dtype(records: Operand, *defaults: Operand, **attrs: Any) -> Sequence[DType]:
        for default in defaults:
            if default.dtype not in _COLUMN_DTYPES:
                raise errors.invalid(f"A column is float32, float64, int32, int64 or string, not {default.dtype.name}.")
        return [default.dtype for default in defaults]

    @staticmethod
    def shape(records: Operand, *defaults: Operand, **attrs: Any) -> Sequence[Shape]:
        for default in defaults:
            if len(default.shape or ()) > 1 or (element_count(default.shape) or 0) > 1:
                raise errors.invalid(f"A column has one default or none, but got the shape {show(default.shape)}.")
        return [records.shape] * len(defaults)


@functools.cache
def _field_pattern(separator: bytes, quoted: bool) -> re.Pattern[bytes]:
    end = re.escape(separator)
    field = rb'"((?:[^"]|"")*+)"|([^"\r\n%b]*+)' % end if quoted else rb"()([^\r\n%b]*+)" % end
    return re.compile(rb"(?:%b)(%b|\Z)" % (field, end))


def _split(record: bytes, separator: bytes, quoted: bool) -> list[bytes]:
    if not _NOT_PLAIN.search(record):
        return record.split(separator) if record else []
    fields: list[bytes] = []
    position = 0
    while found := _field_pattern(separator, quoted).match(record, position):
        fields.append(found[2] if found[2] is not None else found[1].replace(b'""', b'"'))
        if not found[3]:
            return fields
        position = found.end()
    raise errors.invalid(
        f"Field {len(fields)} has a stray quote or line break, or an unclosed quote: {record[:200]!r}\n\n"
        "If quoted fields span lines, read the file with `tf.data.experimental.CsvDataset`."
    )


def _column(fields: list[bytes], column: int, default: Array, absent: Sequence[bytes]) -> Array:
    values = np.empty(len(fields), default.dtype)
    parse: Any = {"O": bytes, "i": int, "f": _float}[default.dtype.kind]
    for number, field in enumerate(fields):
        if field in absent:
            if not default.size:
                raise errors.invalid(f"Field {column} is required, but is missing in record {number}.")
            values[number] = default.item()
            continue
        try:
            if parse is not bytes and b"_" in field:
                raise ValueError  # only Python allows these in numbers
            values[number] = parse(field)
        except (ValueError, OverflowError):
            raise errors.invalid(
                f"Field {column} in record {number} is not a valid {default.dtype}: {field[:60]!r}{_about(field)}"
            ) from None
    return values


def _float(field: bytes) -> float:
    try:
        return float(field)
    except ValueError:
        if b"0x" not in field.lower():
            raise
        return float.fromhex(field.decode())


def _about(field: bytes) -> str:
    if field.startswith(b"\xef\xbb\xbf"):
        return "\n\nIt starts with a byte-order mark."
    if re.fullmatch(rb"\s*[-+]?[\d.]+,\d+\s*", field):
        return "\n\nIt seems to have a decimal comma or a thousands separator."
    return "\n\nIf this line is a header or a title, skip it." if field[:1].isalpha() else ""


def _about_separators(record: bytes, separator: bytes) -> str:
    commonest = max(_SEPARATORS, key=record.count)
    if record.count(commonest) <= record.count(separator):
        return ""
    return f"\n\nThe separator seems to be {_SEPARATORS[commonest]}: pass `field_delim={commonest.decode()!r}`."


def decode_csv(
    records: Any,
    record_defaults: Sequence[Any],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """One tensor per column, with the shape of `records` and the dtype of the column's default.

    A field that is empty or `na_value` takes the default. An empty default, such as `[]`, makes it required.
    """
    delimiter, missing = (each.decode() if isinstance(each, bytes) else each for each in (field_delim, na_value))
    if len(delimiter.encode()) != 1:
        raise errors.invalid(f"`field_delim` must be one ASCII character, but is {field_delim!r}.")
    defaults = [convert_to_tensor(default) for default in record_defaults]
    columns = static_attribute(select_cols, "select_cols")
    if columns is not None:
        if any(left >= right for left, right in itertools.pairwise((-1, *columns))):
            raise ValueError(f"`select_cols` must be increasing and not negative, but is {list(columns)}.")
        if len(columns) != len(defaults):
            raise ValueError(f"`select_cols` names {len(columns)} columns, but there are {len(defaults)} defaults.")
    attrs = {"delimiter": delimiter, "quoted": bool(use_quote_delim), "missing": missing, "columns": columns}
    return apply_many(DecodeCsv, as_strings(records), *defaults, **attrs)
