"""`tf.compat.v1.gfile`: `tf.io.gfile` under its older names."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.ops.io.gfile import GFile


class FastGFile(GFile):
    """Another name for `GFile`."""


def Copy(oldpath: Any, newpath: Any, overwrite: bool = False) -> None:
    """Copies a file."""
    tf.io.gfile.copy(oldpath, newpath, overwrite)


def Rename(oldname: Any, newname: Any, overwrite: bool = False) -> None:
    """Moves a file or a folder."""
    tf.io.gfile.rename(oldname, newname, overwrite)


def Remove(filename: Any) -> None:
    """Deletes a file."""
    tf.io.gfile.remove(filename)


def DeleteRecursively(dirname: Any) -> None:
    """Deletes a folder and all that it holds."""
    tf.io.gfile.rmtree(dirname)


def MakeDirs(dirname: Any) -> None:
    """Makes a folder, and those above it."""
    tf.io.gfile.makedirs(dirname)


def MkDir(dirname: Any) -> None:
    """Makes a folder inside one that exists."""
    tf.io.gfile.mkdir(dirname)


def Exists(filename: Any) -> bool:
    """Whether there is such a file or folder."""
    return tf.io.gfile.exists(filename)


def IsDirectory(dirname: Any) -> bool:
    """Whether there is such a folder."""
    return tf.io.gfile.isdir(dirname)


def Glob(filename: Any) -> list[str]:
    """The paths that match a pattern, or any of a list of them."""
    return tf.io.gfile.glob(filename)


def ListDirectory(dirname: Any) -> list[str]:
    """The names in a folder."""
    return tf.io.gfile.listdir(dirname)


def Stat(filename: Any) -> Any:
    """A file's `length`, `mtime_nsec` and `is_directory`."""
    return tf.io.gfile.stat(filename)


def Walk(top: Any, in_order: bool = True) -> Any:
    """Each folder under `top`, with the names of its folders and files. With `in_order`, parents come first."""
    return tf.io.gfile.walk(top, in_order)
