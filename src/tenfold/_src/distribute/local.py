"""The strategies for one process."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenfold._src.backends.devices import default_device, devices_of
from tenfold._src.core.placement import Device
from tenfold._src.distribute.options import CrossDeviceOps
from tenfold._src.distribute.replicated import ReplicatedStrategy
from tenfold._src.lib.config.placement import as_spec, resolve


def _chosen(names: Sequence[Any] | None) -> list[Device]:
    if not names:
        return devices_of(default_device().kind)
    if isinstance(names, str):
        raise ValueError(f"`devices` must be a list of names. Write `[{names!r}]`.")
    wanted = [(spec.device_type, spec.device_index or 0) for spec in map(as_spec, names)]
    if len(set(wanted)) < len(wanted):
        raise _Duplicate(f"Each replica needs a device of its own, but `devices` is {list(names)}.")
    return list(map(resolve, names))


class _Duplicate(ValueError, AssertionError):
    """TensorFlow raises the second of these."""


class MirroredStrategy(ReplicatedStrategy):
    """A replica on each of `devices`, and a copy of each variable with it.

    By default those are all the GPUs or, if there are none, all the logical CPUs. `cross_device_ops` is only a hint.
    """

    def __init__(self, devices: Sequence[Any] | None = None, cross_device_ops: CrossDeviceOps | None = None) -> None:
        super().__init__(_chosen(devices))


class OneDeviceStrategy(ReplicatedStrategy):
    """One replica, on `device`. Its variables and values are plain ones."""

    def __init__(self, device: Any) -> None:
        super().__init__([resolve(device)], home=resolve(device))


class CentralStorageStrategy(ReplicatedStrategy):
    """A replica on each of `compute_devices`, which share one copy of each variable. By default that is the CPU's."""

    def __init__(self, compute_devices: Sequence[Any] | None = None, parameter_device: Any = None) -> None:
        devices = _chosen(compute_devices)
        alone = parameter_device is None and len(devices) == 1
        super().__init__(devices, home=devices[0] if alone else resolve(parameter_device or "CPU:0"))
