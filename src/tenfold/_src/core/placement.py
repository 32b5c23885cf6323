"""Devices, and the scopes that choose where work runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from tenfold._src.core.context import context

LOCAL_TASK = "/job:localhost/replica:0/task:0"


class Device(NamedTuple):
    """A logical device that exists."""

    kind: str
    number: int
    # Its position among the physical devices of that kind. For a CPU, positions past JAX's last wrap round.
    ordinal: int

    @property
    def name(self) -> str:
        return f"{LOCAL_TASK}/device:{self.kind}:{self.number}"

    @property
    def is_accelerator(self) -> bool:
        """Whether it has memory of its own. All logical CPUs share the host's."""
        return self.kind != "CPU"


HOST = Device("CPU", 0, 0)


@contextlib.contextmanager
def undistributed() -> Iterator[None]:
    """A scope with no strategy, for tracing what must serve under any strategy or none."""
    before = context.place, context.is_undistributed
    try:
        context.place, context.is_undistributed = None, True
        yield
    finally:
        context.place, context.is_undistributed = before


@contextlib.contextmanager
def placed_on(device: Device | None) -> Iterator[None]:
    """A scope whose ops, new nodes and new variables are on `device`. `None` leaves them unplaced."""
    before, context.device = context.device, device
    try:
        yield
    finally:
        context.device = before
