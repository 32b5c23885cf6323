"""The functions of `tf.io.gfile`: the local file system, with TensorFlow's errors."""

from __future__ import annotations

import contextlib
import errno
import glob as globbing
import os
import posixpath
import shutil
from collections.abc import Callable, Iterator
from stat import S_ISDIR
from typing import Any, NamedTuple

from tenfold._src.core import errors
from tenfold._src.wire.paths import file_errors, local_path, replacing


class FileStatistics(NamedTuple):
    length: int
    mtime_nsec: int
    is_directory: bool


def get_registered_schemes() -> list[str]:
    """The schemes that a path may have."""
    return ["", "file"]


def join(path: Any, *paths: Any) -> str:
    """The parts joined into one path, with forward slashes if the first is an address."""
    parts = [os.fsdecode(part) for part in (path, *paths)]
    return posixpath.join(*parts) if "://" in parts[0] else os.path.join(*parts)


def exists(path: Any) -> bool:
    """Whether there is a file or folder at `path`."""
    return os.path.exists(local_path(path))


def isdir(path: Any) -> bool:
    """Whether there is a folder at `path`."""
    return os.path.isdir(local_path(path))


def stat(path: Any) -> FileStatistics:
    """The size of what is at `path`, when it was last changed, and whether it is a folder."""
    with file_errors():
        found = os.stat(local_path(path))
    return FileStatistics(found.st_size, found.st_mtime_ns, S_ISDIR(found.st_mode))


def listdir(path: Any) -> list[str]:
    """The names in a folder, sorted."""
    if not isdir(path):
        raise errors.NotFoundError(None, None, f"There is no folder {local_path(path)}.")
    with file_errors():
        return sorted(os.listdir(local_path(path)))


def walk(
    top: Any, topdown: bool = True, onerror: Callable[[errors.OpError], Any] | None = None
) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yields `(folder, subfolders, files)` for `top` and each folder in it. Errors go to `onerror`, if it is given."""
    report: Any = None if onerror is None else lambda error: onerror(errors.from_os_error(error))
    for folder, subfolders, files in os.walk(local_path(top), topdown, report, followlinks=True):
        subfolders.sort()
        yield folder, subfolders, sorted(files)


def glob(pattern: Any) -> list[str]:
    """The paths that match a pattern, or each of a list of them. As in TensorFlow, `*` matches a leading dot too."""
    if isinstance(pattern, list | tuple):
        return [path for each in pattern for path in glob(each)]
    text = local_path(pattern).replace("[^", "[!")
    if os.sep == "/":
        for special in "*?[":
            text = text.replace(f"\\{special}", f"[{special}]")
    return sorted(globbing.glob(text if os.path.dirname(text) or not text else f"./{text}", include_hidden=True))


def mkdir(path: Any) -> None:
    """Makes a folder in an existing one, unless it is there already."""
    with file_errors(), contextlib.suppress(FileExistsError):
        os.mkdir(local_path(path))


def makedirs(path: Any) -> None:
    """Makes a folder and any that are missing above it."""
    folder = local_path(path) or "."
    with file_errors():
        try:
            os.makedirs(folder, exist_ok=True)
        except FileExistsError:
            raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), folder) from None


def remove(path: Any) -> None:
    """Deletes a file."""
    with file_errors():
        os.remove(local_path(path))


def rmtree(path: Any) -> None:
    """Deletes a folder with all that it holds, or a file. Links are removed, never followed."""
    path = local_path(path)
    with file_errors():
        if os.path.isdir(path) and not os.path.islink(path):
            shutil.rmtree(path)
        else:
            os.remove(path)


def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Copies the contents of a file. The copy appears whole or not at all."""
    path = _target(dst, overwrite)
    with file_errors(), open(local_path(src), "rb") as source, replacing(path, durable=False) as target:
        shutil.copyfileobj(source, target)


def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Moves a file or folder."""
    with file_errors():
        os.replace(local_path(src), _target(dst, overwrite))


def _target(path: Any, overwrite: bool) -> str:
    path = local_path(path)
    if not overwrite and os.path.exists(path):
        raise errors.AlreadyExistsError(None, None, f"{path} exists already.\n\nPass `overwrite=True` to replace it.")
    return path
