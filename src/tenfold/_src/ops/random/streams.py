"""Where a draw gets its stream: from a stateless seed, from the global seed, or from an op seed.

All state is in storage, which ordinary variable ops read and write. So a staged or compiled function draws what the
same code draws eagerly, and a trace holds nothing of the seed that was set when it was made.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import itertools
import math
import os
import random
import threading
import weakref
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tenfold._src.core import dtypes, errors, forks, shapes
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import (
    convert_at_full_width,
    convert_to_tensor,
    from_array,
    get_static_value,
    static_attribute,
)
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import OPS, Effect, Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.graph import current_named_graph
from tenfold._src.ops.math import arithmetic
from tenfold._src.ops.random import philox
from tenfold._src.ops.random.philox import LONG, WORD
from tenfold._src.ops.resource import variables
from tenfold._src.ops.rules import Array, Namespace, always, no_work, same_shape

# `source(kind, extent, blocks)` gives the stream for one draw. A source that has a counter moves it on by `blocks`
# times the product of `extent()`. An op seed has a counter for each `kind` of draw.
Source: TypeAlias = Callable[[Any, Callable[[], Tensor], int], Tensor]

# How many blocks TensorFlow sets aside for each element of a draw.
BLOCKS_PER_ELEMENT = 256
# The key of a draw that has an op seed, while no global seed is set.
DEFAULT_KEY = 87654321
SEED_MODULUS = 2**31 - 1
# This many draws after `set_seed` get the op seeds that TensorFlow would make up for them.
_TABLE_LENGTH = 8192
OP_STREAM_PREFIX = "random/seed_"


class Algorithm(enum.Enum):
    """The algorithms that make random bits. `AUTO_SELECT` means Philox, which is the only one implemented."""

    PHILOX = 1
    THREEFRY = 2
    AUTO_SELECT = 3


_ALGORITHMS: dict[Any, Algorithm] = {
    spelling: each for each in Algorithm for spelling in (each, each.value, each.name.lower().replace("_", ""))
}


def as_algorithm(alg: Any) -> Algorithm:
    """The algorithm for a name, a number or a member of `Algorithm`."""
    if isinstance(alg, str):
        spelling = alg.strip().lower().replace("-", "").replace("_", "")
    else:
        spelling = static_attribute(alg, "alg")
        if not isinstance(spelling, int | Algorithm):
            raise TypeError(f"`alg` must be a name, a number or a `tf.random.Algorithm`, but got {alg!r}.")
    if spelling not in _ALGORITHMS:
        raise ValueError(f"{alg!r} is not a random-number algorithm. Use 'philox' or 'auto_select'.")
    return _ALGORITHMS[spelling]


def require_philox(alg: Any) -> None:
    if as_algorithm(alg) is Algorithm.THREEFRY:
        raise errors.UnimplementedError(None, None, "The ThreeFry algorithm is not supported.\n\nUse 'philox'.")


class _StreamOp(Op):
    any_rank = kernel_checks_shapes = True
    dtype = staticmethod(always(dtypes.int64))


class StatelessStream(_StreamOp, name="StatelessStream"):
    """Hashes a pair of integers into a stream, so that seeds which are close give streams which are not."""

    dtypes = dtypes.INDEX
    _HASH_KEY = 0x02461E293EC8F720

    @classmethod
    def kernel(cls, xp: Namespace, seed: Array) -> Array:
        if seed.shape != (2,):
            raise ValueError("not a seed")
        (hashed,) = philox.words(np, np.array([*seed.tolist(), cls._HASH_KEY], np.int64), 4, 1)
        key, high = hashed.view("<i8").tolist()
        return np.array([0, high, key], np.int64)

    @classmethod
    def xla_kernel(cls, seed: Array) -> Array:
        import jax.numpy as jnp

        lower, upper = philox.words(jnp, jnp.append(seed.astype(np.int64), np.int64(cls._HASH_KEY)), 2, 2)
        return jnp.pad((lower.astype(np.int64) | upper.astype(np.int64) << 32)[::-1], (1, 0))

    @staticmethod
    def shape(seed: Operand) -> Shape:
        if not shapes.compatible(seed.shape, (2,)):
            advice = "Pass two integers, as in `seed=[42, step]`."
            raise errors.invalid(f"A stateless seed must have shape [2], not {shapes.show(seed.shape)}.\n\n{advice}")
        return (3,)


class GlobalStream(_StreamOp, name="GlobalStream"):
    """The stream of draw number `count`, given a table that holds the key and then the made-up op seeds."""

    work = staticmethod(no_work)

    @staticmethod
    def kernel(xp: Namespace, table: Array, count: Array) -> Array:
        lap, position = divmod(int(count) if xp is np else count, _TABLE_LENGTH)
        table = xp.asarray(table)
        return xp.array([0, table[position + 1] + (lap << 32), table[0]], np.int64)

    @staticmethod
    def shape(table: Operand, count: Operand) -> Shape:
        return (3,)


class OpSeedStream(_StreamOp, name="OpSeedStream"):
    """An op seed's stream, followed by the epoch in which it began. It begins again if `set_seed` has ended that."""

    @staticmethod
    def kernel(xp: Namespace, stream: Array, setting: Array, *, seed: int) -> Array:
        key, epoch = setting[0], setting[1]
        if xp is np and stream[3] == epoch:
            return stream
        high = seed or xp.where(key == 0, SEED_MODULUS, 0)
        return xp.where(stream[3] == epoch, stream, xp.array([0, high, key, epoch], np.int64))

    shape = staticmethod(same_shape)


