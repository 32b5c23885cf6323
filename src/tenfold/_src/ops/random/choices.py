"""Choosing classes and orders at random, with the values that TensorFlow gives on a CPU."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, machine_code, pieces
from tenfold._src.core.conversion import convert_index, convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import identity, shaping, stacking
from tenfold._src.ops.math import casting, ordering, reduction, searching
from tenfold._src.ops.overriding import overridable
from tenfold._src.ops.random import philox
from tenfold._src.ops.random.streams import BLOCKS_PER_ELEMENT, Source, stateful_source, stateless_source
from tenfold._src.ops.rules import Array, Gradients, Namespace, dtype_attribute, same_shape

# Up to this many samples in a row, comparing each with every class beats a binary search.
_FEW_SAMPLES = 4


def _classes_at(xp: Namespace, logits: Array, uniforms: Array) -> Array:
    """The class in which each row's cumulative probability passes each of its uniform numbers."""
    finite = xp.isfinite(logits)
    is_plain = xp is np and finite.all()
    logits = logits if is_plain else xp.where(finite, logits, np.array(-np.inf, logits.dtype))
    weights = xp.exp(logits.astype(np.float64) - logits.max(1, keepdims=True).astype(np.float64))
    cumulative = (weights if is_plain else xp.where(finite, weights, 0)).cumsum(1)
    targets = uniforms * cumulative[:, -1:]
    if targets.shape[1] <= _FEW_SAMPLES:
        return (cumulative[:, None, :] <= targets[:, :, None]).sum(2, np.int32)
    if xp is np:
        return searching.numpy_search(cumulative, targets, "right")
    return searching.SearchSorted.xla_kernel(cumulative, targets, side="right", dtype=dtypes.int32)


class RandomCategorical(Op, name="RandomCategorical"):
    dtypes = dtypes.FLOATING
    dtype = staticmethod(dtype_attribute)
    any_rank = True
    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, logits: Array, stream: Array, samples: Array, *, dtype: DType) -> Array:
        rows, columns = len(logits), int(samples)
        if rows * columns == 0:
            return xp.zeros((rows, columns), dtype.numpy)
        uniforms = philox.unit_double(*philox.words(xp, stream, rows * columns, 2)).reshape(rows, columns)
        if xp is np:
            return pieces.map_rows(functools.partial(_classes_at, np), [logits, uniforms], cost=4)
        return _classes_at(xp, logits, uniforms)

    @staticmethod
    def shape(logits: Operand, stream: Operand, samples: Operand, *, dtype: DType) -> Shape:
        sizes = (None, None) if logits.shape is None else logits.shape
        if len(sizes) != 2 or sizes[1] == 0:
            raise errors.invalid(f"`logits` must have shape [batch, classes] with a class or more, not {show(sizes)}.")
        if samples.shape:
            raise errors.invalid(f"`num_samples` must be a scalar, but has shape {show(samples.shape)}.")
        if samples.value is not None and samples.value < 0:
            raise errors.invalid(f"`num_samples` cannot be negative, but is {samples.value}.")
        return sizes[0], None if samples.value is None else int(samples.value)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 20_000 + 15 * math.prod(inputs[0]) + 60 * math.prod(outputs[0])


def _swap_partners(xp: Namespace, stream: Array, count: int) -> Array:
    """For each place, the place at or after it with which a Fisher-Yates shuffle swaps it."""
    places = xp.arange(count, dtype=np.uint32)
    return places + philox.words(xp, stream, count, 1)[0] % (count - places)


@machine_code.Loop
def _swap_in_turn(order: Any, partners: Any) -> None:
    for place, partner in enumerate(partners):
        order[place], order[partner] = order[partner], order[place]


@overridable
def xla_shuffled_order(places: Array, partners: Array) -> Array:
    """What swapping each of `places` in turn with its partner leaves, in a number of steps that is logarithmic.

    A place ends with what its partner held then: the partner's own element, or what the latest earlier swap with that
    partner put there. That in turn is what the earlier place held, and so on back.
    """
    import jax.numpy as jnp

    from tenfold._src.ops import jax_settings

    by_partner = jnp.argsort(partners, stable=True).astype(places.dtype)
    repeats = (places > 0) & (partners[by_partner] == jnp.roll(partners[by_partner], 1))
    earlier = places.at[by_partner].set(jnp.where(repeats, jnp.roll(by_partner, 1), by_partner), unique_indices=True)
    # For each place, one more than the last place before it that swaps with it, or 0.
    givers = jnp.zeros_like(places).at[partners].max(jnp.where(partners == places, 0, places + 1))
    links = jnp.where(givers == 0, places, givers - 1)
    origins = jax_settings.scan(lambda links, _: (links[links], None), links, length=len(places).bit_length())[0]
    return jnp.where(earlier == places, partners, origins[earlier])


