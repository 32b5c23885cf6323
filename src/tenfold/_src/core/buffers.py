"""Values that belong to a device."""

from __future__ import annotations

import math
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tenfold._src.core.backend import Accelerator, DeviceArray, HostArray
from tenfold._src.core.placement import Device

# From this many bytes on, a value stays on an accelerator from its first use there. A smaller one is often used only
# once, and then it is quicker to hand it over with the call.
_KEPT_AT_ONCE = 2**16


class PendingCheck(Protocol):
    def raise_if_failed(self) -> None: ...


class Buffer:
    """Contents that never change, in the host's memory, in an accelerator's, or in both.

    A copy is made when it is first needed, and kept. So a value crosses between the two at most once.
    """

    __slots__ = ("backend", "check", "data", "device", "dtype", "host", "is_exported", "replicas", "shape")

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        device: Device | None,
        host: HostArray | None = None,
        backend: Accelerator | None = None,
        data: DeviceArray = None,
        check: PendingCheck | None = None,
    ) -> None:
        self.shape, self.dtype = shape, dtype
        # With `None`, it will belong to the first accelerator that uses it.
        self.device = device
        self.host = host
        # The accelerator that has used it, and the copy there if that has been kept.
        self.backend, self.data = backend, data
        # The checks of the call that made it, if nothing has waited for them.
        self.check = check
        # Whether another library can see `data`, which must then never be donated.
        self.is_exported = False
        # Copies that a collective has left on other accelerators.
        self.replicas: dict[Device, DeviceArray] | None = None

    @classmethod
    def of(cls, array: HostArray, device: Device | None) -> Buffer:
        return cls(array.shape, array.dtype, device, array)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def fetch(self) -> HostArray:
        """The contents in the host's memory. This waits for the work that makes them."""
        if self.host is None:
            assert self.backend is not None
            self.host = self.backend.fetch(self)
        return self.host

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        return np.array(self.fetch(), dtype, copy=copy)

    def on(self, backend: Accelerator) -> DeviceArray:
        """The contents in the memory of `backend`. They are kept there only if that is where they belong."""
        if self.data is not None:
            if self.backend is backend:
                return self.data
            replica = self.replicas.get(backend.device) if self.replicas else None
            return backend.put(self.data) if replica is None else replica
        data = backend.put(self.host)
        if self.device in (None, backend.device):
            self.device, self.backend, self.data = backend.device, backend, data
        return data

    def exported(self, backend: Accelerator) -> DeviceArray:
        """The copy on its accelerator, for another library to share."""
        if self.check is not None:
            self.check.raise_if_failed()
        self.is_exported = True
        return self.on(backend)

    def as_argument(self, backend: Accelerator) -> DeviceArray | HostArray:
        """What to give to a program on `backend` that only reads this."""
        if self.backend is None and self.nbytes < _KEPT_AT_ONCE:
            self.backend = backend
            return self.host
        return self.on(backend)


# What an eager tensor holds: a NumPy array that nothing writes to, a buffer or, for an opaque dtype, any object.
Value: TypeAlias = Any


def to_host(value: Value) -> Value:
    """`value`, fetched if it is a buffer."""
    return value.fetch() if type(value) is Buffer else value


def is_resident(value: Value) -> bool:
    """Whether `value` is in an accelerator's memory."""
    return type(value) is Buffer and value.data is not None


def can_place(value: Value) -> bool:
    """Whether `value` is an array of something that an accelerator could hold."""
    return type(value) is np.ndarray and not value.dtype.hasobject
