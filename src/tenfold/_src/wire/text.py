"""Opening text files as people save them."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator

from tenfold._src.core import errors
from tenfold._src.wire.compression import open_compressed
from tenfold._src.wire.paths import file_errors

MAX_LINE_LENGTH = 1 << 28

# The mark of UTF-32 begins with that of UTF-16, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def fault(path: str, line: int, problem: str, advice: str = "") -> errors.OpError:
    return errors.invalid(f"{path}, line {line}: {problem}" + (advice and f"\n\n{advice}"))


def _encoding_of(path: str, head: bytes, default: str) -> str:
    """Only a byte-order mark overrides `default`, since a guess could change the bytes that TensorFlow gives."""
    encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), default)
    if head.startswith(b"\x1f\x8b\x08"):
        raise fault(path, 1, "this file is compressed.", 'Unpack it, or give a dataset `compression_type="GZIP"`.')
    if len("aa".encode(encoding)) - len("a".encode(encoding)) == 1 and _looks_wide(head[:16]):
        raise fault(path, 1, "this seems to be UTF-16 with no byte-order mark.", "Save the file as UTF-8.")
    return encoding


def read_as_utf8(path: str) -> bytes:
    """A whole file: in UTF-8 if it has a byte-order mark, and otherwise as it is."""
    with file_errors(), open(path, "rb") as file:
        data = file.read()
    try:
        return data.decode(_encoding_of(path, data, "utf-8"), "surrogateescape").encode(errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise fault(path, 1, f"the file is not valid {error.encoding} ({error}).") from None


def lines_of(path: str, compression_type: object = None, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, with their ends. Bytes that are not of its encoding become surrogates."""
    with open_compressed(path, compression_type) as file:
        head = file.peek(4096)  # type: ignore[attr-defined]
        encoding = _encoding_of(path, head, encoding)
        # A carriage return ends a line by itself only in a file that has no other line ends.
        newline = "" if b"\r" in head and b"\n" not in head else "\n"
        count = 0
        with io.TextIOWrapper(file, encoding, "surrogateescape", newline) as text:
            try:
                while line := text.readline(MAX_LINE_LENGTH + 1):
                    count += 1
                    if len(line) > MAX_LINE_LENGTH:
                        raise fault(path, count, f"it is longer than the limit of {MAX_LINE_LENGTH} characters.")
                    yield line
            except UnicodeError as error:
                raise fault(path, count + 1, f"from here on the file is not valid {encoding} ({error}).") from None


def _looks_wide(head: bytes) -> bool:
    return len(head) >= 4 and any(not any(head[at::2]) and all(head[1 - at :: 2]) for at in (0, 1))
