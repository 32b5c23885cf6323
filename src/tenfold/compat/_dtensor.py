"""DTensor is out of scope. Its names can be imported and tested against, and each says so when it is used.

Programs that only offer DTensor as a choice then still load.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from tenfold.compat._catalogue import why_excluded

_CLASSES = {
    "DTensorCheckpoint": "",
    "DTensorDataset": "",
    "DVariable": "",
    "Layout": "batch_sharded from_device from_proto from_single_device_mesh from_string inner_sharded replicated",
    "Mesh": "from_device from_proto from_string",
}
_FUNCTIONS = """
    barrier call_with_layout check_layout client_id copy_to_mesh create_distributed_mesh create_mesh create_tpu_mesh
    default_mesh device_name enable_save_as_bf16 fetch_layout full_job_name get_default_mesh heartbeat_enabled
    initialize_accelerator_system initialize_multi_client initialize_tpu_system is_dtensor job_name jobs local_devices
    name_based_restore name_based_save num_clients num_global_devices num_local_devices pack preferred_device_type
    relayout relayout_like run_on sharded_save shutdown_accelerator_system shutdown_tpu_system unpack
"""


def _refusal(name: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(refuse.__doc__)

    refuse.__doc__ = why_excluded(f"tf.experimental.dtensor.{name}")
    return refuse


def _refusing_class(name: str, factories: str) -> type:
    members = {factory: staticmethod(_refusal(f"{name}.{factory}")) for factory in factories.split()}
    return type(name, (), {**members, "__init__": _refusal(name), "__doc__": _refusal(name).__doc__})


NAMES: dict[str, Any] = {
    "MATCH": "match",
    "UNSHARDED": "unsharded",
    **{name: _refusal(name) for name in _FUNCTIONS.split()},
    **{name: _refusing_class(name, factories) for name, factories in _CLASSES.items()},
}
