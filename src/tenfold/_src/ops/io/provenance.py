"""Which file some bytes came from, so that a decoder can name it in an error."""

from __future__ import annotations

import collections

_recent: collections.deque[tuple[int, str]] = collections.deque(maxlen=1024)


def note_read(contents: bytes, path: str) -> None:
    _recent.append((hash(contents), path))


def naming_file(contents: bytes) -> str:
    """A sentence that names the file from which `contents` were lately read, or nothing."""
    paths = [path for digest, path in list(_recent) if digest == hash(contents)]
    return f" It was read from {paths[-1]}." if paths else ""
