"""The machine's GPUs, and JAX's devices for them.

JAX fixes its devices when it starts, but programs list the hardware first and configure it afterwards. So listing
must not start JAX in this process.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from typing import Any, NamedTuple

from tenfold.core.placement import Device

_PROBE = """
import json, jax
gpus = [each for each in jax.local_devices() if each.platform == "gpu"]
print(json.dumps([
    [each.device_kind, getattr(each, "compute_capability", ""), (each.memory_stats() or {}).get("bytes_limit", 0)]
    for each in gpus
]))
"""


class Gpu(NamedTuple):
    model: str
    compute_capability: str
    memory: int


def stand_in_count() -> int:
    """How many of JAX's CPU devices play the part of GPUs, so that code for GPUs can be tested without one."""
    text = os.environ.get("TENFOLD_STAND_IN_GPUS") or "0"
    if not text.isdecimal() or int(text) > 64:
        raise ValueError(f"TENFOLD_STAND_IN_GPUS must be a number from 0 to 64, but is {text!r}.")
    return int(text)


def may_have_gpus() -> bool:
    """A quick test, which touches no driver."""
    return bool(stand_in_count()) or (find_spec("jax_plugins") is not None and os.environ.get("JAX_PLATFORMS") != "cpu")


@functools.cache
def gpus() -> list[Gpu]:
    """The GPUs that JAX would use. Only where it has a plugin can there be any, and then another process asks it."""
    if stand_in_count():
        return [Gpu("Stand-in", "", 0)] * stand_in_count()
    if not may_have_gpus():
        return []
    untouched = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_PYTHON_CLIENT_MEM_FRACTION": "1"}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=os.environ | untouched, capture_output=True, text=True)
    if probe.returncode:
        raise RuntimeError(
            f"JAX has a plugin that fails to start. Set JAX_PLATFORMS=cpu to do without.\n{probe.stderr}"
        )
    return [Gpu(*found) for found in json.loads(probe.stdout.splitlines()[-1])]


def can_use_gpus() -> bool:
    """Start JAX, and say whether it has the GPUs that were listed. If it has not, none is listed from now on."""
    return bool(gpus())


def ask_for_cpus(count: int) -> None:
    """If JAX has started, it keeps the devices that it has, and logical devices share those."""
    import jax

    with contextlib.suppress(RuntimeError):
        jax.config.update("jax_num_cpu_devices", count + stand_in_count())


def jax_device(device: Device) -> Any:
    """This starts JAX."""
    import jax

    if device.is_accelerator and not stand_in_count():
        return jax.local_devices(backend="gpu")[device.ordinal]
    cpus = jax.local_devices(backend="cpu")
    first_stand_in = max(len(cpus) - stand_in_count(), 1)
    return cpus[
        (first_stand_in + device.ordinal) % len(cpus) if device.is_accelerator else device.ordinal % first_stand_in
    ]
