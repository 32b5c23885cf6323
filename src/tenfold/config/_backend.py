"""What JAX's allocator is told before it starts."""

from __future__ import annotations

import os


def take_memory_as_needed(enable: bool) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = str(not enable).lower()


def limit_memory(fraction: float) -> None:
    os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = f"{min(fraction, 1):.4f}"
