"""From tenfold's logical devices to JAX's."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any

from tenfold.core.context import context
from tenfold.core.placement import Device

# While some GPUs are hidden, "default" is the device for work that no scope has placed.
settings: dict[str, Any] = {"log": False, "default": None}
_UNPLACED = contextlib.nullcontext()


@functools.cache
def jax_device(device: Device) -> Any:
    import jax

    found = jax.local_devices(backend=device.kind.lower())
    return found[device.ordinal % len(found)]


def on_present_device(name: str) -> contextlib.AbstractContextManager[Any]:
    """The scope in which to call the compiled program `name`.

    No array is ever committed to a device, so JAX moves those that a program finds elsewhere.
    """
    device = context.device or settings["default"]
    if device is None and not settings["log"]:
        return _UNPLACED
    import jax

    target = jax_device(device) if device else jax.local_devices()[0]
    if settings["log"]:
        print(f"Executing {name} in device {device.name if device else 'default'} (JAX's {target})", file=sys.stderr)
    return jax.default_device(target) if device else _UNPLACED
