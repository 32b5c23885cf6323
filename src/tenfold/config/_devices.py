"""The devices that a program can name. There is one: the host's CPU."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tenfold.core import errors


class PhysicalDevice(NamedTuple):
    """A piece of hardware."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A place in which ops can run, with a name that `tf.device` takes."""

    name: str
    device_type: str


_PHYSICAL = (PhysicalDevice("/physical_device:CPU:0", "CPU"),)
_LOGICAL = (LogicalDevice("/device:CPU:0", "CPU"),)
_PART = re.compile(
    r"|job:\w+|(?:replica|task):(?:\d+|\*)"
    r"|(?:device:(?P<any>\w+)|(?P<short>(?i:cpu|gpu|tpu)))(?::(?P<index>\d+|\*))?"
)
_settings = {"soft_placement": True}


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The hardware that tenfold can use, or only that of one type, such as `"GPU"`."""
    return [each for each in _PHYSICAL if device_type in (None, each.device_type)]


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """The places in which ops can run, or only those of one type."""
    return [each for each in _LOGICAL if device_type in (None, each.device_type)]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The physical devices that are in use."""
    return list_physical_devices(device_type)


def set_visible_devices(devices: PhysicalDevice | Iterable[PhysicalDevice], device_type: str | None = None) -> None:
    """Use only `devices` among those of `device_type`. The CPU cannot be hidden."""
    chosen = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for each in chosen:
        _check_known(each)
        if device_type not in (None, each.device_type):
            raise ValueError(f"{each} is not a device of type {device_type!r}.")
    if device_type in (None, "CPU") and not chosen:
        raise ValueError('The CPU cannot be hidden. To hide only GPUs, write `set_visible_devices([], "GPU")`.')


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    """What is known of a device beyond its name. For a CPU that is nothing."""
    _check_known(device)
    return {}


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Have a GPU's memory taken as it is needed. A CPU has no such setting."""
    _check_known(device)
    raise ValueError(f"Memory growth is a setting of GPUs, but got {device}.")


def _check_known(device: Any) -> None:
    if device not in _PHYSICAL:
        raise ValueError(f"{device!r} is not one of `tf.config.list_physical_devices()`.")


def get_soft_device_placement() -> bool:
    """Whether what is placed on a device that does not exist runs on the CPU."""
    return _settings["soft_placement"]


def set_soft_device_placement(enabled: bool) -> None:
    """Choose between running on the CPU, and an error, when `tf.device` names a device that does not exist."""
    _settings["soft_placement"] = bool(enabled)


def device(device_name: str | LogicalDevice | None) -> contextlib.AbstractContextManager[None]:
    """A scope whose ops run on the named device or, if there is no such device, on the CPU."""
    name = device_name.name if isinstance(device_name, LogicalDevice) else device_name
    if name is not None and not isinstance(name, str):
        raise ValueError(f"`tf.device` needs a name such as '/CPU:0', but got {device_name!r}.")
    for part in (name or "").split("/"):
        match = _PART.fullmatch(part)
        if match is None:
            raise ValueError(
                f"{name!r} is not the name of a device: {part!r} should be like 'CPU:0' or 'device:GPU:1'."
            )
        kind = (match["any"] or match["short"] or "CPU").upper()
        if (kind != "CPU" or match["index"] not in (None, "0", "*")) and not get_soft_device_placement():
            raise errors.invalid(f"There is no device {name!r}, and soft placement is off. The only one is '/CPU:0'.")
    return contextlib.nullcontext()
