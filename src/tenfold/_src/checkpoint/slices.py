"""Tensors that are stored in slices: the tensor's entry lists the slices, each of which has an entry of its own."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from tenfold._src.core import errors

# The start and the length of a slice along each axis. A length of -1 stands for the whole axis.
Extents: TypeAlias = Sequence[tuple[int, int]]


def extents_of(stored: Any) -> Extents:
    """The extents in an item of an entry's `slices`."""
    return [(extent.start, extent.length if extent.HasField("length") else -1) for extent in stored.extent]


def key_of(name: str, extents: Extents) -> bytes:
    """The key of a slice's entry. It starts with a zero, as no name does, and sorts as its numbers do."""
    escaped = name.encode().replace(b"\0", b"\0\xff")
    numbers = b"".join(_ordered(number) for extent in extents for number in extent)
    return b"\0" + escaped + b"\0\1" + (bytes([1, len(extents)]) if extents else b"\0") + numbers


def _ordered(number: int) -> bytes:
    """Two's complement in as few bytes as will do, with one leading bit flipped for each byte."""
    size = max(number, ~number).bit_length() // 7 + 1
    header = ((1 << size) - 1) << (7 * size)
    return ((number % (1 << 8 * size)) ^ header).to_bytes(size, "big")


def subscript(extents: Extents, shape: Sequence[int]) -> tuple[slice, ...]:
    """Where a slice lies in a tensor of this shape. Raises `ValueError` if it does not fit."""
    if len(extents) != len(shape):
        raise ValueError("a slice has another rank")
    parts = []
    for (start, length), size in zip(extents, shape, strict=True):
        stop = size if length == -1 else start + length
        if not 0 <= start <= stop <= size:
            raise ValueError("a slice lies outside it")
        parts.append(slice(start, stop))
    return tuple(parts)


def described_by(spec: str) -> tuple[tuple[int, ...], tuple[slice, ...]]:
    """The shape of the whole tensor and the place of a slice, from text such as "4 5 0,2:-"."""
    *sizes, parts = spec.split()
    try:
        shape = tuple(map(int, sizes))
        extents: Any = [(0, -1) if each == "-" else tuple(map(int, each.split(","))) for each in parts.split(":")]
        return shape, subscript(extents, shape)
    except ValueError as error:
        raise errors.invalid(f"{spec!r} is no shape and slice: {error}.") from None


def sizes_of(place: Sequence[slice]) -> tuple[int, ...]:
    return tuple(part.stop - part.start for part in place)


def check_cover(places: Sequence[Sequence[slice]], shape: Sequence[int]) -> None:
    """Raise `ValueError` unless each element is in exactly one of `places`."""
    if sum(math.prod(sizes_of(place)) for place in places) != math.prod(shape):
        raise ValueError("its slices do not add up to its shape")
    if 0 in shape:
        return
    # The ends of the slices cut the tensor into a grid, which is usually far smaller than it.
    cuts = [
        sorted({0, size}.union(*((place[axis].start, place[axis].stop) for place in places)))
        for axis, size in enumerate(shape)
    ]
    covered = np.zeros([len(ends) - 1 for ends in cuts], bool)
    for place in places:
        pairs = zip(cuts, place, strict=True)
        covered[
            tuple(slice(bisect.bisect(ends, at.start) - 1, bisect.bisect(ends, at.stop) - 1) for ends, at in pairs)
        ] = 1
    if not covered.all():
        raise ValueError("its slices overlap")
