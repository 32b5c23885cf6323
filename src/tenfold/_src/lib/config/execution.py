"""Settings of a GPU's arithmetic, and of whether calls wait for it."""

from __future__ import annotations

from tenfold._src.backends import async_dispatch, devices
from tenfold._src.backends.settings import settings


def enable_op_determinism() -> None:
    """Have the same inputs and seeds give the same bits on every run. On a CPU they do anyway."""
    settings.numerics = settings.numerics._replace(deterministic=True)


def is_op_determinism_enabled() -> bool:
    return settings.numerics.deterministic


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Allow or forbid a GPU's less precise float32 products and convolutions. A CPU has none."""
    settings.numerics = settings.numerics._replace(tensor_float_32=bool(enabled))


def tensor_float_32_execution_enabled() -> bool:
    """Whether a GPU's less precise float32 products and convolutions are allowed."""
    return settings.numerics.tensor_float_32


def set_synchronous_execution(enable: bool | None) -> None:
    """With `True`, each op or staged call on a GPU has finished, and has raised any error, when it returns."""
    settings.synchronous = None if enable is None else bool(enable)


def get_synchronous_execution() -> bool:
    """Whether ops have finished when they return. By default they have, unless there is a GPU."""
    return not devices.default_device().is_accelerator if settings.synchronous is None else settings.synchronous


def sync_devices() -> None:
    """Wait for all work on GPUs, and raise any error that this thread's calls have left behind."""
    for backend in devices.started_accelerators():
        backend.synchronise()
    async_dispatch.raise_pending()
