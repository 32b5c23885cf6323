"""More settings, and older names of those in `tf.config`."""

from tenfold._src.lib.config.devices import LogicalDeviceConfiguration as VirtualDeviceConfiguration
from tenfold._src.lib.config.devices import (
    get_device_details,
    get_memory_growth,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_memory_growth,
    set_visible_devices,
)
from tenfold._src.lib.config.devices import get_logical_device_configuration as get_virtual_device_configuration
from tenfold._src.lib.config.devices import set_logical_device_configuration as set_virtual_device_configuration
from tenfold._src.lib.config.execution import (
    enable_op_determinism,
    enable_tensor_float_32_execution,
    get_synchronous_execution,
    set_synchronous_execution,
    tensor_float_32_execution_enabled,
)
from tenfold._src.lib.config.placement import get_memory_info, get_memory_usage, reset_memory_stats

__all__ = [
    "VirtualDeviceConfiguration",
    "enable_op_determinism",
    "enable_tensor_float_32_execution",
    "get_device_details",
    "get_memory_growth",
    "get_memory_info",
    "get_memory_usage",
    "get_synchronous_execution",
    "get_virtual_device_configuration",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "reset_memory_stats",
    "set_memory_growth",
    "set_synchronous_execution",
    "set_virtual_device_configuration",
    "set_visible_devices",
    "tensor_float_32_execution_enabled",
]
