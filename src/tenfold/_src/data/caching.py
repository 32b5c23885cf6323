"""Stages that keep the elements of their first complete pass, in memory or in a file."""

from __future__ import annotations

import contextlib
import math
import os
import tempfile
import tokenize
from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np

from tenfold._src.core import errors
from tenfold._src.data.stage import Memory, Pass, Stage, Transformation, count_from, over, parts, stream
from tenfold._src.data.structure import Element
from tenfold._src.ops.rules import Array
from tenfold._src.wire.compression import open_compressed

# So many bytes can be asked for without first seeing whether the file has them.
_SMALL = 1 << 20


class MemoryCache(Transformation):
    """What it keeps is part of an iterator's state, since its source may not give the same again."""

    _kept: list[Element] | None = None

    def memories(self) -> Sequence[Memory]:
        return [self]

    def state(self) -> Any:
        return self._kept

    def restore(self, saved: Any) -> None:
        self._kept = saved

    def open(self, saved: Any = None) -> Pass:
        source, progress = parts(saved, 2)
        if self._kept is not None and source is None:
            elements, given = over(self._kept, progress)
            return Pass(elements, lambda: [None, given()])
        (elements, state), count, seen = self.source.open(source), self.cardinality(), list(progress or ())

        def step() -> Element | None:
            if (element := next(elements, None)) is not None:
                seen.append(element)
            if (element is None or len(seen) == count) and self._kept is None:
                self._kept = seen
            return element

        return Pass(stream(step), lambda: [None, len(seen)] if self._kept is seen else [state(), seen])


class FileCache(Transformation):
    """The file is a run of NumPy arrays. It gets its name only once a pass has reached the end."""

    def __init__(self, source: Stage, prefix: Array, width: int) -> None:
        super().__init__(source)
        self._path, self._width = os.fsdecode(prefix.item()) + ".tenfold-cache", width

    def open(self, saved: Any = None) -> Pass:
        source, offset = parts(saved, 2)
        if offset is not None or (saved is None and os.path.exists(self._path)):
            return self._read(count_from(offset))
        folder, name = os.path.split(os.path.abspath(self._path))
        if not os.path.isdir(folder):
            raise errors.NotFoundError(None, None, f"The folder {folder}, which should hold a cache, does not exist.")
        elements, state = self.source.open(source)
        # A resumed pass lacks the earlier elements, so it leaves the writing to the next one.
        return Pass(self._write(elements, folder, name) if saved is None else elements, lambda: [state(), None])

    def _write(self, elements: Iterator[Element], folder: str, name: str) -> Iterator[Element]:
        descriptor, partial = tempfile.mkstemp(".partial", name, folder)
        try:
            with open(descriptor, "wb") as file:
                for element in elements:
                    for array in element:
                        _save(file, array)
                    yield element
            os.replace(partial, self._path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)

    def _read(self, offset: int) -> Pass:
        def elements() -> Iterator[Element]:
            nonlocal offset
            with open_compressed(self._path, None, offset) as file:
                while file.peek(1):  # type: ignore[attr-defined]
                    try:
                        element = tuple([_load(file) for _ in range(self._width)])
                    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
                        message = f"The cache {self._path} is damaged or holds other elements ({error}). Delete it."
                        raise errors.DataLossError(None, None, message) from None
                    offset = file.tell()
                    yield element

        return Pass(elements(), lambda: [None, offset])


def _save(file: IO[bytes], array: Array) -> None:
    np.save(file, np.array(array.dtype.name))
    if array.dtype == object:
        np.save(file, np.array([len(text) for text in array.flat], np.int64).reshape(array.shape))
        file.writelines(array.flat)
    else:
        np.save(file, np.asarray(array).view(f"V{array.itemsize}"))


def _load(file: IO[bytes]) -> Array:
    dtype, contents = np.dtype(_array(file).item()), _array(file)
    if dtype.kind != "O":
        return contents.view(dtype)
    return np.array([_bytes(file, length) for length in contents.flat], object).reshape(contents.shape)


def _array(file: IO[bytes]) -> Array:
    """As `np.load`, which would allocate whatever a damaged header asked for."""
    np.lib.format.read_magic(file)
    shape, is_transposed, dtype = np.lib.format.read_array_header_1_0(file)
    data = _bytes(file, math.prod(shape) * dtype.itemsize)
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_transposed else "C")


def _bytes(file: IO[bytes], count: int) -> bytes:
    is_plausible = 0 <= count < _SMALL or 0 <= count <= os.fstat(file.fileno()).st_size
    if not is_plausible or len(data := file.read(count)) < count:
        raise ValueError("it ends in the middle of an element")
    return data
