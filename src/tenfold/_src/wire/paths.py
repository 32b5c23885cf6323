"""Turning what a user gives as a path into a local one, and the system's errors into TensorFlow's."""

from __future__ import annotations

import contextlib
import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from typing import IO, Any

from tenfold._src.core import errors
from tenfold._src.core.tensor import Tensor

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9.]*)://(localhost(?=/))?")


def local_path(path: Any) -> str:
    """`path` as text. It may be a string, bytes, a `Path`, a string tensor or a `file://` address."""
    text = os.fsdecode(path.array.item() if isinstance(path, Tensor) else path)
    if "\0" in text:
        raise errors.invalid(f"The path {text[:60]!r} holds a NUL byte.\n\nIs it a file's contents, not its name?")
    scheme = _SCHEME.match(text)
    if scheme is None:
        return text
    if scheme[1] == "file":
        return text[scheme.end() :]
    raise errors.UnimplementedError(
        None, None, f"File system scheme '{scheme[1]}' is not supported: {text}\n\nCopy or mount it to a local path."
    )


@contextlib.contextmanager
def file_errors() -> Iterator[None]:
    """Raises the error of `tf.errors` that stands for an `OSError` in the block."""
    try:
        yield
    except OSError as error:
        raise errors.from_os_error(error) from None


@contextlib.contextmanager
def replacing(path: str, durable: bool = True) -> Iterator[IO[bytes]]:
    """A binary file that takes the place of `path` only once the block has succeeded, so that none sees it in part.

    If `durable`, the contents reach the disk before the new name does, and the name before this returns.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        # A pipe or a device is written to, never replaced. For a folder this raises.
        with open(path, "wb") as file:
            yield file
        return
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".tmp{secrets.token_hex(8)}")
    try:
        with open(draft, "xb") as file:
            with contextlib.suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            if durable:
                file.flush()
                _force(file.fileno())
        os.replace(draft, target)
        if durable:
            force_folder(os.path.dirname(target))
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(draft)
        if isinstance(error, OSError) and error.filename in (draft, None) and error.errno:
            raise OSError(error.errno, error.strerror, path) from None
        raise


def copy_whole(source: str, target: str) -> None:
    with open(source, "rb") as original, replacing(target) as copy:
        shutil.copyfileobj(original, copy)


def link_or_copy(source: str, target: str) -> None:
    """Give `target` the contents of `source`. The caller forces the folder."""
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no links.
        copy_whole(source, target)


def force_file(path: str) -> None:
    with open(path, "rb") as file:
        _force(file.fileno())


def force_folder(folder: str) -> None:
    """Wait until the names in a folder are on the disk, where the system lets a folder be opened."""
    with contextlib.suppress(PermissionError):
        descriptor = os.open(folder or ".", os.O_RDONLY)
        try:
            _force(descriptor)
        finally:
            os.close(descriptor)


def _force(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some file systems cannot.
            raise


def start_writing_out(file: IO[bytes], start: int) -> None:
    """Have the disk begin on the bytes from `start` on, so that forcing the file has less to wait for."""
    if hasattr(os, "posix_fadvise"):
        # Linux starts to write the pages, and drops none of them, since they are not clean yet.
        with contextlib.suppress(OSError):
            os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)