def _distance(extent: Array, blocks: int) -> int:
    return blocks * math.prod([max(size, 0) for size in extent.reshape(-1).tolist()]) & LONG


class AdvanceStream(_StreamOp, name="AdvanceStream"):
    """Moves a stream's counter on by `blocks` times the product of `extent`.

    A negative size counts as 0, so that a draw which is about to fail cannot wind the counter back.
    """

    @staticmethod
    def kernel(xp: Namespace, stream: Array, extent: Array, *, blocks: int) -> Array:
        low, high, *rest = stream.tolist()
        low = (low & LONG) + _distance(extent, blocks)
        return np.array([entry & LONG for entry in (low, high + (low >> 64), *rest)], np.uint64).view(np.int64)

    @staticmethod
    def xla_kernel(stream: Array, extent: Array, *, blocks: int) -> Array:
        import jax.numpy as jnp

        old = jnp.asarray(stream).astype(np.uint64)
        low = old[0] + jnp.maximum(extent, 0).astype(np.uint64).prod() * np.uint64(blocks)
        return jnp.stack([low, old[1] + (low < old[0]).astype(np.uint64), *old[2:]]).astype(np.int64)

    shape = staticmethod(same_shape)


class Entropy(Op, name="Entropy"):
    """Integers from the operating system, which differ on every run."""

    effect = Effect.HOST
    host_only = True
    dtype = staticmethod(always(dtypes.int64))

    @staticmethod
    def kernel(xp: Namespace, *, count: int) -> Array:
        return np.frombuffer(os.urandom(8 * count), np.int64)

    @staticmethod
    def shape(*, count: int) -> Shape:
        return (count,)


class SeedTable(_StreamOp, name="SeedTable"):
    """The table that `GlobalStream` reads, for a global seed."""

    dtypes = dtypes.REAL
    host_only = True

    @staticmethod
    def kernel(xp: Namespace, seed: Array) -> Array:
        return _table_for(seed.item())

    @staticmethod
    def shape(seed: Operand) -> Shape:
        return (_TABLE_LENGTH + 1,)


class NextOpSeedStream(_StreamOp, name="NextOpSeedStream"):
    """The stream for one draw by the op `sampler`, whose op seed only the run knows. It moves that seed's state on."""

    dtypes = dtypes.REAL
    effect = Effect.ANY
    host_only = True

    @staticmethod
    def kernel(
        xp: Namespace, seed: Array, extent: Array, *, sampler: str, variant: tuple[DType, ...], blocks: int
    ) -> Array:
        sizes = EagerTensor(extent, dtypes.BY_NUMPY[extent.dtype])
        with graph_scope(None):
            return stateful_source(seed.item())((OPS[sampler], *variant), lambda: sizes, blocks).array

    @staticmethod
    def shape(seed: Operand, extent: Operand, **attrs: object) -> Shape:
        return (4,)


def _new_handle(name: str, value: Any) -> EagerTensor:
    array = np.array(value, np.int64)
    return variables.VariableStorage(dtypes.int64, array.shape, array, name).new_handle()


def new_op_stream(name: str) -> EagerTensor:
    """The storage of an op seed. It is of no epoch, so its first draw begins the stream."""
    return _new_handle(name, [0, 0, 0, -1])


