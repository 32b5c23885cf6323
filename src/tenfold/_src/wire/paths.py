"""Where every path goes first: it becomes text, and then a `Location` on this machine or in another store."""

from __future__ import annotations

import contextlib
import os
import re
import threading
from collections.abc import Collection, Iterator
from typing import Any

from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor
from tenfold._src.wire.local import LocalLocation
from tenfold._src.wire.location import Location

# Wider than a URL's scheme, so that no misspelt or chained one (`simplecache::s3`) passes for a folder's name.
_SCHEME = re.compile(r"([A-Za-z][\w.+:-]*)://")
# fsspec calls this machine `local` too.
_THIS_MACHINE = re.compile(r"(?:file|local)://(localhost(?=/))?", re.IGNORECASE)


class _Confinement(threading.local):
    allowed: Collection[str] | None = None


_confinement = _Confinement()


def as_text(path: Any) -> str:
    """`path` as it was written. It may be a string, bytes, a `Path` or a string tensor."""
    text = os.fsdecode(path.array.item() if isinstance(path, Tensor) else path)
    if "\0" in text:
        raise errors.invalid(f"The path {text[:60]!r} holds a NUL byte.\n\nIs it a file's contents, not its name?")
    return text


def locate(path: Any) -> Location:
    """The place that `path` names. It raises `UnimplementedError` if no installed package serves its scheme."""
    text = as_text(path)
    if _confinement.allowed is not None and text not in _confinement.allowed:
        raise errors.PermissionDeniedError(None, None, f"The model names the file {text!r:.200}, which is no asset.")
    if "://" not in text or (scheme := _SCHEME.match(text)) is None:
        return LocalLocation(text)
    if here := _THIS_MACHINE.match(text):
        return LocalLocation(text[here.end() :])
    from tenfold._src.wire import remote  # It imports fsspec, which local paths never need.

    return remote.locate(scheme[1], text)


@contextlib.contextmanager
def confined_to(paths: Collection[str]) -> Iterator[None]:
    """A scope for a model's initializers, in which this thread can locate no other path."""
    before, _confinement.allowed = _confinement.allowed, paths
    try:
        yield
    finally:
        _confinement.allowed = before


def as_path(path: Any) -> str:
    """`path` as text: a local path, without `file://`, or an address whose scheme is served."""
    return locate(path).path


def root_of(text: str) -> str:
    """The scheme that `text` starts with, as in `s3://`, or nothing."""
    found = _THIS_MACHINE.match(text) or _SCHEME.match(text)
    return found[0] if found else ""


@contextlib.contextmanager
def file_errors() -> Iterator[None]:
    """Raises the error of `tf.errors` that stands for an `OSError` in the block."""
    try:
        yield
    except OSError as error:
        raise errors.from_os_error(error) from None
