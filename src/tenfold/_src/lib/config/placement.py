"""`tf.device`: from a name to a logical device."""

from __future__ import annotations

from typing import Any

from tenfold._src.backends.devices import backend_for, default_device, devices_of
from tenfold._src.backends.settings import settings
from tenfold._src.core import errors
from tenfold._src.core.context import context
from tenfold._src.core.placement import Device
from tenfold._src.lib.config.device_spec import DeviceSpec
from tenfold._src.lib.config.devices import LogicalDevice, list_logical_devices

_settings = {"soft_placement": True}


def get_soft_device_placement() -> bool:
    """Whether what is placed on a device that does not exist runs on the default one."""
    return _settings["soft_placement"]


def set_soft_device_placement(enabled: bool) -> None:
    """Choose between the default device, and an error, when `tf.device` names a device that does not exist."""
    _settings["soft_placement"] = bool(enabled)


def get_log_device_placement() -> bool:
    """Whether compiled programs say where they run."""
    return settings.logs_placement


def set_log_device_placement(enabled: bool) -> None:
    """Have each compiled program say, on standard error, where it runs. All else runs in NumPy, on the host."""
    settings.logs_placement = bool(enabled)


def as_spec(name: Any) -> DeviceSpec:
    if isinstance(name, DeviceSpec):
        return name
    if not isinstance(name, str | LogicalDevice):
        raise ValueError(f"Expected the name of a device, such as '/CPU:0', but got {name!r}.")
    return DeviceSpec.from_string(name if isinstance(name, str) else name.name)


def _find(spec: DeviceSpec) -> Device | None:
    found = devices_of(spec.device_type or default_device().kind)
    number = spec.device_index or 0
    return found[number] if 0 <= number < len(found) else None


def resolve(name: Any) -> Device:
    """The device with this name or, if there is none and placement is soft, the default one."""
    spec = as_spec(name)
    found = _find(spec)
    if found is None and not get_soft_device_placement():
        known = ", ".join(each.name for each in list_logical_devices())
        raise errors.invalid(f"There is no device {spec.to_string()!r}, and soft placement is off. There are: {known}.")
    return found or devices_of(default_device().kind)[0]


class device:
    """A scope whose ops, tensors and variables are on the named device. `None` undoes the enclosing scopes."""

    def __init__(self, device_name: str | LogicalDevice | DeviceSpec | None) -> None:
        self._inherits = device_name is not None and as_spec(device_name).device_type is None
        self._device = None if device_name is None or self._inherits else resolve(device_name)
        self._outer: list[Device | None] = []

    def __enter__(self) -> None:
        self._outer.append(context.device)
        if not self._inherits:
            context.device = self._device

    def __exit__(self, *exception: object) -> None:
        context.device = self._outer.pop()


def _memory_of(device: str) -> Any:
    found = _find(as_spec(device))
    memory = found and getattr(backend_for(found), "memory", None)
    if not memory:
        raise ValueError(f"Memory is counted only on GPUs, and {device!r} is not one that is in use.")
    return memory


def get_memory_info(device: str) -> dict[str, int]:
    """The bytes that a GPU has in use now, as `"current"`, and has had at most, as `"peak"`."""
    usage = _memory_of(device).usage()
    return {"current": usage.current, "peak": usage.peak}


def reset_memory_stats(device: str) -> None:
    """Start a GPU's `"peak"` afresh. Until it passes its old height, it is the most that `get_memory_info` has seen."""
    _memory_of(device).reset_peak()


def get_memory_usage(device: str) -> int:
    """The bytes that a GPU has in use."""
    return get_memory_info(device)["current"]
