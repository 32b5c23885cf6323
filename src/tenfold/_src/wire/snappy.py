"""Unpacking Snappy's raw format, which only old checkpoints use. That is too rare to justify a dependency."""

from __future__ import annotations

from tenfold._src.wire.varints import read_varints

_LONGEST_IN_TAG = 60


def decompress(packed: bytes, limit: int) -> bytes:
    """The at most `limit` bytes that `packed` stands for. A `ValueError` says that it is not valid."""
    (size,), position = read_varints(packed, 0, 1)
    if size > limit:
        raise ValueError(f"a compressed block is larger than the limit of {limit} bytes")
    data = bytearray()

    def take(count: int) -> bytes:
        nonlocal position
        position += count
        if position > len(packed):
            raise ValueError("a compressed block ends too soon")
        return packed[position - count : position]

    def number(width: int) -> int:
        return int.from_bytes(take(width), "little")

    while len(data) < size:
        rest, kind = divmod(number(1), 4)
        if kind == 0:  # bytes that stand for themselves
            data += take(1 + (rest if rest < _LONGEST_IN_TAG else number(rest - _LONGEST_IN_TAG + 1)))
            continue
        length, back = (rest % 8 + 4, rest // 8 * 256 + number(1)) if kind == 1 else (rest + 1, number(2 * kind - 2))
        if not 0 < back <= len(data):
            raise ValueError("a compressed block copies from outside itself")
        # A copy may run on into its own output, which repeats it.
        start = len(data) - back
        data += (data[start : start + length] * (length // back + 1))[:length]
    if len(data) > size or position < len(packed):
        raise ValueError("a compressed block is longer than it says")
    return bytes(data)
