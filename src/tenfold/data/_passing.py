"""Stages that pass elements on as they are: sooner, from a store, or after a check."""

from __future__ import annotations

import contextlib
import logging
import os
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from tenfold.core import errors
from tenfold.data import _threads
from tenfold.data._stage import AUTOTUNE, INFINITE, UNKNOWN, Stage, Transformation, scalar, stream
from tenfold.data._structure import Element
from tenfold.ops.rules import Array

AUTOMATIC_BUFFER = 4


class Prefetch(Transformation):
    def __init__(self, source: Stage, size: Array) -> None:
        super().__init__(source)
        self._size = scalar(size, "buffer_size", AUTOTUNE)

    def open(self) -> Iterator[Element]:
        elements = self.source.open()
        if self._size == AUTOTUNE:
            return _threads.once_slow(elements, lambda: _threads.ahead(elements, AUTOMATIC_BUFFER))
        return _threads.ahead(elements, self._size) if self._size else elements


class MemoryCache(Transformation):
    """Only a pass that reaches the end is kept."""

    _kept: list[Element] | None = None

    def open(self) -> Iterator[Element]:
        if self._kept is not None:
            return iter(self._kept)
        elements, count = self.source.open(), self.cardinality()
        seen: list[Element] = []

        def step() -> Element | None:
            if (element := next(elements, None)) is not None:
                seen.append(element)
            if (element is None or len(seen) == count) and self._kept is None:
                self._kept = seen
            return element

        return stream(step)


class FileCache(Transformation):
    """The file is a run of NumPy arrays. It gets its name only once a pass has reached the end."""

    def __init__(self, source: Stage, prefix: Array, width: int) -> None:
        super().__init__(source)
        self._path, self._width = os.fsdecode(prefix.item()) + ".tenfold-cache", width

    def open(self) -> Iterator[Element]:
        if os.path.exists(self._path):
            return self._read()
        folder, name = os.path.split(os.path.abspath(self._path))
        if not os.path.isdir(folder):
            raise errors.NotFoundError(None, None, f"The folder {folder}, which should hold a cache, does not exist.")
        return self._write(folder, name)

    def _write(self, folder: str, name: str) -> Iterator[Element]:
        descriptor, partial = tempfile.mkstemp(".partial", name, folder)
        try:
            with open(descriptor, "wb") as file:
                for element in self.source.open():
                    for array in element:
                        _save(file, array)
                    yield element
            os.replace(partial, self._path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)

    def _read(self) -> Iterator[Element]:
        with open(self._path, "rb") as file:
            while file.peek(1):
                try:
                    yield tuple([_load(file) for _ in range(self._width)])
                except (ValueError, EOFError, TypeError) as error:
                    message = f"The cache {self._path} is damaged or holds other elements ({error}). Delete it."
                    raise errors.DataLossError(None, None, message) from None


def _save(file: IO[bytes], array: Array) -> None:
    np.save(file, np.array(array.dtype.name))
    if array.dtype == object:
        np.save(file, np.array([len(text) for text in array.flat], np.int64).reshape(array.shape))
        file.writelines(array.flat)
    else:
        np.save(file, np.asarray(array).view(f"V{array.itemsize}"))


def _load(file: IO[bytes]) -> Array:
    dtype, contents = np.dtype(np.load(file).item()), np.load(file)
    if dtype.kind != "O":
        return contents.view(dtype)
    return np.array([file.read(length) for length in contents.flat], object).reshape(contents.shape)


class IgnoreErrors(Transformation):
    def __init__(self, source: Stage, log_warning: bool) -> None:
        super().__init__(source)
        self._log_warning = log_warning

    def open(self) -> Iterator[Element]:
        elements = self.source.open()

        def step() -> Element | None:
            while True:
                try:
                    return next(elements, None)
                except Exception as error:
                    if self._log_warning:
                        logging.getLogger("tensorflow").warning("A dataset skipped an element: %s", error)

        return stream(step)

    def cardinality(self) -> int:
        return UNKNOWN


class Unique(Transformation):
    def open(self) -> Iterator[Element]:
        seen: set[Any] = set()

        def is_new(element: Element) -> bool:
            before = len(seen)
            seen.add((element[0].shape, *element[0].flat))
            return len(seen) > before

        return filter(is_new, self.source.open())

    def cardinality(self) -> int:
        return UNKNOWN


class AssertCardinality(Transformation):
    def __init__(self, source: Stage, count: Array) -> None:
        super().__init__(source)
        self._count = scalar(count, "expected_cardinality", INFINITE)

    def open(self) -> Iterator[Element]:
        elements, seen, has_failed = self.source.open(), 0, False

        def step() -> Element | None:
            nonlocal seen, has_failed
            element = None if has_failed else next(elements, None)
            if (element is None) != (seen == self._count) and not has_failed:
                has_failed = True
                expected = "infinitely many" if self._count == INFINITE else self._count
                found = f"only {seen}" if element is None else "more"
                message = f"The dataset was expected to contain {expected} elements, but contained {found}."
                raise errors.FailedPreconditionError(None, None, message)
            seen += 1
            return element

        return stream(step)

    def cardinality(self) -> int:
        return self._count


class SingleElement(Transformation):
    def open(self) -> Iterator[Element]:
        elements = self.source.open()
        first = next(elements, None)
        if first is None or next(elements, None) is not None:
            found = "was empty" if first is None else "had more than one element"
            raise errors.invalid(f"Dataset {found}, but `get_single_element` needs exactly one.")
        yield first
