"""The 64-bit hash functions behind string hashing, on Python bytes and integers. Trained models depend on each bit."""

from __future__ import annotations

import struct

_MASK = 2**64 - 1
_K0, _K1, _K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
_MURMUR = 0xC6A4A7935BD1E995
_half_word, _word, _two_words, _eight_words = (
    struct.Struct(layout).unpack_from for layout in ("<I", "<Q", "<2Q", "<8Q")
)


def _rotate(x: int, bits: int) -> int:
    """Rotate right. Bits above the 64th are left set: sums and products ignore them, and `^` needs a mask first."""
    x &= _MASK
    return x >> bits | x << (64 - bits)


def _mix(x: int) -> int:
    x &= _MASK
    return x ^ x >> 47


def _combine(u: int, v: int, factor: int) -> int:
    a = (u ^ v) * factor & _MASK
    b = (v ^ a ^ a >> 47) * factor & _MASK
    return (b ^ b >> 47) * factor & _MASK


def fingerprint64(data: bytes) -> int:
    """FarmHash's Fingerprint64, unsigned."""
    size = len(data)
    factor = _K2 + 2 * size
    if size < 4:
        if not size:
            return _K2
        return _mix((data[0] + (data[size >> 1] << 8)) * _K2 ^ (size + (data[-1] << 2)) * _K0) * _K2 & _MASK
    if size < 8:
        return _combine(size + (_half_word(data)[0] << 3), _half_word(data, size - 4)[0], factor)
    if size <= 16:
        a, b = _word(data)[0] + _K2, _word(data, size - 8)[0]
        return _combine(_rotate(b, 37) * factor + a, (_rotate(a, 25) + b) * factor, factor)
    if size > 64:
        return _long_fingerprint(data)
    (a, b), (d, c) = _two_words(data), _two_words(data, size - 16)
    a, c = a * (_K1 if size <= 32 else _K2), c * factor
    y = _rotate(a + b, 43) + _rotate(c, 30) + d * _K2
    z = _combine(y, a + _rotate(b + _K2, 18) + c, factor)
    if size <= 32:
        return z
    (e, f), (g, h) = _two_words(data, 16), _two_words(data, size - 32)
    e, g, h = e * factor, (y + g) * factor, (z + h) * factor
    return _combine(_rotate(e + f, 43) + _rotate(g, 30) + h, e + _rotate(f + a, 18) + g, factor)


def _weak_hash(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    first = a + words[0]
    a = first + words[1] + words[2]
    return (a + words[3]) & _MASK, (_rotate(b + first + words[3], 21) + _rotate(a, 44) + first) & _MASK


def _long_fingerprint(data: bytes) -> int:
    size, seed = len(data), 81
    x, y = seed * _K2 + _word(data)[0], seed * _K1 + 113
    z = _mix(y * _K2 + 113) * _K2
    v0 = v1 = w0 = w1 = 0
    factor, weight = _K1, 1
    for start in range(0, size, 64):
        if start + 64 >= size:
            # The last block is the final 64 bytes, which may overlap the one before.
            start, factor, weight = size - 64, _K1 + ((z & 0xFF) << 1), 9
            w0 += (size - 1) & 63
            v0 += w0
            w0 += v0
        words = _eight_words(data, start)
        x = (_rotate(x + y + v0 + words[1], 37) * factor ^ w1 * weight) & _MASK
        y = (_rotate(y + v1 + words[6], 42) * factor + v0 * weight + words[5]) & _MASK
        z = _rotate(z + w0, 33) * factor & _MASK
        v0, v1 = _weak_hash(words[:4], v1 * factor, x + w0)
        w0, w1 = _weak_hash(words[4:], z + w1, y + words[2])
        x, z = z, x
    return _combine(_combine(v0, w0, factor) + _mix(y) * _K0 + z, _combine(v1, w1, factor) + x, factor)


def fingerprint_cat64(first: int, second: int) -> int:
    """One unsigned fingerprint from two. Their order matters."""
    return _mix(_mix((first ^ _MURMUR ^ _mix(second * _MURMUR) * _MURMUR) * _MURMUR) * _MURMUR)


def murmur64(data: bytes) -> int:
    """MurmurHash64A, with the seed that `to_hash_bucket` uses."""
    whole = len(data) & ~7
    state = 0xDECAFCAFFE ^ len(data) * _MURMUR
    for (word,) in struct.iter_unpack("<Q", data[:whole]):
        state = (state ^ _mix(word * _MURMUR) * _MURMUR) * _MURMUR & _MASK
    if whole < len(data):
        state = (state ^ int.from_bytes(data[whole:], "little")) * _MURMUR
    return _mix(_mix(state) * _MURMUR)
