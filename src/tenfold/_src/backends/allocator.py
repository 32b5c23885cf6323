"""How much of a GPU's memory JAX takes, and when. It reads that from the environment as it starts, for all GPUs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
# JAX refuses to have both.
_FRACTION, _OLD_FRACTION = "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"
_JAX_FRACTION = 0.75
# The CUDA context, the kernels and the libraries' handles lie outside JAX's pool, and so do the buffers of collectives.
_RESERVED_SHARE, _RESERVED_BYTES, _RESERVED_FOR_COLLECTIVES = 0.06, 3 << 29, 1 << 30


class Allocation(NamedTuple):
    # Whether memory is taken as it is needed, rather than all at the start.
    grows: bool
    # The most that is taken, as a share of the whole.
    fraction: float


def requested() -> Allocation:
    """What JAX would do if it started now."""
    fraction = os.environ.get(_FRACTION) or os.environ.get(_OLD_FRACTION) or _JAX_FRACTION
    return Allocation(os.environ.get(_PREALLOCATE) in ("false", "False", "0"), float(fraction))


def forced_growth() -> bool | None:
    """As in TensorFlow, this variable overrides the program."""
    return {"true": True, "false": False}.get(os.environ.get("TF_FORCE_GPU_ALLOW_GROWTH", "").lower())


def request_growth(grows: bool) -> None:
    os.environ[_PREALLOCATE] = str(not grows).lower()


def request_fraction(fraction: float) -> None:
    os.environ.pop(_OLD_FRACTION, None)
    os.environ[_FRACTION] = str(fraction)


@contextlib.contextmanager
def tensorflow_defaults(memories: Sequence[int]) -> Iterator[None]:
    """Fill in what has not been requested, for GPUs of these sizes. Child processes are left to choose for themselves.

    If no size is known, or no GPU is to be used, nothing is taken in advance.
    """
    before = {name: os.environ.get(name) for name in (_PREALLOCATE, _FRACTION)}
    smallest = min(memories, default=0)
    if (forced := forced_growth()) is not None:
        request_growth(forced)
    elif not smallest and not before[_PREALLOCATE]:
        request_growth(True)
    if memories and not before[_FRACTION] and not os.environ.get(_OLD_FRACTION):
        reserved = _RESERVED_BYTES + (_RESERVED_FOR_COLLECTIVES if len(memories) > 1 else 0)
        share = max(_RESERVED_SHARE, reserved / smallest if smallest else 0)
        os.environ[_FRACTION] = str(max(1 - share, _JAX_FRACTION))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
