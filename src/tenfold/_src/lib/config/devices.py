"""Physical devices, and the logical devices that a program makes of them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from tenfold._src.backends import devices as logical, hardware
from tenfold._src.core.backend import routing
from tenfold._src.lib.config import memory

# JAX starts threads for each.
MAX_LOGICAL_DEVICES = 1024


class PhysicalDevice(NamedTuple):
    """A piece of hardware."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A place in which ops can run, with a name that `tf.device` takes."""

    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    """One of the logical devices on a physical one. `memory_limit` is in MiB, and the rest are only hints."""

    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


@dataclasses.dataclass
class _Settings:
    divided: dict[PhysicalDevice, list[LogicalDeviceConfiguration]] = dataclasses.field(default_factory=dict)
    growth: dict[PhysicalDevice, bool] = dataclasses.field(default_factory=dict)


_CPU = PhysicalDevice("/physical_device:CPU:0", "CPU")
_settings = _Settings()


def _gpus() -> dict[PhysicalDevice, hardware.Gpu]:
    return {PhysicalDevice(f"/physical_device:GPU:{n}", "GPU"): gpu for n, gpu in enumerate(hardware.gpus())}


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware that tenfold can use, or only that of one type, such as `"GPU"`."""
    return [
        each for each in (_CPU, *(() if device_type == "CPU" else _gpus())) if device_type in (None, each.device_type)
    ]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The physical devices that are in use."""
    listed = list_physical_devices(device_type)
    return [each for each in listed if each == _CPU or _ordinal(each) not in logical.layout.hidden_gpus]


def _ordinal(device: PhysicalDevice) -> int:
    return int(device.name.rpartition(":")[2])


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The places in which ops can run, or only those of one type."""
    kinds = [kind for kind in ("CPU", "GPU") if device_type in (None, kind)]
    return [LogicalDevice(f"/device:{kind}:{each.number}", kind) for kind in kinds for each in logical.devices_of(kind)]


def set_visible_devices(devices: PhysicalDevice | Iterable[PhysicalDevice], device_type: str | None = None) -> None:
    """Use only `devices` among those of `device_type`. The CPU cannot be hidden.

    If some GPUs are chosen before JAX starts, it opens no others. If none is, other JAX code keeps them all.
    """
    chosen = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for each in chosen:
        _check_known(each)
        if device_type not in (None, each.device_type):
            raise ValueError(f"{each} is not a device of type {device_type!r}.")
    if device_type in (None, "CPU") and not chosen:
        raise ValueError('The CPU cannot be hidden. To hide only GPUs, write `set_visible_devices([], "GPU")`.')
    if device_type in (None, "GPU"):
        hardware.use_only([_ordinal(each) for each in chosen if each != _CPU])
        logical.layout.hidden_gpus = frozenset(_ordinal(each) for each in _gpus() if each not in chosen)


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Divide `device` into one logical device for each configuration. Call this before anything is compiled."""
    _check_known(device)
    parts = list(logical_devices)
    if not 0 < len(parts) <= MAX_LOGICAL_DEVICES or not all(isinstance(x, LogicalDeviceConfiguration) for x in parts):
        raise ValueError(
            f"`logical_devices` must be a list of 1 to {MAX_LOGICAL_DEVICES} `tf.config.LogicalDeviceConfiguration`s."
        )
    limits = [part.memory_limit for part in parts if part.memory_limit is not None]
    if device == _CPU:
        if limits:
            raise ValueError("A logical CPU cannot have a `memory_limit`. Write `LogicalDeviceConfiguration()`.")
        hardware.ask_for_cpus(len(parts))
        routing.is_on |= len(parts) > 1
    elif len(limits) < len(parts) or min(limits) <= 0:
        raise ValueError("Each logical GPU needs a `memory_limit` above 0, in MiB.")
    elif _gpus()[device].memory:
        # JAX has one limit for all GPUs.
        divided = _settings.divided | {device: parts}
        memory.limit_memory(max(_share_of(gpu, divided.get(each, ())) for each, gpu in _gpus().items()))
    _settings.divided[device] = parts
    logical.layout.shares[device.device_type, _ordinal(device)] = len(parts)


def _share_of(gpu: hardware.Gpu, parts: Sequence[LogicalDeviceConfiguration]) -> float:
    return sum(part.memory_limit or 0 for part in parts) * 2**20 / gpu.memory


def get_logical_device_configuration(device: PhysicalDevice) -> list[LogicalDeviceConfiguration] | None:
    """How `device` has been divided, or `None` if it has not."""
    _check_known(device)
    return list(_settings.divided.get(device, ())) or None


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """What is known of a device beyond its name. For a CPU that is nothing."""
    _check_known(device)
    if device == _CPU:
        return {}
    gpu = _gpus()[device]
    return {"device_name": gpu.model} | ({"compute_capability": gpu.capability} if gpu.capability else {})


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Have the memory of GPUs taken as it is needed. Call this before anything is compiled."""
    _check_gpu(device)
    growth = _settings.growth | {device: bool(enable)}
    memory.take_memory_as_needed(any(growth.values()))
    _settings.growth = growth


def get_memory_growth(device: PhysicalDevice) -> bool | None:
    """What `set_memory_growth` was last told for a GPU."""
    _check_gpu(device)
    return _settings.growth.get(device)


def _check_gpu(device: Any) -> None:
    _check_known(device)
    if device == _CPU:
        raise ValueError(f"Memory growth is a setting of GPUs, but got {device}.")


def _check_known(device: Any) -> None:
    if device != _CPU and device not in list_physical_devices():
        raise ValueError(f"{device!r} is not one of `tf.config.list_physical_devices()`.")
