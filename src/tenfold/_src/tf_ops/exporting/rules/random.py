"""Random draws. A stream is the counter and the key of TensorFlow's stateless ops, so both give the same numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import tenfold as tf
from tenfold._src.core import dtypes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import InvalidArgumentError
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.ops.random import bounded_normal, counts, gamma, streams
from tenfold._src.ops.random.sampler import Sampler
from tenfold._src.tf_ops.exporting.fresh_draws import STATEFUL_OPS
from tenfold._src.tf_ops.exporting.kernels import by_kernel
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule

# TensorFlow's op is far off for a large `alpha`.
rule("GammaSampleSlope")(functools.partial(by_kernel, gamma.GammaSampleSlope.kernel))


@rule("StatelessStream")
def stateless_stream(seed: Tensor) -> Tensor:
    key, counter = raw.StatelessRandomGetKeyCounter(seed)
    return tf.bitcast(tf.concat([counter, key], 0), dtypes.int64)


@rule("GlobalStream")
def global_stream(table: Tensor, count: Tensor) -> Tensor:
    seeds, length = table[1:], tf.size(table, dtypes.int64) - 1
    return tf.stack([tf.zeros_like(count), tf.gather(seeds, count % length) + count // length * 2**32, table[0]])


@rule("OpSeedStream")
def op_seed_stream(stream: Tensor, setting: Tensor, *, seed: int) -> Tensor:
    key, epoch = setting[0], setting[1]
    high = tf.constant(seed, dtypes.int64) if seed else tf.cast(tf.equal(key, 0), dtypes.int64) * streams.SEED_MODULUS
    return tf.where(tf.equal(stream[3], epoch), stream, tf.stack([tf.zeros_like(key), high, key, epoch]))


def _element_count(extent: Tensor) -> Tensor:
    return tf.reduce_prod(tf.cast(extent if extent.dtype.is_unsigned else tf.maximum(extent, 0), dtypes.int64))


@rule("ReadAndAdvance")
def read_and_advance(handle: Tensor, extent: Tensor, *, blocks: int) -> Tensor:
    count = _element_count(extent) * (blocks // streams.BLOCKS_PER_ELEMENT)
    return raw.RngReadAndSkip(handle, streams.Algorithm.PHILOX.value, tf.cast(count, dtypes.uint64))


@rule("AdvanceStream")
def advance(stream: Tensor, extent: Tensor, *, blocks: int) -> Tensor:
    low = stream[:1] + _element_count(extent) * blocks
    carry = tf.bitcast(low, dtypes.uint64) < tf.bitcast(stream[:1], dtypes.uint64)
    return tf.concat([low, stream[1:2] + tf.cast(carry, dtypes.int64), stream[2:]], 0)


@rule("Entropy")
def entropy(*, count: int) -> Tensor:
    return raw.RandomUniformInt([count], *[tf.constant(end, dtypes.int64) for end in (-(2**63), 2**63 - 1)])


@rule("SeedTable", "NextOpSeedStream")
def seed_from_tensor(*inputs: Tensor, **attrs: object) -> Tensor:
    raise NoForm("with a seed that is a tensor, which only stateless functions can take there")


@rule("FreshDraw")
def fresh_draw(*inputs: Tensor, of: str, dtype: DType, shape: object) -> Tensor:
    if of == "RandomCategorical":
        return raw.Multinomial(inputs[0], tf.cast(inputs[1], dtypes.int32), output_dtype=dtype)
    return getattr(raw, STATEFUL_OPS[of])(*inputs, **({} if of == "RandomIntegers" else {"dtype": dtype}))


def _key_counter_algorithm(stream: Tensor) -> tuple[Tensor, Tensor, int]:
    words = tf.bitcast(stream, dtypes.uint64)
    return words[2:3], words[:2], streams.Algorithm.PHILOX.value


def _stateless(name: str) -> Callable[..., Tensor]:
    def sample(stream: Tensor, sizes: Tensor, *bounds: Tensor, dtype: DType) -> Tensor:
        return getattr(raw, name)(sizes, *_key_counter_algorithm(stream), *bounds, dtype=dtype)

    return sample


_uniform = rule("RandomUniform")(_stateless("StatelessRandomUniformV2"))
rule("RandomBits")(_stateless("StatelessRandomUniformFullIntV2"))
rule("RandomIntegers")(_stateless("StatelessRandomUniformIntV2"))
rule("RandomNormal")(_stateless("StatelessRandomNormalV2"))
rule("RandomTruncatedNormal")(_stateless("StatelessTruncatedNormalV2"))


def _require_suffix(sizes: Tensor, parameters: Sequence[Tensor]) -> None:
    if any(each.dims != () for each in parameters):
        batch = functools.reduce(tf.broadcast_dynamic_shape, [tf.shape(each, sizes.dtype) for each in parameters])
        last = sizes[tf.size(sizes) - tf.size(batch) :]
        fail_unless(tf.equal(last, batch), InvalidArgumentError, "The shape must end with that of the parameters.")


@rule("BoundedNormalQuantile")
def bounded_normal_quantile(*inputs: Tensor) -> Tensor:
    _require_suffix(tf.shape(inputs[-1]), inputs[:-1])
    return by_kernel(bounded_normal.BoundedNormalQuantile.kernel, *inputs)


def _own_method(op: type[Sampler]) -> Callable[..., Tensor]:
    """TensorFlow's op for this distribution would give other numbers."""

    def sample(stream: Tensor, sizes: Tensor, *parameters: Tensor, dtype: DType) -> Tensor:
        _require_suffix(sizes, parameters)
        whole = [tf.broadcast_to(each, sizes) for each in parameters]
        flat = [tf.reshape(tf.stop_gradient(each), [-1]) for each in whole]
        found = by_kernel(op.sample, stream, tf.size(flat[0]), *flat, dtype=dtypes.float64)
        found = tf.stop_gradient(tf.reshape(tf.cast(found, dtype), sizes))
        if op is not gamma.RandomGamma:
            return found
        (alpha,) = whole
        slope = tf.stop_gradient(apply(gamma.GammaSampleSlope, tf.stop_gradient(alpha), found))
        change = slope * (alpha - tf.stop_gradient(alpha))
        return found + tf.where(tf.math.is_finite(change), change, 0)

    return sample


