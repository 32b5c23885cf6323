"""Reading the rows of a CSV file, with errors that name the file, the line and the likely cause."""

from __future__ import annotations

import csv
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.data.host_ops import box
from tenfold._src.data.stage import ENDED, Pass, counted
from tenfold._src.data.structure import Element
from tenfold._src.ops.rules import Array
from tenfold._src.wire.text import fault, lines_of

_SEPARATORS = {",": "a comma", ";": "a semicolon", "\t": "a tab", "|": "a bar"}
_TITLE = "If there is a title or a note above the header, remove it."
LOCAL_NUMBER = re.compile(r"\s*[-+\u2212]?\d+([.,' \u00a0\u202f\u2019]\d+)*([eE][-+]?\d+)?\s*")
LOCAL_ADVICE = "It seems to have a decimal comma or a thousands separator. Save numbers as in 1234.5."


class Row(NamedTuple):
    line: int
    fields: list[str]
    # Why the line cannot be split into fields, if it cannot.
    problem: str = ""


@dataclasses.dataclass(frozen=True)
class Format:
    delimiter: str
    quoted: bool
    missing: str
    header: bool
    encoding: str

    def rows(self, path: str, compression_type: Any) -> Iterator[Row]:
        """The rows that are not blank, the header included."""
        lines = lines_of(path, compression_type, self.encoding)
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=True)  # type: ignore[arg-type]
        while True:
            line = reader.line_num + 1
            try:
                fields = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield Row(
                    line, [], f"a quote is not closed, or is followed by something other than a separator ({error})."
                )
                continue
            # A line of just `""` is a missing value.
            if fields and not (len(fields) == 1 and fields[0].isspace()):
                yield Row(line, [field.replace("\r\n", "\n") for field in fields] if reader.line_num > line else fields)

    def other_separator(self, row: Row) -> str:
        """Advice, if the row seems to be separated by something else."""
        text = self.delimiter.join(row.fields)
        likeliest = max((each for each in _SEPARATORS if each != self.delimiter), key=text.count)
        if text.count(likeliest) < max(len(row.fields) - 1, 1):
            return ""
        return f"The separator seems to be {_SEPARATORS[likeliest]}: pass `field_delim={likeliest!r}`."

    def check_row(self, path: str, row: Row, width: int, is_first: bool = False) -> None:
        if row.problem:
            raise fault(path, row.line, row.problem, "Check `field_delim` and `use_quote_delim`.")
        if len(row.fields) != width:
            if len(row.fields) < width:
                cause = _TITLE if is_first else "It may be a note, or be cut short."
            else:
                cause = f"A value may hold an unquoted separator, such as a decimal comma. {_TITLE}"
            problem = f"expected {width} fields, but found {len(row.fields)}: {self.delimiter.join(row.fields)[:120]!r}"
            raise fault(path, row.line, problem, self.other_separator(row) or cause)

    def check_header(self, path: str, row: Row) -> None:
        """Spreadsheets pad a title with separators, to the width of the table."""
        if len(row.fields) > 1 and not any(row.fields[1:]):
            raise fault(path, row.line, f"the header {row.fields} leaves its columns unnamed.", _TITLE)

    def encoded(self, path: str, line: int, field: str) -> bytes:
        try:
            return field.encode()
        except UnicodeEncodeError:
            problem = f"{field.encode(errors='surrogateescape')[:60]!r} is not valid {self.encoding}."
            raise fault(path, line, problem, "Pass the file's encoding, as in `encoding='cp1252'`.") from None

    def value(self, path: str, line: int, column: int, field: str, default: Array) -> Array:
        if field in ("", self.missing):
            if not default.size:
                raise fault(path, line, f"field {column} is required, but is missing.", "Give the column a default.")
            return default.reshape(())
        if default.dtype == object:
            return box(self.encoded(path, line, field))
        try:
            return number(field, default.dtype)
        except (ValueError, OverflowError):
            if LOCAL_NUMBER.fullmatch(field) and not re.fullmatch(r"\s*[-+]?\d+(\.\d+)?([eE][-+]?\d+)?\s*", field):
                advice = LOCAL_ADVICE
            elif any(map(str.isdigit, field)) and not field[0].isalpha():
                advice = "Give the column a default of a dtype that can hold it."
            else:
                advice = (
                    f"If it stands for a missing value, pass it as `na_value`. A header needs `header=True`. {_TITLE}"
                )
            raise fault(path, line, f"field {column} is not a valid {default.dtype}: {field[:60]!r}", advice) from None


def number(field: str, dtype: Any) -> Array:
    if "_" in field or not field.isascii():
        raise ValueError("only Python allows these in numbers")
    if dtype.kind == "i":
        return np.array(int(field), dtype)
    value = float(field)
    return np.array(value * np.inf if abs(value) > float(np.finfo(dtype).max) else value, dtype)


def read_csv(
    start: int,
    path: str,
    compression_type: bytes,
    form: Format,
    defaults: Sequence[Array],
    selected: Sequence[int] | None,
    excluded: Sequence[int],
) -> Pass:
    rows = form.rows(path, compression_type)
    first = next(rows, None)
    if first is None:
        return ENDED
    width = len(defaults) + len(excluded) if selected is None else max(selected[-1] + 1, len(first.fields))
    columns = selected or [column for column in range(width) if column not in excluded]
    if form.header:
        form.check_row(path, first, width, is_first=True)
        form.check_header(path, first)

    def parse(row: Row) -> Element:
        form.check_row(path, row, width, row is first)
        pairs = zip(columns, defaults, strict=True)
        return tuple([form.value(path, row.line, column, row.fields[column], default) for column, default in pairs])

    data = rows if form.header else itertools.chain([first], rows)
    return counted(itertools.islice(data, start, None), start).mapped(parse)
