"""Unsigned numbers in as few bytes as they need, as TensorFlow's file formats store lengths."""

from __future__ import annotations


def varint(number: int) -> bytes:
    """`number` at seven bits to a byte, lowest first."""
    digits = bytearray()
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def read_varints(data: bytes, position: int, count: int) -> tuple[list[int], int]:
    """The `count` numbers that start at `position`, and the position after them."""
    numbers: list[int] = []
    number = shift = 0
    while len(numbers) < count:
        if position >= len(data) or shift > 63:
            raise ValueError("a number does not end")
        number |= (data[position] & 0x7F) << shift
        shift += 7
        if data[position] < 0x80:
            numbers.append(number)
            number = shift = 0
        position += 1
    return numbers, position
