"""TensorFlow 1's view of the settings: a `ConfigProto` asks for them, and `DeviceAttributes` describe the devices."""

from __future__ import annotations

import contextlib
from typing import Any

from tenfold._src.backends import hardware
from tenfold._src.lib.config import devices, hints, memory, placement
from tenfold._src.wire.config_protos import ConfigProto, DeviceAttributes

# What TensorFlow reports for a CPU, whatever its memory.
_CPU_MEMORY_LIMIT = 256 << 20


def configure(config: Any) -> None:
    """Make the settings that a `ConfigProto` asks for. They hold for the process, as in TensorFlow."""
    if config is None:
        return
    if not isinstance(config, ConfigProto):
        raise TypeError(f"`config` must be a `tf.compat.v1.ConfigProto`, but got {config!r:.200}.")
    rewrites = config.graph_options.rewrite_options
    if rewrites.auto_mixed_precision == rewrites.ON:
        hints.set_experimental_options({"auto_mixed_precision": True})
    if config.intra_op_parallelism_threads > 0:
        hints.set_intra_op_parallelism_threads(config.intra_op_parallelism_threads)
    if config.inter_op_parallelism_threads > 0:
        hints.set_inter_op_parallelism_threads(config.inter_op_parallelism_threads)
    if config.log_device_placement:
        placement.set_log_device_placement(True)
    # Devices are set up once, so what a later session asks of them has no effect.
    with contextlib.suppress(RuntimeError):
        if (count := config.device_count.get("CPU", 1)) > len(devices.list_logical_devices("CPU")):
            (cpu,) = devices.list_physical_devices("CPU")
            devices.set_logical_device_configuration(cpu, [devices.LogicalDeviceConfiguration()] * count)
    with contextlib.suppress(RuntimeError):
        if not wants_no_gpu(config):
            _configure_gpus(config.gpu_options)


def wants_no_gpu(config: Any) -> bool:
    """Whether the session that has this configuration keeps to the CPU. Others may still use the GPUs."""
    return config is not None and config.device_count.get("GPU") == 0


def _configure_gpus(options: Any) -> None:
    if not (gpus := devices.list_physical_devices("GPU")):
        return
    if listed := options.visible_device_list:
        numbers = [number.strip() for number in listed.split(",")]
        if not all(number.isdecimal() and int(number) < len(gpus) for number in numbers):
            raise ValueError(f"`visible_device_list` must hold numbers below {len(gpus)}, but is {listed!r:.100}.")
        devices.set_visible_devices([gpus[int(number)] for number in numbers], "GPU")
    if options.allow_growth:
        for gpu in gpus:
            devices.set_memory_growth(gpu, True)
    if options.per_process_gpu_memory_fraction > 0:
        memory.limit_memory(options.per_process_gpu_memory_fraction)


def list_local_devices(session_config: Any = None) -> list[Any]:
    """A `DeviceAttributes` message for each logical device."""
    configure(session_config)
    described = [
        DeviceAttributes(name=cpu.name, device_type="CPU", memory_limit=_CPU_MEMORY_LIMIT, locality={})
        for cpu in devices.list_logical_devices("CPU")
    ]
    cards = dict(zip(devices.list_physical_devices("GPU"), enumerate(hardware.gpus()), strict=True))
    for physical in () if wants_no_gpu(session_config) else devices.get_visible_devices("GPU"):
        ordinal, card = cards[physical]
        description = f"device: {ordinal}, name: {card.model}"
        if card.capability:
            description += ", compute capability: {}.{}".format(*card.capability)
        parts = devices.get_logical_device_configuration(physical)
        for limit in [int((part.memory_limit or 0) * 2**20) for part in parts] if parts else [card.memory]:
            name = f"/device:GPU:{sum(each.device_type == 'GPU' for each in described)}"
            described.append(
                DeviceAttributes(name=name, device_type="GPU", memory_limit=limit, physical_device_desc=description)
            )
    for each in described:
        each.xla_global_id = -1
    return described