class _EagerCounters:
    """How far the op seeds have got that only eager code has drawn from. A program may use a new one on every step."""

    def __init__(self) -> None:
        self._by_kind: dict[Hashable, dict[int, int]] = {}
        self._setting: list[int] = []

    def _counters(self, kind: Hashable) -> dict[int, int]:
        # A graph may have set the global seed.
        if (setting := _setting.array.read().tolist()) != self._setting:
            self._by_kind, self._setting = {}, setting
        return self._by_kind.setdefault(kind, {})

    def _stream(self, seed: int, counter: int) -> Array:
        key, epoch = self._setting
        high = (seed or (SEED_MODULUS if key == 0 else 0)) + (counter >> 64)
        return np.array([counter & LONG, high, key, epoch], np.uint64).view(np.int64)

    def draw(self, seed: int, kind: Hashable, extent: Array, blocks: int) -> Array:
        """What `OpSeedStream` would give. The counter moves on as by `AdvanceStream`."""
        counters = self._counters(kind)
        counter = counters.get(seed, 0)
        counters[seed] = counter + _distance(extent, blocks)
        return self._stream(seed, counter)

    def as_storage(self, seed: int, kind: Hashable) -> EagerTensor:
        """Storage that takes over the counter."""
        name, counter = f"{OP_STREAM_PREFIX}{seed}", self._counters(kind).pop(seed, None)
        return new_op_stream(name) if counter is None else _new_handle(name, self._stream(seed, counter))


_table = _new_handle("random/table", Entropy.kernel(np, count=_TABLE_LENGTH + 1))
_draw_count = _new_handle("random/draw_count", 0)
# The key of draws that have an op seed, and the epoch: the number of times that the global seed has been set.
_setting = _new_handle("random/setting", [DEFAULT_KEY, 0])
# An op seed that a graph has used has storage. That lives until the next `set_seed`, or for as long as a graph uses it.
_op_streams: weakref.WeakValueDictionary[Hashable, EagerTensor] = weakref.WeakValueDictionary()
_current_op_streams: dict[Hashable, EagerTensor] = {}
_eager_counters = _EagerCounters()
_ONE = np.ones((), np.int64)
_spare_numbers = itertools.count(1)


@dataclasses.dataclass(slots=True)
class OwnSequence:
    """What a thread draws from in place of the global sequence, while it runs a dataset's function on one element."""

    table: EagerTensor
    # The handle of its count or, since most calls draw nothing, just where that begins.
    count: EagerTensor | int
    # It is told of the storage of each op seed, before that is drawn from.
    note_op_stream: Callable[[variables.VariableStorage], None]

    def handles(self) -> tuple[EagerTensor, EagerTensor]:
        """What stands in for the global table and count."""
        if isinstance(self.count, int):
            self.count = _new_handle(_draw_count.array.name, self.count)
        return self.table, self.count


# By thread. A graph always captures the global storage, which is exchanged when the graph is run.
OWN_SEQUENCES: dict[int, OwnSequence] = {}


def _own_sequence() -> OwnSequence | None:
    return OWN_SEQUENCES.get(threading.get_ident()) if OWN_SEQUENCES and context.graph is None else None


def spare_stream() -> Array:
    """A new stream that follows the global seed, but does not move the global sequence on."""
    if _own_sequence() is not None:
        return _global_source(None, lambda: convert_to_tensor(0), 0).array
    return np.array([0, -next(_spare_numbers), _table.array.read()[0]], np.int64)


def global_seed() -> int | None:
    """What `set_seed` was last given, as a key."""
    key = int(np.asarray(_setting.array.value)[0])
    return key if np.asarray(_table.array.value)[0] == key else None


def _reseed_child_process() -> None:
    """Without a global seed, forked workers must not all draw the same numbers."""
    if global_seed() is None:
        _table.array.value = Entropy.kernel(np, count=_TABLE_LENGTH + 1)


forks.on_fork(after_in_child=_reseed_child_process)


def _as_number(seed: Any) -> float | Tensor:
    """A Python number or, if only a run of the graph knows it, a scalar tensor."""
    if context.graph is not None and hasattr(type(seed), "__tf_tensor__"):
        tensor = convert_at_full_width(seed)
        if get_static_value(tensor) is None and tensor.dims in ((), None) and tensor.dtype in dtypes.REAL:
            return tensor
        seed = tensor
    number = static_attribute(seed, "seed")
    if not isinstance(number, int | float):
        # TensorFlow Probability tries a stateless seed first, and knows this error by its first words.
        raise TypeError(f"Expected int for argument `seed`, or None, but got {seed!r}.")
    return number


def _made_up_op_seeds(seed: float) -> Array:
    """The values of `random.Random(seed).randint(0, 2**31 - 1)`, which keeps the words that have no top bit."""
    drawn = np.frombuffer(random.Random(seed).randbytes(12 * _TABLE_LENGTH), "<u4")
    kept = drawn[drawn < 2**31][:_TABLE_LENGTH]
    # A value that comes up again is replaced by one out of that range, so that no two draws share a stream.
    _, first_places = np.unique(kept, return_index=True)
    table = np.arange(WORD - _TABLE_LENGTH, WORD, dtype=np.int64)
    table[first_places] = kept[first_places]
    return table


def _table_for(seed: float) -> Array:
    return np.append(np.int64(seed % SEED_MODULUS), _made_up_op_seeds(seed))


