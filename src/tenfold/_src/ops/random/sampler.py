"""What the sampling ops share: their shape rule, and loops that run in both tiers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, TypeVar

import numpy as np

from tenfold._src.core import pool, shapes
from tenfold._src.core.conversion import convert_index
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping, stacking
from tenfold._src.ops.random import philox
from tenfold._src.ops.random.streams import BLOCKS_PER_ELEMENT, Source
from tenfold._src.ops.rules import Array, Namespace

State = TypeVar("State")

# A large draw is made in pieces of this many samples, which stay in the processor's cache.
_PIECE = 2**15


class Sampler(Op):
    """An op that takes a stream, the sizes of its result, and any parameters of the distribution.

    A subclass defines `sample(xp, stream, count, *parameters, dtype)`, which gives a vector of `count` samples.
    Each parameter is a scalar, or a vector with an element for each sample.
    """

    sample: ClassVar[Callable[..., Any]]
    result_dtypes: ClassVar[frozenset[DType]]
    # Roughly how many nanoseconds NumPy takes for a sample.
    cost: ClassVar[float]
    any_rank = True
    static_inputs = (1,)

    @classmethod
    def kernel(cls, xp: Namespace, stream: Array, sizes: Array, *parameters: Array, dtype: DType) -> Array:
        target = sizes.tolist()
        count = math.prod(target)
        if count == 0:
            return xp.zeros(target, dtype.numpy)
        flat = [xp.broadcast_to(each, target).reshape(-1) if each.ndim else each for each in parameters]
        if xp is np and count > _PIECE and stream.ndim == 1:
            return cls._in_pieces(stream, count, flat, dtype).reshape(target)
        return cls.sample(xp, stream, count, *flat, dtype=dtype).reshape(target).astype(dtype.numpy, copy=False)

    @classmethod
    def _in_pieces(cls, stream: Array, count: int, parameters: Sequence[Array], dtype: DType) -> Array:
        result = np.empty(count, dtype.numpy)

        def fill(start: int) -> None:
            piece, rest = slice(start, start + _PIECE), philox.advanced(stream, cls.blocks_for(start, dtype))
            own = [each[piece] if each.ndim else each for each in parameters]
            result[piece] = cls.sample(np, rest, len(result[piece]), *own, dtype=dtype)

        pool.run(fill, range(0, count, _PIECE))
        return result

    @staticmethod
    def blocks_for(count: int, dtype: DType) -> int:
        """How far along the stream the first `count` samples reach, for a multiple of four."""
        return count * BLOCKS_PER_ELEMENT

    @classmethod
    def dtype(cls, *inputs: Any, dtype: DType) -> DType:
        if dtype not in cls.result_dtypes:
            names = ", ".join(sorted(each.name for each in cls.result_dtypes))
            raise invalid(f"{cls.name} cannot give {dtype.name}.\n\nAsk for one of: {names}.")
        return dtype

    @staticmethod
    def shape(stream: Operand, sizes: Operand, *parameters: Operand, dtype: DType) -> Shape:
        require_vector(sizes.shape)
        target = shaping.described_shape(sizes)
        if parameters and target is not None and all(each.shape is not None for each in parameters):
            require_suffix(target, shapes.broadcast(*[each.shape for each in parameters]))
        return target

    @classmethod
    def work(cls, inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 10_000 + cls.cost * math.prod(outputs[0])


class WordSampler(Sampler):
    """Its samples take the stream's words in turn: two for a dtype of 64 bits, and otherwise one."""

    @staticmethod
    def blocks_for(count: int, dtype: DType) -> int:
        return count // (2 if dtype.size == 8 else 4)


def require_vector(sizes: Shape) -> None:
    if sizes == ():
        raise invalid("The shape of a random tensor must be a vector, not a scalar.\n\nWrite `[n]` for `n`.")


def require_suffix(target: shapes.Dims, batch: shapes.Dims) -> None:
    if len(batch) > len(target) or not shapes.compatible(target[len(target) - len(batch) :], batch):
        raise invalid(f"The shape {show(target)} must end with that of the distribution's parameters, {show(batch)}.")


def draw(op: type[Sampler], source: Source, shape: Any, dtype: DType, *parameters: Tensor) -> Tensor:
    """Apply a sampler to the next stream of `source`."""
    sizes = convert_index(shape, "A shape")
    stream = source((op, dtype, sizes.dtype), lambda: sizes, BLOCKS_PER_ELEMENT)
    return apply(op, stream, sizes, *parameters, dtype=dtype)


def repeat_while(
    xp: Namespace, condition: Callable[[State], Any], step: Callable[[State], State], state: State
) -> State:
    if isinstance(xp, SimpleNamespace):
        return xp.while_loop(condition, step, state)
    if xp is not np:
        from tenfold._src.ops import jax_settings

        return jax_settings.while_loop(condition, step, state)
    while condition(state):
        state = step(state)
    return state


def own_offsets(xp: Namespace, count: int) -> Array:
    """For each of `count` samples, the offset of the first of the blocks that are set aside for it."""
    return xp.arange(count, dtype=np.uint64) * BLOCKS_PER_ELEMENT


def open_uniforms(xp: Namespace, stream: Array, offsets: Array) -> tuple[Array, Array]:
    """Two float64 numbers from each block, strictly between 0 and 1."""
    a, b, c, d = philox.blocks(xp, stream, offsets)
    return philox.unit_double(a, b) + 2.0**-53, philox.unit_double(c, d) + 2.0**-53


def by_rejection(
    xp: Namespace, propose: Callable[..., tuple[Array, Array]], wanted: Array, parameters: Sequence[Array]
) -> Array:
    """For each true element of the vector `wanted`, the first of its proposals that is accepted. The rest are 0.

    `propose(offsets, *parameters)` gives float64 values and whether each is accepted. It may use two blocks.
    """
    count = wanted.size
    offsets, parameters = own_offsets(xp, count), [xp.broadcast_to(each, (count,)) for each in parameters]

    def unfinished(state: tuple[Array, Array, Array]) -> Array:
        used, pending, _ = state
        return pending.any() & (used < BLOCKS_PER_ELEMENT)

    def attempt(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        used, pending, found = state
        if xp is np:
            (places,) = pending.nonzero()
            found[places], accepted = propose(offsets[places] + used, *[each[places] for each in parameters])
            pending[places] = ~accepted
            return used + 2, pending, found
        values, accepted = propose(offsets + used, *parameters)
        return used + 2, pending & ~accepted, xp.where(pending, values, found)

    return repeat_while(xp, unfinished, attempt, (np.uint64(0), xp.array(wanted), xp.zeros(count, np.float64)))[2]


def followed_by(shape: Any, parameter: Tensor) -> Tensor:
    """The sizes of a draw that has `shape` samples for each element of `parameter`."""
    sizes = convert_index(shape, "A shape")
    require_vector(sizes.dims)
    return stacking.concat([sizes, shaping.shape(parameter, sizes.dtype)], 0)
