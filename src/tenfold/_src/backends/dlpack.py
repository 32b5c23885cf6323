"""Exchanging tensors with other libraries as DLPack capsules. A GPU's memory is shared, and the host's is copied."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from tenfold._src.backends import devices, hardware
from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import EagerTensor, Tensor

_CPU = 1
# By a capsule's name, where its struct has the kind and the number of the device: two 32-bit integers.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}


class _Exporter:
    """NumPy and JAX take objects that give capsules, and no bare ones."""

    def __init__(self, capsule: object) -> None:
        is_valid = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        names = [name for name in _DEVICE_OFFSETS if is_valid(("PyCapsule_IsValid", ctypes.pythonapi))(capsule, name)]
        if not names:
            raise errors.invalid(f"A DLPack capsule that has not been consumed is needed, but got {capsule!r:.100}.")
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, names[0]) + _DEVICE_OFFSETS[names[0]]
        self._capsule, self._device = capsule, tuple((ctypes.c_int32 * 2).from_address(address))

    def __dlpack__(self, **options: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, ...]:
        return self._device


def to_dlpack(tf_tensor: Any) -> Any:
    """A DLPack capsule for the tensor, on the tensor's device. It can be consumed once."""
    tensor: Any = convert_to_tensor(tf_tensor)
    if tensor.dtype not in dtypes.NUMERIC | dtypes.BOOL:
        raise errors.invalid(f"DLPack carries numbers and Booleans, not {tensor.dtype.name}.")
    if tensor.dtype is not dtypes.bfloat16 or ":CPU:" not in tensor.device:
        return tensor.__dlpack__()
    import jax  # NumPy's DLPack has no bfloat16.

    from tenfold._src.ops import jax_settings

    with jax_settings.for_tracing(), jax_settings.on_host():
        return jax.device_put(np.array(tensor), jax.devices("cpu")[0]).__dlpack__()


def from_dlpack(dlcapsule: Any) -> Tensor:
    """A tensor with what a DLPack capsule, or an object with `__dlpack__`, holds."""
    source = dlcapsule if hasattr(dlcapsule, "__dlpack__") else _Exporter(dlcapsule)
    if source.__dlpack_device__()[0] == _CPU:
        try:
            return convert_to_tensor(np.from_dlpack(source))
        except (RuntimeError, BufferError):
            pass  # NumPy's DLPack has no bfloat16.
    return _through_jax(source)


def _through_jax(source: object) -> Tensor:
    import jax.dlpack

    from tenfold._src.ops import jax_settings

    hardware.start()
    with jax_settings.for_tracing():
        array = jax.dlpack.from_dlpack(source)
    for device in devices.devices_of("GPU"):
        backend: Any = devices.backend_for(device)
        if backend.device == device and array.devices() == {backend.jax_device}:
            return EagerTensor(backend.adopt(array), dtypes.as_dtype(array.dtype))
    return convert_to_tensor(np.asarray(array))