def set_seed(seed: Any) -> None:
    """Set the global seed, and restart every sequence of draws, with an op seed or without. `None` unsets it.

    Functions that are traced already follow the new seed too. A `Generator` is not affected.
    """
    global _spare_numbers
    if (named := current_named_graph()) is not None and not named.building_function:
        named.seed = seed
        # Datasets follow the global seed.
        with graph_scope(None):
            return set_seed(seed)
    if _own_sequence() is not None:
        del OWN_SEQUENCES[threading.get_ident()]  # The draws that follow are meant to follow this seed.
    key: int | Tensor
    if seed is None:
        key, table = DEFAULT_KEY, apply(Entropy, count=_TABLE_LENGTH + 1)
    elif isinstance(seed := _as_number(seed), Tensor):
        table = apply(SeedTable, seed)
        key = table[0]
    else:
        key, table = int(seed % SEED_MODULUS), from_array(_table_for(seed), dtypes.int64)
    with variables.WRITE_LOCK:
        variables.assign(_table, table)
        variables.assign(_draw_count, convert_to_tensor(0, dtypes.int64))
        variables.assign(_setting, variables.read(_setting) * [0, 1] + [key, 1])
        _current_op_streams.clear()
        _spare_numbers = itertools.count(1)


def _global_source(kind: Hashable, extent: Callable[[], Tensor], blocks: int) -> Tensor:
    table, count = own.handles() if (own := _own_sequence()) else (_table, _draw_count)
    with variables.WRITE_LOCK:
        stream = apply(GlobalStream, variables.read(table), variables.read(count))
        variables.update(count, arithmetic.Add, from_array(_ONE, dtypes.int64))
    return stream


def _op_seed_source(seed: int, kind: Hashable, extent: Callable[[], Tensor], blocks: int) -> Tensor:
    sizes = extent()
    with variables.WRITE_LOCK:
        handle, own = _op_streams.get((seed, kind)), _own_sequence()
        if handle is None and own is None and context.graph is None:
            return from_array(_eager_counters.draw(seed, kind, sizes.array, blocks), dtypes.int64)
        if handle is None:
            handle = _op_streams[seed, kind] = _eager_counters.as_storage(seed, kind)
        _current_op_streams[seed, kind] = handle
        return _next_stream(handle, variables.read(_setting), seed, sizes, blocks)


def _next_stream(handle: EagerTensor, setting: Tensor, seed: int, sizes: Tensor, blocks: int) -> Tensor:
    if own := _own_sequence():
        own.note_op_stream(handle.array)
    stream = apply(OpSeedStream, variables.read(handle), setting, seed=seed)
    variables.assign(handle, apply(AdvanceStream, stream, sizes, blocks=blocks))
    return stream


class KeyedSeed(NamedTuple):
    """An op seed with a key of its own in place of the global seed, as TensorFlow's ops hold them."""

    key: int
    seed: int
    # Where its storage is kept. Without that, all draws with equal seeds go on from one another.
    streams: dict[Hashable, EagerTensor] | None

    def source(self, kind: Hashable, extent: Callable[[], Tensor], blocks: int) -> Tensor:
        sizes, handle = extent(), new_op_stream(f"{OP_STREAM_PREFIX}{self.seed}")
        with variables.WRITE_LOCK:
            if self.streams is None:
                name = self.key, self.seed, kind
                handle = _current_op_streams[name] = _op_streams.setdefault(name, handle)
            else:
                handle = self.streams.setdefault(kind, handle)
            return _next_stream(handle, variables.read(_setting) * [0, 1] + [self.key, 0], self.seed, sizes, blocks)


def stateful_source(seed: Any) -> Source:
    """The source for a function such as `uniform`, given its op seed or `None`."""
    named = current_named_graph()
    if named is not None and not isinstance(seed, KeyedSeed) and (source := named.random_source(seed)) is not None:
        return source
    if seed is None:
        return _global_source
    if isinstance(seed, KeyedSeed):
        return seed.source
    if isinstance(seed := _as_number(seed), Tensor):
        return lambda kind, extent, blocks: apply(
            NextOpSeedStream, seed, extent(), sampler=kind[0].name, variant=kind[1:], blocks=blocks
        )
    return functools.partial(_op_seed_source, int(seed % SEED_MODULUS))


def stateless_source(seed: Any, alg: Any = None) -> Source:
    """The source that always gives the stream for `seed`, a pair of integers."""
    if alg is not None and not (type(alg) is str and alg == "auto_select"):
        require_philox(alg)
    if isinstance(seed, np.ndarray) and seed.dtype.kind in "iu" and seed.dtype != np.int32:
        seed = seed.astype(np.int64)
    stream = apply(StatelessStream, convert_to_tensor(seed))
    return lambda kind, extent, blocks: stream
