"""What JAX's allocator is told before it starts."""

from __future__ import annotations

from tenfold._src.backends import allocator, hardware


def take_memory_as_needed(enable: bool) -> None:
    forced, fixed = allocator.forced_growth(), hardware.allocation()
    grows = enable if forced is None else forced
    if fixed is None:
        allocator.request_growth(grows)
    elif grows != fixed.grows:
        raise _too_late("Physical", "set_memory_growth")


def limit_memory(fraction: float) -> None:
    fraction, fixed = min(fraction, 1), hardware.allocation()
    if fixed is None:
        allocator.request_fraction(fraction)
    elif fraction != fixed.fraction:
        raise _too_late("Virtual", "set_logical_device_configuration")


def _too_late(kind: str, function: str) -> RuntimeError:
    return RuntimeError(
        f"{kind} devices cannot be modified after being initialized: JAX has started its GPUs.\n\n"
        f"Call `{function}` at the start of the program, before anything is computed."
    )