class RandomShuffle(Op, name="RandomShuffle"):
    """Permutes the first axis or, with `undo`, puts it back in order."""

    any_rank = kernel_checks_shapes = True
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, x: Array, stream: Array, *, undo: bool) -> Array:
        if x.ndim == 0 or len(x) < 2:
            return x
        order, partners = np.arange(len(x)), _swap_partners(np, stream, len(x))
        if _swap_in_turn.is_repaid(200 * len(x)):
            _swap_in_turn(order, partners)
        else:
            _swap_in_turn.function(listed := order.tolist(), partners.tolist())
            order[:] = listed
        return x.take(ordering.inverse(np, order) if undo else order, 0)

    @staticmethod
    def xla_kernel(x: Array, stream: Array, *, undo: bool) -> Array:
        import jax.numpy as jnp

        if x.ndim == 0 or len(x) < 2:
            return x

        places = jnp.arange(len(x), dtype=np.uint32)
        order = xla_shuffled_order(places, _swap_partners(jnp, stream, len(x)))
        return jnp.asarray(x)[ordering.inverse(jnp, order) if undo else order]

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, stream: Tensor, *, undo: bool) -> Gradients:
        return (lambda: apply(RandomShuffle, upstream, stream, undo=not undo),)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 10_000 + 200 * math.prod(inputs[0][:1]) + math.prod(inputs[0])


def _length(x: Tensor) -> Tensor:
    """The size of the first axis, or 1 for a scalar."""
    if x.dims and x.dims[0] is not None:
        return convert_to_tensor(x.dims[0])
    return reduction.reduce_prod(shaping.shape(x)[:1])


def _draw_categorical(source: Source, logits: Any, num_samples: Any, dtype: Any) -> Tensor:
    dtype = dtypes.int64 if dtype is None else dtypes.as_dtype(dtype)
    if dtype not in dtypes.INDEX:
        raise ValueError(f"Classes are given as int32 or int64, but `dtype` is {dtype.name}.")
    scores, samples = convert_to_tensor(logits), convert_index(num_samples, "`num_samples`")

    def extent() -> Tensor:
        return stacking.stack([_length(scores), (casting.cast(samples, dtypes.int32) + 3) // 4])

    stream = source((RandomCategorical, scores.dtype, dtype), extent, 8 * BLOCKS_PER_ELEMENT)
    return apply(RandomCategorical, scores, stream, samples, dtype=dtype)


def categorical(logits: Any, num_samples: Any, dtype: Any = None, seed: Any = None, name: str | None = None) -> Tensor:
    """For each row of `logits`, which are unnormalised log-probabilities, `num_samples` classes drawn independently.

    A class whose logit is not finite is never drawn. A row with no other gives the number of classes.
    """
    return _draw_categorical(stateful_source(seed), logits, num_samples, dtype)


def stateless_categorical(
    logits: Any, num_samples: Any, seed: Any, dtype: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """`categorical` as a pure function of `seed`, a pair of integers."""
    return _draw_categorical(stateless_source(seed), logits, num_samples, dtype)


def draw_shuffle(source: Source, x: Tensor) -> Tensor:
    stream = source((RandomShuffle, x.dtype), lambda: (_length(x) + 2) // 4, 1)
    return apply(RandomShuffle, x, stream, undo=False)


def shuffle(value: Any, seed: Any = None, name: str | None = None) -> Tensor:
    """`value` with its first axis in a random order. No gradient flows through it."""
    return draw_shuffle(stateful_source(seed), apply(identity.StopGradient, convert_to_tensor(value)))


def stateless_shuffle(value: Any, seed: Any, alg: Any = "auto_select", name: str | None = None) -> Tensor:
    """`shuffle` as a pure function of `seed`, a pair of integers. This one is differentiable."""
    return draw_shuffle(stateless_source(seed, alg), convert_to_tensor(value))
