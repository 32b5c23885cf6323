"""The checksum that TensorFlow's file formats store."""

from __future__ import annotations

from typing import Any

_MASK_DELTA = 0xA282EAD8


def masked_crc32c(data: Any) -> int:
    """The CRC32C of `data`, rotated and offset so that data which itself holds checksums is still well covered."""
    import google_crc32c

    crc = google_crc32c.value(data)
    return (((crc >> 15) | (crc << 17)) + _MASK_DELTA) & 0xFFFFFFFF
