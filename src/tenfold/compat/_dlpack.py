"""Exchanging tensors with other libraries as DLPack capsules."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold.core import dtypes, errors
from tenfold.core.conversion import convert_to_tensor
from tenfold.core.tensor import Tensor

_CPU = (1, 0)


class _Exporter:
    """NumPy and JAX take objects that give capsules, and no bare ones."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU


def to_dlpack(tf_tensor: Any) -> Any:
    """A DLPack capsule that holds a copy of the tensor. It can be consumed once."""
    tensor = convert_to_tensor(tf_tensor)
    if tensor.dtype not in dtypes.NUMERIC | dtypes.BOOL:
        raise errors.invalid(f"DLPack carries numbers and Booleans, not {tensor.dtype.name}.")
    array = np.array(tensor)
    if tensor.dtype is not dtypes.bfloat16:
        return array.__dlpack__()
    import jax  # NumPy's DLPack has no bfloat16.

    from tenfold.ops import jax_settings

    with jax_settings.for_tracing():
        return jax.device_put(array, jax.devices("cpu")[0]).__dlpack__()


def from_dlpack(dlcapsule: Any) -> Tensor:
    """A tensor with a copy of what a DLPack capsule, or an object with `__dlpack__`, holds in the host's memory."""
    is_capsule = type(dlcapsule).__name__ == "PyCapsule"
    if not hasattr(dlcapsule, "__dlpack__") and not (is_capsule and '"dltensor' in repr(dlcapsule)):
        raise errors.invalid(f"A DLPack capsule that has not been consumed is needed, but got {dlcapsule!r:.100}.")
    source = _Exporter(dlcapsule) if is_capsule else dlcapsule
    try:
        return convert_to_tensor(np.from_dlpack(source))
    except (RuntimeError, BufferError):
        import jax.dlpack

        from tenfold.ops import jax_settings

        with jax_settings.for_tracing():
            return convert_to_tensor(np.asarray(jax.dlpack.from_dlpack(source)))
