"""What NVIDIA's driver says of its cards. Asking it takes none of their memory."""

from __future__ import annotations

import ctypes
import functools
import os
from typing import NamedTuple

# From `cuda.h`.
_NOTHING_THERE = {34: "CUDA_ERROR_STUB_LIBRARY", 100: "CUDA_ERROR_NO_DEVICE", 101: "CUDA_ERROR_INVALID_DEVICE"}
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76


class Gpu(NamedTuple):
    model: str
    # Such as "8.6", or empty.
    compute_capability: str
    # In bytes, or 0 if it is not known.
    memory: int

    @property
    def capability(self) -> tuple[int, ...]:
        return tuple(int(part) for part in self.compute_capability.split(".") if part.isdigit())


class Driver(NamedTuple):
    # The newest CUDA that it runs, such as (13, 0).
    cuda: tuple[int, int]
    # Those that CUDA_VISIBLE_DEVICES leaves, in its order.
    cards: tuple[Gpu, ...] = ()
    # The name of the error, if it does not work.
    failure: str | None = None


class _DriverError(Exception):
    pass


@functools.cache
def driver() -> Driver | None:
    """The driver, if there is one. It reads CUDA_VISIBLE_DEVICES at the first call, so make that as late as can be."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.pointer(version))
    cuda = version.value // 1000, version.value % 1000 // 10
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Driver(cuda)
    try:
        _check(library.cuInit(0))
        _check(library.cuDeviceGetCount(ctypes.pointer(count)))
        return Driver(cuda, tuple(_card(library, ordinal) for ordinal in range(count.value)))
    except _DriverError as error:
        (status,), name = error.args, ctypes.c_char_p()
        if status in _NOTHING_THERE:
            return Driver(cuda)
        library.cuGetErrorName(status, ctypes.pointer(name))
        return Driver(cuda, failure=name.value.decode() if name.value else f"error {status}")


def _card(library: ctypes.CDLL, ordinal: int) -> Gpu:
    handle, major, minor, memory = ctypes.c_int(), ctypes.c_int(), ctypes.c_int(), ctypes.c_size_t()
    name = ctypes.create_string_buffer(256)
    _check(library.cuDeviceGet(ctypes.pointer(handle), ordinal))
    _check(library.cuDeviceGetName(name, len(name), handle))
    _check(library.cuDeviceGetAttribute(ctypes.pointer(major), _CAPABILITY_MAJOR, handle))
    _check(library.cuDeviceGetAttribute(ctypes.pointer(minor), _CAPABILITY_MINOR, handle))
    _check(library.cuDeviceTotalMem_v2(ctypes.pointer(memory), handle))
    return Gpu(name.value.decode(errors="replace"), f"{major.value}.{minor.value}", memory.value)


def _check(status: int) -> None:
    if status:
        raise _DriverError(status)
