"""Reading files of records, and of events, from Python."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenfold._src.core import errors
from tenfold._src.wire import protos, records

_FRAME_BYTES = len(records.frame(b""))


class TFRecordCompressionType:
    """The kinds of compression, by number."""

    NONE, ZLIB, GZIP = range(3)


class _Records:
    """Once it has reached the end it can be asked again, which is how TensorBoard follows a growing file."""

    def __init__(self, path: Any, compression: Any) -> None:
        self._path, self._compression, self._offset = path, compression, 0
        self._reading: Iterator[bytes] | None = None
        # A missing file is reported here.
        self._ahead: list[bytes] = []
        try:
            self._ahead.append(next(self))
        except (StopIteration, errors.DataLossError):
            self._reading = None

    def __iter__(self) -> _Records:
        return self

    def __next__(self) -> bytes:
        if self._ahead:
            return self._ahead.pop()
        reading = self._reading or records.read_records(self._path, self._compression, self._offset)
        self._reading = None
        record = next(reading)
        self._reading = reading
        self._offset += _FRAME_BYTES + len(record)
        return record

    def close(self) -> None:
        self._reading = None

    def reopen(self) -> None:
        self._reading = None


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of a file. `options` is a `TFRecordOptions`, or the name or number of a compression."""
    compression = getattr(options, "compression_type", options)
    return _Records(path, {0: "", 1: "ZLIB", 2: "GZIP"}.get(compression, compression))


def summary_iterator(path: Any) -> Iterator[Any]:
    """The `Event` messages of a file of summaries."""
    return map(protos.Event.FromString, tf_record_iterator(path))
