"""Keeping a compiled program's working memory mapped from one call to the next.

XLA allocates that memory afresh for each call. glibc gives any block over 32 MB back to the system when it is freed,
so each call would fault every page in again, which can take longer than the work.
"""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from typing import Any

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# glibc copes with less than the first by itself. Its settings are C integers.
_SMALLEST, _LARGEST = 2**24, 2**31 - 1
_SETTINGS = ("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_")

_kept = 0


@functools.cache
def _glibc() -> Any:
    """The C library, if it is glibc and the user has not tuned its allocator."""
    tuned = any(name in os.environ for name in _SETTINGS) or "glibc.malloc." in os.environ.get("GLIBC_TUNABLES", "")
    if sys.platform != "linux" or tuned:
        return None
    library = ctypes.CDLL(None)
    return library if hasattr(library, "gnu_get_libc_version") else None


def keep_mapped(size: int) -> None:
    """Have the allocator keep freed blocks of `size` bytes for reuse. The limits only ever rise."""
    global _kept
    if size >= _SMALLEST and size > _kept and (library := _glibc()):
        _kept = size
        library.mallopt(_MMAP_THRESHOLD, min(size + _SMALLEST, _LARGEST))
        library.mallopt(_TRIM_THRESHOLD, min(2 * (size + _SMALLEST), _LARGEST))


def release_unused() -> None:
    """Give freed memory back to the system. The compiler's threads would keep theirs for good."""
    if library := _glibc():
        library.malloc_trim(0)
