"""How much of a GPU's memory is in use, and what happens when it runs out."""

from __future__ import annotations

import math
from types import TracebackType
from typing import NamedTuple

import jax

from tenfold._src.core import errors
from tenfold._src.core.backend import DeviceArray
from tenfold._src.core.placement import Device
from tenfold._src.core.source import user_line

# A call that allocates less than this is not worth asking the allocator about.
_SMALL_NEED = 2**25
# A program that has run with some memory in use is trusted to run with this much more of the whole.
_SLACK = 1 / 200


class Usage(NamedTuple):
    """In bytes."""

    current: int
    peak: int
    limit: float


class DeviceMemory:
    def __init__(self, device: jax.Device) -> None:
        self._device = device
        # The allocator's peak when it was last reset here, and the most that has been seen in use since.
        self._peak_at_reset = self._seen_since_reset = 0

    def live_arrays(self) -> list[DeviceArray]:
        arrays = jax.live_arrays(self._device.client.platform)
        return [array for array in arrays if not array.is_deleted() and self._device in array.devices()]

    def _allocator_usage(self) -> Usage | None:
        """A CPU that stands in for a GPU has no such figures, and nor have some of JAX's allocators."""
        found = self._device.memory_stats()
        if not found:
            return None
        return Usage(found["bytes_in_use"], found["peak_bytes_in_use"], found.get("bytes_limit") or math.inf)

    def usage(self) -> Usage:
        """XLA's peak cannot be reset. Until it passes its old height, the peak is the most that this has reported."""
        found = self._allocator_usage() or Usage(sum(array.nbytes for array in self.live_arrays()), 0, math.inf)
        self._seen_since_reset = max(self._seen_since_reset, found.current)
        return found if found.peak > self._peak_at_reset else found._replace(peak=self._seen_since_reset)

    def reset_peak(self) -> None:
        found = self._allocator_usage()
        self._peak_at_reset, self._seen_since_reset = found.peak if found else 0, 0
        self.usage()

    def has_room_for(self, size: int) -> bool:
        """Whether so many bytes will surely fit. Free memory is in pieces, so that needs a wide margin."""
        found = self._allocator_usage()
        return found is None or 2 * size <= found.limit - found.current


class Headroom:
    """Tells whether a call of one program might run out of memory, given how its earlier calls went."""

    def __init__(self, program: jax.stages.Compiled, memory: DeviceMemory) -> None:
        sizes = program.memory_analysis()
        self.need = sizes.temp_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes if sizes else 0
        self._memory = memory
        self._succeeded_at = self._trying_at = 0.0

    def is_doubtful(self) -> bool:
        if self.need < _SMALL_NEED or self._memory.has_room_for(self.need):
            return False
        usage = self._memory.usage()
        self._trying_at = usage.current + _SLACK * usage.limit
        return usage.current > self._succeeded_at

    def note_success(self) -> None:
        self._succeeded_at = max(self._succeeded_at, self._trying_at)


class out_of_memory_errors:
    """A scope that raises XLA's failures to allocate as TensorFlow does."""

    __slots__ = ("_device",)

    def __init__(self, device: Device) -> None:
        self._device = device

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if isinstance(error, RuntimeError | ValueError) and "RESOURCE_EXHAUSTED" in str(error):
            reason = str(error).partition("RESOURCE_EXHAUSTED")[2].lstrip(": ").partition("\n")[0]
            exhausted = errors.ResourceExhaustedError(
                None,
                None,
                f"{self._device.kind}:{self._device.number} has run out of memory. {reason}\n\n"
                "Use a smaller batch or mixed precision, or let go of tensors that are no longer needed.",
            )
            errors.locate(exhausted, user_line())
            raise exhausted from None
