"""What JAX is asked about hardware, and told before it starts.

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
from typing import NamedTuple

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


@functools.cache
def gpus() -> list[Gpu]:
    """The GPUs that JAX would use. Only where it has a plugin can there be any, and then another process asks it."""
    if find_spec("jax_plugins") is None or os.environ.get("JAX_PLATFORMS") == "cpu":
        return []
    untouched = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_PYTHON_CLIENT_MEM_FRACTION": "1"}
    probe = subprocess.run([sys.executable, "-c", _PROBE], env=os.environ | untouched, capture_output=True, text=True)
    if probe.returncode:
        raise RuntimeError(
            f"JAX has a plugin that fails to start. Set JAX_PLATFORMS=cpu to do without.\n{probe.stderr}"
        )
    return [Gpu(*found) for found in json.loads(probe.stdout.splitlines()[-1])]


def ask_for_cpus(count: int) -> None:
    """If JAX has started, it keeps the devices that it has, and logical devices share those."""
    import jax

    with contextlib.suppress(RuntimeError):
        jax.config.update("jax_num_cpu_devices", count)


def take_memory_as_needed(enable: bool) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = str(not enable).lower()


def limit_memory(fraction: float) -> None:
    os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = f"{min(fraction, 1):.4f}"
