"""Names that are out of scope, but can be imported and tested against. Each says so when it is called.

Programs that only offer DTensor, a TPU or parameter servers as a choice then still load.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

from tenfold._compat.catalogue import why_excluded

_DTENSOR_CLASSES = {
    "DTensorCheckpoint": "",
    "DTensorDataset": "",
    "DVariable": "",
    "Layout": "batch_sharded from_device from_proto from_single_device_mesh from_string inner_sharded replicated",
    "Mesh": "from_device from_proto from_string",
}
_DTENSOR_FUNCTIONS = """
    barrier call_with_layout check_layout client_id copy_to_mesh create_distributed_mesh create_mesh create_tpu_mesh
    default_mesh device_name enable_save_as_bf16 fetch_layout full_job_name get_default_mesh heartbeat_enabled
    initialize_accelerator_system initialize_multi_client initialize_tpu_system is_dtensor job_name jobs local_devices
    name_based_restore name_based_save num_clients num_global_devices num_local_devices pack preferred_device_type
    relayout relayout_like run_on sharded_save shutdown_accelerator_system shutdown_tpu_system unpack
"""


def _refusal(path: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(refuse.__doc__)

    refuse.__doc__ = why_excluded(path)
    return refuse


def _refusing_class(path: str, factories: str = "") -> type:
    members = {factory: staticmethod(_refusal(f"{path}.{factory}")) for factory in factories.split()}
    return type(path.rpartition(".")[2], (), {**members, "__init__": _refusal(path), "__doc__": why_excluded(path)})


def refusing_classes(namespace: str, names: str) -> dict[str, Any]:
    return {name: _refusing_class(f"{namespace}.{name}") for name in names.split()}


def refusing_functions(namespace: str, names: str) -> dict[str, Any]:
    return {name: _refusal(f"{namespace}.{name}") for name in names.split()}


_DTENSOR = "tf.experimental.dtensor"
# By namespace.
REFUSALS: dict[str, dict[str, Any]] = {
    "tf.config": refusing_functions("tf.config", "experimental_connect_to_cluster experimental_connect_to_host"),
    **{
        namespace: refusing_classes(namespace, names)
        for namespace, names in {
            "tf.distribute": "ParameterServerStrategy Server",
            "tf.distribute.coordinator": "ClusterCoordinator",
            "tf.distribute.experimental": "ParameterServerStrategy TPUStrategy",
        }.items()
    },
    _DTENSOR: {
        "MATCH": "match",
        "UNSHARDED": "unsharded",
        **refusing_functions(_DTENSOR, _DTENSOR_FUNCTIONS),
        **{name: _refusing_class(f"{_DTENSOR}.{name}", factories) for name, factories in _DTENSOR_CLASSES.items()},
    },
}
