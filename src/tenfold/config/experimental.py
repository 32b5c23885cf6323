"""More settings, and older names of those in `tf.config`."""

from tenfold._src.lib.config import devices as _devices
from tenfold._src.lib.config.devices import (
    get_device_details as get_device_details,
    get_memory_growth as get_memory_growth,
    get_visible_devices as get_visible_devices,
    list_logical_devices as list_logical_devices,
    list_physical_devices as list_physical_devices,
    set_memory_growth as set_memory_growth,
    set_visible_devices as set_visible_devices,
)
from tenfold._src.lib.config.execution import (
    enable_op_determinism as enable_op_determinism,
    enable_tensor_float_32_execution as enable_tensor_float_32_execution,
    get_synchronous_execution as get_synchronous_execution,
    set_synchronous_execution as set_synchronous_execution,
    tensor_float_32_execution_enabled as tensor_float_32_execution_enabled,
)
from tenfold._src.lib.config.placement import (
    get_memory_info as get_memory_info,
    get_memory_usage as get_memory_usage,
    reset_memory_stats as reset_memory_stats,
)

VirtualDeviceConfiguration = _devices.LogicalDeviceConfiguration
get_virtual_device_configuration = _devices.get_logical_device_configuration
set_virtual_device_configuration = _devices.set_logical_device_configuration
