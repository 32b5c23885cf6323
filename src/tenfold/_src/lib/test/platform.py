"""What the installation can run on."""

from __future__ import annotations

from tenfold._src.lib.config import devices, environment


def is_built_with_cuda() -> bool:
    """Whether JAX's CUDA plugin is installed."""
    return environment.get_build_info()["is_cuda_build"]


def is_built_with_rocm() -> bool:
    """Whether JAX's ROCm plugin is installed."""
    return environment.get_build_info()["is_rocm_build"]


def is_built_with_gpu_support() -> bool:
    """Whether JAX has a plugin for either kind of GPU."""
    return is_built_with_cuda() or is_built_with_rocm()


def is_built_with_xla() -> bool:
    """True, since XLA compiles all staged code that is compiled."""
    return True


def gpu_device_name() -> str:
    """The name of the first GPU, or an empty string."""
    return next((device.name for device in devices.list_logical_devices("GPU")), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: tuple[int, int] | None = None) -> bool:
    """Whether there is a GPU, of at least that capability if one is given."""
    found = devices.list_physical_devices("GPU")
    if min_cuda_compute_capability is not None:
        details = map(devices.get_device_details, found)
        return any(each.get("compute_capability", (0, 0)) >= tuple(min_cuda_compute_capability) for each in details)
    return bool(found) and (not cuda_only or is_built_with_cuda())