for _op in (gamma.RandomGamma, counts.RandomPoisson, counts.RandomBinomial):
    rule(_op.name)(_own_method(_op))


@rule("RandomCategorical")
def categorical(logits: Tensor, stream: Tensor, samples: Tensor, *, dtype: DType) -> Tensor:
    """TensorFlow's stateless op takes a seed, and no key and counter."""
    logits = tf.cast(tf.ensure_shape(logits, [None, None]), dtypes.float64)
    fail_unless(tf.shape(logits)[1] > 0, InvalidArgumentError, "`logits` must have a class or more.")
    is_finite = tf.math.is_finite(logits)
    largest = tf.reduce_max(tf.where(is_finite, logits, -math.inf), 1, keepdims=True)
    cumulative = tf.cumsum(tf.where(is_finite, tf.exp(logits - largest), 0), 1)
    sizes = tf.stack([tf.shape(logits, samples.dtype)[0], samples])
    return raw.UpperBound(
        cumulative, _uniform(stream, sizes, dtype=dtypes.float64) * cumulative[:, -1:], out_type=dtype
    )


@rule("RandomShuffle")
def shuffle(x: Tensor, stream: Tensor, *, undo: bool) -> Tensor:
    """Gathering has a gradient in TensorFlow, and shuffling has none."""
    if x.dims == ():
        return x
    sizes = tf.shape(x)
    count = tf.reduce_prod(sizes[:1])
    order = raw.StatelessShuffle(tf.range(count), *_key_counter_algorithm(stream))
    order.set_shape([None])
    order = tf.math.invert_permutation(order) if undo else order
    return (
        tf.gather(x, order)
        if x.dims
        else tf.reshape(tf.gather(tf.reshape(x, tf.concat([[count], sizes[1:]], 0)), order), sizes)
    )
