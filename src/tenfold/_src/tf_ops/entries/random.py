"""Random draws: from a pair of seeds, from a key and a counter, or from a generator's variable."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import dtypes, errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.random import bounded_normal, choices, counts, gamma, normal, streams, uniform
from tenfold._src.ops.random.sampler import Sampler, draw
from tenfold._src.ops.random.streams import Source
from tenfold._src.ops.resource import variables
from tenfold._src.tf_ops.seeds import op_seed
from tenfold._src.tf_ops.table import entry, known

_PHILOX = streams.Algorithm.PHILOX.value


def _keyed(key: Tensor, counter: Tensor, algorithm: Tensor) -> Source:
    streams.require_philox(known(algorithm))
    stream = tf.ensure_shape(tf.bitcast(tf.concat([counter[:2], key], 0), dtypes.int64), [3])
    return lambda kind, extent, blocks: stream


def _generator(handle: Tensor, algorithm: Tensor) -> Source:
    streams.require_philox(known(algorithm))

    def source(kind: Hashable, extent: Callable[[], Tensor], blocks: int) -> Tensor:
        sizes = extent()
        with variables.WRITE_LOCK:
            state = variables.read(handle)
            variables.assign(handle, apply(streams.AdvanceStream, state, sizes, blocks=blocks))
        return state if state.dims == (3,) else tf.reshape(state[:3], [3])

    return source


def _sampler(op: type[Sampler], stateful: str | None, stateless: str, generator: str) -> None:
    """Declare the ops that draw from `op` in each way. The only parameters that they have are bounds of integers."""

    def sample(source: Source, shape: Tensor, bounds: Sequence[Tensor], dtype: DType | None) -> Tensor:
        return draw(op, source, shape, dtype or bounds[0].dtype, *bounds)

    def from_seeds(shape: Tensor, *bounds: Tensor, seed: int, seed2: int, dtype: DType | None = None) -> Tensor:
        return sample(streams.stateful_source(op_seed(seed, seed2)), shape, bounds, dtype)

    @entry(stateless)
    def from_seed(shape: Tensor, seed: Tensor, *bounds: Tensor, dtype: DType) -> Tensor:
        return sample(streams.stateless_source(seed), shape, bounds, dtype)

    @entry(f"{stateless}V2")
    def from_key(shape: Tensor, key: Tensor, counter: Tensor, alg: Tensor, *bounds: Tensor, dtype: DType) -> Tensor:
        return sample(_keyed(key, counter, alg), shape, bounds, dtype)

    @entry(generator)
    def from_generator(handle: Tensor, alg: Tensor, shape: Tensor, *bounds: Tensor, dtype: DType) -> Tensor:
        return sample(_generator(handle, alg), shape, bounds, dtype)

    if stateful:
        entry(stateful)(from_seeds)


_sampler(uniform.RandomUniform, "RandomUniform", "StatelessRandomUniform", "StatefulUniform")
_sampler(uniform.RandomIntegers, "RandomUniformInt", "StatelessRandomUniformInt", "StatefulUniformInt")
_sampler(uniform.RandomBits, None, "StatelessRandomUniformFullInt", "StatefulUniformFullInt")
_sampler(normal.RandomNormal, "RandomStandardNormal", "StatelessRandomNormal", "StatefulStandardNormalV2")
_sampler(normal.RandomTruncatedNormal, "TruncatedNormal", "StatelessTruncatedNormal", "StatefulTruncatedNormal")


@entry("RngReadAndSkip", "RngSkip")
def read_and_skip(handle: Tensor, algorithm: Tensor, count: Tensor) -> Tensor:
    return _generator(handle, algorithm)(None, lambda: tf.cast(count, dtypes.uint64), streams.BLOCKS_PER_ELEMENT)


@entry("StatelessRandomGetAlg")
def algorithm() -> Tensor:
    return tf.constant(_PHILOX)


@entry("StatelessRandomGetKeyCounter")
def key_and_counter(seed: Tensor) -> tuple[Tensor, Tensor]:
    stream = tf.bitcast(apply(streams.StatelessStream, seed), dtypes.uint64)
    return stream[2:], stream[:2]


@entry("StatelessRandomGetKeyCounterAlg")
def key_counter_and_algorithm(seed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return *key_and_counter(seed), algorithm()


@entry("NonDeterministicInts")
def non_deterministic(shape: Tensor, *, dtype: DType) -> Tensor:
    return draw(uniform.RandomBits, lambda *_: apply(streams.Entropy, count=3), shape, dtype)


@entry("Multinomial")
def categorical(logits: Tensor, count: Tensor, *, seed: int, seed2: int, output_dtype: DType) -> Tensor:
    return tf.random.categorical(logits, count, output_dtype, op_seed(seed, seed2))


@entry("StatelessMultinomial")
def stateless_categorical(logits: Tensor, count: Tensor, seed: Tensor, *, output_dtype: DType) -> Tensor:
    return tf.random.stateless_categorical(logits, count, seed, output_dtype)


@entry("RandomShuffle")
def shuffle(x: Tensor, *, seed: int, seed2: int) -> Tensor:
    return tf.random.shuffle(x, op_seed(seed, seed2))


@entry("StatelessShuffle")
def stateless_shuffle(x: Tensor, key: Tensor, counter: Tensor, alg: Tensor) -> Tensor:
    return choices.draw_shuffle(_keyed(key, counter, alg), x)


@entry("RandomGamma")
def gamma_(shape: Tensor, alpha: Tensor, *, seed: int, seed2: int) -> Tensor:
    return tf.random.gamma(shape, alpha, dtype=alpha.dtype, seed=op_seed(seed, seed2))


@entry("StatelessRandomGammaV2")
def stateless_gamma(shape: Tensor, seed: Tensor, alpha: Tensor) -> Tensor:
    return draw(gamma.RandomGamma, streams.stateless_source(seed), shape, alpha.dtype, alpha)


@entry("StatelessRandomGammaV3")
def keyed_gamma(shape: Tensor, key: Tensor, counter: Tensor, alg: Tensor, alpha: Tensor) -> Tensor:
    return draw(gamma.RandomGamma, _keyed(key, counter, alg), shape, alpha.dtype, alpha)


entry("RandomGammaGrad")(functools.partial(apply, gamma.GammaSampleSlope))


@entry("RandomPoissonV2")
def poisson(shape: Tensor, rate: Tensor, *, seed: int, seed2: int, dtype: DType) -> Tensor:
    return tf.random.poisson(shape, rate, dtype, op_seed(seed, seed2))


@entry("StatelessRandomPoisson")
def stateless_poisson(shape: Tensor, seed: Tensor, rate: Tensor, *, dtype: DType) -> Tensor:
    return tf.random.stateless_poisson(shape, seed, rate, dtype)


@entry("StatelessRandomBinomial")
def stateless_binomial(shape: Tensor, seed: Tensor, trials: Tensor, chance: Tensor, *, dtype: DType) -> Tensor:
    return tf.random.stateless_binomial(shape, seed, trials, chance, dtype)


@entry("StatefulRandomBinomial")
def binomial(handle: Tensor, alg: Tensor, shape: Tensor, trials: Tensor, chance: Tensor, *, dtype: DType) -> Tensor:
    return counts.draw_binomial(_generator(handle, alg), shape, trials, chance, dtype)


entry("StatelessParameterizedTruncatedNormal")(tf.random.stateless_parameterized_truncated_normal)


@entry("ParameterizedTruncatedNormal")
def bounded_normal_(shape: Tensor, *parameters: Tensor, seed: int, seed2: int) -> Tensor:
    """Each parameter is a scalar, or has an element for each entry of the first axis."""
    by_row = tf.concat([[-1], tf.ones_like(shape[1:], dtypes.int32)], 0)
    level = tf.random.uniform(shape, dtype=dtypes.float64, seed=op_seed(seed, seed2))
    columns = [tf.broadcast_to(tf.reshape(each, by_row), shape) for each in parameters]
    return apply(bounded_normal.BoundedNormalQuantile, *columns, level)


@entry("SobolSample")
def sobol(axes: Tensor, count: Tensor, skip: Tensor, *, dtype: DType) -> Tensor:
    return tf.math.sobol_sample(known(axes), known(count), known(skip), dtype)


def _candidates(function: Callable[..., Any]) -> Callable[..., Any]:
    def sample(
        labels: Tensor, *, num_true: int, num_sampled: int, unique: bool, range_max: int, seed: int, seed2: int
    ) -> Any:
        return function(labels, num_true, num_sampled, unique, range_max, op_seed(seed, seed2))

    return sample


entry("UniformCandidateSampler")(_candidates(tf.random.uniform_candidate_sampler))
entry("LogUniformCandidateSampler")(_candidates(tf.random.log_uniform_candidate_sampler))


@entry("FixedUnigramCandidateSampler")
def unigram_candidates(
    labels: Tensor,
    *,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    vocab_file: str,
    distortion: float,
    num_reserved_ids: int,
    num_shards: int,
    shard: int,
    unigrams: Sequence[float],
    seed: int,
    seed2: int,
) -> Any:
    if vocab_file or (num_shards, shard) != (1, 0):
        raise errors.UnimplementedError(None, None, "FixedUnigramCandidateSampler takes no `vocab_file` and no shards.")
    odds = {"distortion": distortion, "num_reserved_ids": num_reserved_ids, "unigrams": unigrams}
    sample = tf.random.fixed_unigram_candidate_sampler
    return sample(labels, num_true, num_sampled, unique, range_max, seed=op_seed(seed, seed2), **odds)  # type: ignore[arg-type]


@entry("AllCandidateSampler")
def all_candidates(labels: Tensor, *, num_true: int, num_sampled: int, unique: bool) -> Any:
    return tf.random.all_candidate_sampler(labels, num_true, num_sampled, unique)


@entry("ComputeAccidentalHits")
def accidental_hits(labels: Tensor, sampled: Tensor, *, num_true: int) -> Any:
    return tf.nn.compute_accidental_hits(labels, sampled, num_true)
