"""The logical devices that a program has made of the hardware, and the back end of each."""

from __future__ import annotations

import dataclasses
import functools
from typing import cast

from tenfold._src.backends import hardware
from tenfold._src.backends.host import HostBackend
from tenfold._src.core.backend import Accelerator, Backend
from tenfold._src.core.placement import HOST, Device


@dataclasses.dataclass
class Layout:
    """Physical devices are known here by their kind and ordinal."""

    hidden_gpus: frozenset[int] = frozenset()
    # Into how many logical devices a physical one is divided, if not one.
    shares: dict[tuple[str, int], int] = dataclasses.field(default_factory=dict)


layout = Layout()


def devices_of(kind: str) -> list[Device]:
    """The logical devices of one kind. Each logical CPU has a JAX device, and those of one GPU share that."""
    if kind == "CPU":
        return [Device(kind, number, number) for number in range(layout.shares.get((kind, 0), 1))]
    visible = [n for n in range(len(hardware.gpus()) if kind == "GPU" else 0) if n not in layout.hidden_gpus]
    ordinals = [n for n in visible for _ in range(layout.shares.get((kind, n), 1))]
    return [Device(kind, number, ordinal) for number, ordinal in enumerate(ordinals)]


def default_device() -> Device:
    """Where work runs that nothing has placed."""
    return _first_visible(len(hardware.gpus()), layout.hidden_gpus)


@functools.cache
def _first_visible(gpus: int, hidden: frozenset[int]) -> Device:
    return next((Device("GPU", 0, ordinal) for ordinal in range(gpus) if ordinal not in hidden), HOST)


_backends: dict[Device, Backend] = {}


def backend_for(device: Device) -> Backend:
    """For a GPU this starts JAX. If that cannot use the GPU after all, the host does its work."""
    return _backends.get(device) or _backends.setdefault(device, _new_backend(device))


def started_accelerators() -> list[Accelerator]:
    return [cast(Accelerator, each) for each in list(_backends.values()) if each.device.is_accelerator]


def _new_backend(device: Device) -> Backend:
    if not device.is_accelerator:
        return HostBackend(device)
    if not hardware.can_use_gpus():
        return backend_for(HOST)
    from tenfold._src.backends.xla.gpu import GpuBackend

    return GpuBackend(device)
