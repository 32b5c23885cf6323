"""The layout of an index file, which is LevelDB's table: blocks of sorted pairs, a list of the blocks, a footer."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping

from tenfold._src.wire.checksums import masked_crc32c
from tenfold._src.wire.varints import read_varints, varint

# Keys are stored as differences, and blocks may be compressed, so a small file could stand for very many bytes.
MAX_CONTENT_BYTES = 1 << 28

_MAGIC = struct.pack("<Q", 0xDB4775248B80FB57)
_FOOTER_SIZE = 48
_PAIRS_PER_BLOCK = 1024
# TensorFlow compressed the blocks in its first releases.
_UNCOMPRESSED, _SNAPPY = b"\0", b"\1"


def encode(pairs: Mapping[bytes, bytes]) -> bytes:
    """The file that holds `pairs`."""
    file = bytearray()

    def add_block(items: list[tuple[bytes, bytes]]) -> bytes:
        block, starts = bytearray(), []
        for key, value in items:
            starts.append(len(block))
            block += varint(0) + varint(len(key)) + varint(len(value)) + key + value
        starts = starts or [0]
        block += struct.pack(f"<{len(starts) + 1}I", *starts, len(starts))
        place = varint(len(file)) + varint(len(block))
        body = bytes(block) + _UNCOMPRESSED
        file.extend(body + struct.pack("<I", masked_crc32c(body)))
        return place

    ordered = sorted(pairs.items())
    groups = [ordered[start : start + _PAIRS_PER_BLOCK] for start in range(0, len(ordered), _PAIRS_PER_BLOCK)]
    blocks = [(group[-1][0], add_block(group)) for group in groups]
    places = add_block([]) + add_block(blocks)
    return bytes(file) + places.ljust(_FOOTER_SIZE - len(_MAGIC), b"\0") + _MAGIC


def decode(file: bytes) -> dict[bytes, bytes]:
    """The pairs in `file`. A `ValueError` says how it is damaged."""
    if len(file) < _FOOTER_SIZE or not file.endswith(_MAGIC):
        raise ValueError("it does not end as an index does")
    (_, _, *list_place), _ = read_varints(file, len(file) - _FOOTER_SIZE, 4)
    pairs, reached, content_bytes = {}, 0, 0
    for _, place in _block(file, *list_place):
        (offset, size), _ = read_varints(place, 0, 2)
        if offset < reached:
            raise ValueError("its blocks overlap")
        reached = offset + size
        for key, value in _block(file, offset, size):
            content_bytes += len(key) + len(value)
            if content_bytes > MAX_CONTENT_BYTES:
                raise ValueError(f"its entries take more than the limit of {MAX_CONTENT_BYTES} bytes")
            pairs[key] = value
    return pairs


def _decompress(block: bytes) -> bytes:
    """Only old checkpoints have compressed blocks."""
    import cramjam

    try:
        if cramjam.snappy.decompress_raw_len(block) > MAX_CONTENT_BYTES:
            raise ValueError(f"a compressed block is larger than the limit of {MAX_CONTENT_BYTES} bytes")
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError as error:
        raise ValueError(f"a compressed block is not valid ({error})") from None


def _block(file: bytes, offset: int, size: int) -> Iterator[tuple[bytes, bytes]]:
    if size < 4 or offset + size + 5 > len(file):
        raise ValueError("a block lies outside it")
    block, packing = file[offset : offset + size], file[offset + size : offset + size + 1]
    if masked_crc32c(block + packing) != struct.unpack_from("<I", file, offset + size + 1)[0]:
        raise ValueError("a block does not match its checksum")
    if packing == _SNAPPY:
        block = _decompress(block)
    elif packing != _UNCOMPRESSED:
        raise ValueError("a block is compressed in an unknown way")
    end = len(block) - 4 * (int.from_bytes(block[-4:], "little") + 1)
    key, position = b"", 0
    while position < end:
        (shared, own, value_size), start = read_varints(block, position, 3)
        position = start + own + value_size
        if shared > len(key) or position > end:
            raise ValueError("an entry lies outside its block")
        key = key[:shared] + block[start : start + own]
        yield key, block[start + own : position]
