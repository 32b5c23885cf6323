"""Adding up values that are on several accelerators, with XLA's all-reduce."""

from __future__ import annotations

import functools
import itertools
import math
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, SingleDeviceSharding

from tenfold._src.backends import hardware
from tenfold._src.backends.devices import backend_for
from tenfold._src.backends.xla.memory import out_of_memory_errors
from tenfold._src.core.backend import Accelerator, DeviceArray
from tenfold._src.core.buffers import Buffer, Value
from tenfold._src.core.placement import Device
from tenfold._src.ops import jax_settings

# The shape and dtype of each value.
Layout: TypeAlias = tuple[tuple[tuple[int, ...], np.dtype[Any]], ...]

T = TypeVar("T")
_AXIS = "replica"
# Collectives that reach two devices in different orders wait for each other for ever.
_LAUNCHING = threading.Lock()


class DeviceGroup:
    """This process's `devices`, and those with which they share their sums.

    Each GPU packs its values into one vector for each dtype, and unpacks the totals. So the collective is one transfer,
    and only those vectors need be assembled into arrays that span devices. Logical devices that share a GPU are added
    up as it packs, since a mesh can hold it only once.
    """

    def __init__(self, devices: Sequence[Device], members: Iterable[jax.Device] = ()) -> None:
        """`members` has JAX's devices in other processes."""
        self._backends = [cast(Accelerator, backend_for(device)) for device in devices]
        self._homes = list(map(hardware.jax_device, devices))
        self._pack = {home: jax.jit(_packed, out_shardings=SingleDeviceSharding(home)) for home in self._homes}
        self._mesh = Mesh(np.array(sorted({*self._homes, *members}, key=lambda each: each.id)), _AXIS)
        self._by_device = NamedSharding(self._mesh, PartitionSpec(_AXIS))
        self._all_reduce = over_mesh(self._mesh, lambda vectors: jax.lax.psum(vectors, _AXIS), donate_argnums=0)

    def sum(self, columns: Sequence[Sequence[Value]], divisor: int) -> list[Buffer]:
        """The total of each column, which has a part for each device, with a copy on them all. It does not wait."""
        layout = tuple([(column[0].shape, column[0].dtype) for column in columns])
        first, *others = self._backends
        rows: dict[jax.Device, list[list[DeviceArray]]] = {home: [] for home in self._homes}
        for home, backend, parts in zip(self._homes, self._backends, zip(*columns, strict=True), strict=True):
            rows[home].append([part.on(backend) if type(part) is Buffer else backend.put(part) for part in parts])
        with out_of_memory_errors(first.device), jax_settings.for_tracing():
            totals = self._totals([self._pack[home](row) for home, row in rows.items()])
            copies = [_unpacked(totals[home], layout, divisor) for home in self._homes]
        results = []
        for column, (shape, dtype), data, *replicas in zip(columns, layout, *copies, strict=True):
            check = next((part.check for part in column if type(part) is Buffer and part.check), None)
            results.append(Buffer(shape, dtype, first.device, None, first, data, check))
            results[-1].replicas = {backend.device: each for backend, each in zip(others, replicas, strict=True)}
        return results

    def _totals(self, packed: Sequence[Sequence[DeviceArray]]) -> dict[jax.Device, list[DeviceArray]]:
        """From the vectors of each of this process's GPUs to their totals there."""
        spanning = [
            jax.make_array_from_single_device_arrays((self._mesh.size * parts[0].size,), self._by_device, list(parts))
            for parts in zip(*packed, strict=True)
        ]
        with _LAUNCHING:
            reduced = self._all_reduce(spanning)
        totals: dict[jax.Device, list[DeviceArray]] = {home: [] for home in self._homes}
        for shard in itertools.chain.from_iterable(each.addressable_shards for each in reduced):
            totals[shard.device].append(shard.data)
        return totals


@functools.cache
def local_group(devices: tuple[Device, ...]) -> DeviceGroup:
    return DeviceGroup(devices)


def over_mesh(mesh: Mesh, function: Callable[[T], T], **options: Any) -> Callable[[T], T]:
    """A program in which each device applies `function` to its own rows of the argument."""
    own = PartitionSpec(*mesh.axis_names)
    return jax.jit(jax.shard_map(function, mesh=mesh, in_specs=own, out_specs=own, check_vma=False), **options)


def _packed(rows: Sequence[Sequence[DeviceArray]]) -> list[DeviceArray]:
    values = [functools.reduce(jnp.add, parts) for parts in zip(*rows, strict=True)]
    dtypes = dict.fromkeys(value.dtype for value in values)
    return [jnp.concatenate([value.ravel() for value in values if value.dtype == dtype]) for dtype in dtypes]


@functools.partial(jax.jit, static_argnums=(1, 2))
def _unpacked(vectors: Sequence[DeviceArray], layout: Layout, divisor: int) -> list[DeviceArray]:
    by_dtype = {vector.dtype: vector for vector in vectors}
    starts = dict.fromkeys(by_dtype, 0)
    values = []
    for shape, dtype in layout:
        start, starts[dtype] = starts[dtype], starts[dtype] + math.prod(shape)
        value = by_dtype[dtype][start : starts[dtype]].reshape(shape)
        values.append(value if divisor == 1 else value / divisor)
    return values
