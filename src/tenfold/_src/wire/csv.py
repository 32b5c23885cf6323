"""Splitting CSV files and records into fields, with errors that name the file, the line and the likely cause."""

from __future__ import annotations

import csv
import dataclasses
import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from tenfold._src.core import errors
from tenfold._src.wire.text import fault, lines_of

_SEPARATORS = {",": "a comma", ";": "a semicolon", "\t": "a tab", "|": "a bar"}
TITLE_ADVICE = "If there is a title or a note above the header, remove it."
_NOT_PLAIN = re.compile(rb'["\r\n]')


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

    def rows(self, path: str, compression_type: object) -> Iterator[Row]:
        """The rows that are not blank, the header included."""
        text = ""
        lines = (text := each for each in lines_of(path, compression_type, self.encoding))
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
            # Neither `""` nor `" "` is a blank line, so the test is of the text and not of the field.
            if len(fields) > 1 or not text.isspace():
                yield Row(line, [field.replace("\r\n", "\n") for field in fields] if reader.line_num > line else fields)

    def other_separator(self, row: Row) -> str:
        """Advice, if the row seems to be separated by something else."""
        return other_separator(self.delimiter.join(row.fields), self.delimiter, len(row.fields))

    def check_row(self, path: str, row: Row, width: int, is_first: bool = False) -> None:
        if row.problem:
            raise fault(path, row.line, row.problem, "Check `field_delim` and `use_quote_delim`.")
        if len(row.fields) != width:
            if len(row.fields) < width:
                cause = TITLE_ADVICE if is_first else "It may be a note, or be cut short."
            else:
                cause = f"A value may hold an unquoted separator, such as a decimal comma. {TITLE_ADVICE}"
            problem = f"expected {width} fields, but found {len(row.fields)}: {self.delimiter.join(row.fields)[:120]!r}"
            raise fault(path, row.line, problem, self.other_separator(row) or cause)

    def check_header(self, path: str, row: Row) -> None:
        """Spreadsheets pad a title with separators, to the width of the table."""
        if len(row.fields) > 1 and not any(row.fields[1:]):
            raise fault(path, row.line, f"the header {row.fields} leaves its columns unnamed.", TITLE_ADVICE)

    def encoded(self, path: str, line: int, field: str) -> bytes:
        try:
            return field.encode()
        except UnicodeEncodeError:
            problem = f"{field.encode(errors='surrogateescape')[:60]!r} is not valid {self.encoding}."
            raise fault(path, line, problem, "Pass the file's encoding, as in `encoding='cp1252'`.") from None


def other_separator(text: str, delimiter: str, field_count: int) -> str:
    likeliest = max((each for each in _SEPARATORS if each != delimiter), key=text.count)
    if text.count(likeliest) < max(field_count - 1, 1):
        return ""
    return f"The separator seems to be {_SEPARATORS[likeliest]}: pass `field_delim={likeliest!r}`."


@functools.cache
def _field_pattern(separator: bytes, quoted: bool) -> re.Pattern[bytes]:
    end = re.escape(separator)
    field = rb'"((?:[^"]|"")*+)"|([^"\r\n%b]*+)' % end if quoted else rb"()([^\r\n%b]*+)" % end
    return re.compile(rb"(?:%b)(%b|\Z)" % (field, end))


def split_record(record: bytes, separator: bytes, quoted: bool) -> list[bytes]:
    """The fields of one record. Python's `csv` would accept stray quotes, and refuse fields of over 128 KiB."""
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
