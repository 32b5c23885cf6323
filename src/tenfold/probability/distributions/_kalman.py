"""Filtering, smoothing and simulating a linear Gaussian system that is given as plain tensors.

Vectors are columns, so that everything is a batch of matrices. Covariances do not depend on the data, and so are
computed once for all the series that share a model and a mask. The loops carry only what one step needs from the
step before. All else is computed afterwards for every step at once, with time in axis -3.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability import _seeds, _shapes
from tenfold.probability._shapes import Sizes

Tensor = tf.Tensor


class Linear(NamedTuple):
    """The random map `x -> matrix @ x + shift + root @ standard_normal`."""

    matrix: Tensor
    shift: Tensor
    root: Tensor


class System(NamedTuple):
    """A model. A map that is `varying` has a leading axis of time, and the prior is `mean + root @ standard_normal`."""

    mean: Tensor
    root: Tensor
    transition: Linear
    observation: Linear
    varying: tuple[bool, bool]


class Moments(NamedTuple):
    mean: Tensor
    cov: Tensor


class _Map(NamedTuple):
    """A `Linear`, with the covariance of its noise."""

    matrix: Tensor
    shift: Tensor
    cov: Tensor

    @classmethod
    def of(cls, linear: Linear) -> _Map:
        return cls(linear.matrix, linear.shift, _outer(linear.root, linear.root))

    def push(self, state: Moments) -> Moments:
        return Moments(self.matrix @ state.mean + self.shift, _outer(self.matrix @ state.cov, self.matrix) + self.cov)


class _Update:
    """What observing `x` says about a state. Where `missing` is true it says nothing."""

    def __init__(self, state: Moments, observation: _Map, x: Tensor, missing: Tensor | None) -> None:
        self.state, self.observation, self.missing = state, observation, missing
        self.cross = observation.matrix @ state.cov
        mean = observation.matrix @ state.mean + observation.shift
        self.expected = Moments(mean, _outer(self.cross, observation.matrix) + observation.cov)
        self.error = self._if_seen(x - mean)
        self.is_scalar = x.shape[-2] == 1
        cov = self.expected.cov
        if missing is not None:
            cov = tf.where(missing, tf.eye(tf.shape(cov)[-1], dtype=cov.dtype), cov)
        self.factor = cov if self.is_scalar else tf.linalg.cholesky(cov)

    def _if_seen(self, value: Tensor) -> Tensor:
        return value if self.missing is None else tf.where(self.missing, tf.zeros([], value.dtype), value)

    def solve(self, rhs: Tensor) -> Tensor:
        """`rhs`, divided on the left by the covariance of the observation."""
        return self._if_seen(rhs / self.factor if self.is_scalar else tf.linalg.cholesky_solve(self.factor, rhs))

    def filtered(self) -> Moments:
        gain_t = self.solve(self.cross)
        shrunk = self.state.cov - _inner(gain_t, self.cross)
        # Joseph's form, factored. This term is zero but for rounding, which it cancels where the state is observed.
        repair = _inner(gain_t, self.observation.cov) - _outer(shrunk, self.observation.matrix)
        return Moments(self.state.mean + _inner(gain_t, self.error), shrunk + repair @ gain_t)

    def log_likelihood(self) -> Tensor:
        """With two trailing axes of size 1."""
        if self.is_scalar:
            terms = self.error / self.factor * self.error + tf.math.log(self.factor)
        else:
            log_scales = tf.math.log(tf.linalg.diag_part(self.factor))[..., None]
            terms = tf.square(tf.linalg.triangular_solve(self.factor, self.error)) + 2 * log_scales
        return self._if_seen(-0.5 * tf.reduce_sum(terms + math.log(math.tau), -2, keepdims=True))


def _staged_in_float64(function: Callable[..., Any]) -> Any:
    """Variances that differ by more than float32 can resolve are common: a vague start beside a slow drift will do."""

    def cast(structure: Any, dtype: tf.DType) -> Any:
        def cast_leaf(x: Any) -> Any:
            return tf.cast(x, dtype) if tf.is_tensor(x) and x.dtype.is_floating else x

        return tf.nest.map_structure(cast_leaf, structure)

    @functools.wraps(function)
    def widened(*arguments: Any) -> Any:
        return cast(function(*cast(arguments, tf.float64)), arguments[0].mean.dtype)

    return tf.function(widened)


def _outer(a: Tensor, b: Tensor) -> Tensor:
    return tf.matmul(a, b, transpose_b=True)


def _inner(a: Tensor, b: Tensor) -> Tensor:
    return tf.matmul(a, b, transpose_a=True)


def _symmetric(cov: Tensor) -> Tensor:
    return cov if cov.shape[-1] == 1 else 0.5 * (cov + tf.linalg.matrix_transpose(cov))


def _time_first(x: Tensor) -> Tensor:
    rank = len(x.shape)
    return x if rank == 3 else tf.transpose(x, [rank - 3, *range(rank - 3), rank - 2, rank - 1])


def _time_last(x: Tensor) -> Tensor:
    rank = len(x.shape)
    return x if rank == 3 else tf.transpose(x, [*range(1, rank - 2), 0, rank - 2, rank - 1])


def _over_time(parts: Any, varying: bool) -> Any:
    """The parts of a map, laid out to broadcast against values that have time in axis -3."""
    return type(parts)(*[_time_last(part) if varying else tf.expand_dims(part, -3) for part in parts])


def with_batch(matrices: Tensor, batch: Sizes) -> Tensor:
    return _shapes.spread(matrices, batch + _shapes.sizes_of(matrices)[-2:])


def model_batch(system: System) -> Sizes:
    maps = zip((system.transition, system.observation), system.varying, strict=True)
    shapes = [_shapes.sizes_of(part)[int(varies) : -2] for linear, varies in maps for part in linear]
    return _shapes.broadcast(_shapes.sizes_of(system.mean)[:-2], _shapes.sizes_of(system.root)[:-2], *shapes)


def centred(system: System) -> System:
    """The same system with every mean zero."""
    maps = [each._replace(shift=tf.zeros_like(each.shift)) for each in (system.transition, system.observation)]
    return system._replace(mean=tf.zeros_like(system.mean), transition=maps[0], observation=maps[1])


def _scan(step: Callable[..., Any], start: Any, arguments: list[tuple[Any, bool]], reverse: bool = False) -> Any:
    """The states before and after each `step(state, *arguments)`. An argument marked true gives a row for each."""

    def turn(state: Any, rows: list[Any]) -> Any:
        remaining = iter(rows)
        return step(state, *[next(remaining) if varies else value for value, varies in arguments])

    after = tf.scan(turn, [value for value, varies in arguments if varies], start, reverse=reverse)

    def shifted(first: Tensor, rest: Tensor) -> Tensor:
        return tf.concat([rest, first[None]], 0)[1:] if reverse else tf.concat([first[None], rest], 0)[:-1]

    return tf.nest.map_structure(_time_last, (tf.nest.map_structure(shifted, start, after), after))


def _forward(system: System, x: Tensor, missing: Tensor | None) -> tuple[_Update, Moments]:
    """The update of every step, and the state that each then predicts. `missing` has the axes of `x`."""
    transition, observation = _Map.of(system.transition), _Map.of(system.observation)
    batch = model_batch(system)
    if missing is not None:
        # A missing value may be NaN, which would reach the gradient through any product.
        x, batch = tf.where(missing, tf.zeros([], x.dtype), x), _shapes.broadcast(batch, _shapes.sizes_of(missing)[:-3])
    mean = with_batch(system.mean, _shapes.broadcast(batch, _shapes.sizes_of(x)[:-3]))
    start = Moments(mean, with_batch(_outer(system.root, system.root), batch))

    def step(state: Moments, transition: _Map, observation: _Map, x: Tensor, missing: Tensor | None) -> Moments:
        mean, cov = transition.push(_Update(state, observation, x, missing).filtered())
        return Moments(mean, _symmetric(cov))

    data = [(_time_first(x), True), (None, False) if missing is None else (_time_first(missing), True)]
    before, after = _scan(step, start, [*zip((transition, observation), system.varying, strict=True), *data])
    return _Update(before, _over_time(observation, system.varying[1]), x, missing), after


@_staged_in_float64
def log_likelihood(system: System, x: Tensor, missing: Tensor | None) -> Tensor:
    """The log density of each whole series."""
    return tf.reduce_sum(_forward(system, x, missing)[0].log_likelihood(), [-3, -2, -1])


@_staged_in_float64
def filter_(system: System, x: Tensor, missing: Tensor | None) -> tuple[Tensor, Moments, Moments, Moments]:
    """For each step: the log likelihood, the filtered state, the next state, and what was expected to be observed."""
    update, predicted = _forward(system, x, missing)
    return update.log_likelihood()[..., 0, 0], update.filtered(), predicted, update.expected


@_staged_in_float64
def smooth(system: System, x: Tensor, missing: Tensor | None) -> Moments:
    """Each state given the whole series, by the modified Bryson-Frazier recursion.

    It inverts no covariance of the state, which is singular in a model such as a noiseless autoregression.
    """
    update, _ = _forward(system, x, missing)
    filtered, transition = update.filtered(), _over_time(system.transition, system.varying[0]).matrix
    weights = update.solve(update.observation.matrix)
    # How an error in one predicted state passes into the next.
    carry = transition - transition @ _inner(update.cross, weights)
    evidence = Moments(_inner(weights, update.error), _inner(weights, update.observation.matrix))

    def step(later: Moments, carry: Tensor, own: Moments) -> Moments:
        return Moments(own.mean + _inner(carry, later.mean), _symmetric(own.cov + _inner(carry, later.cov @ carry)))

    rows = tf.nest.map_structure(_time_first, (carry, evidence))
    nothing = Moments(*[tf.zeros(tf.shape(each)[1:], each.dtype) for each in rows[1]])
    later, _ = _scan(step, nothing, [(each, True) for each in rows], reverse=True)
    ahead = transition @ filtered.cov
    return Moments(filtered.mean + _inner(ahead, later.mean), filtered.cov - _inner(ahead, later.cov @ ahead))


@_staged_in_float64
def smooth_filtered(system: System, filtered: Moments, predicted: Moments) -> Moments:
    """Each state given the whole series, from the results of the filter alone, by Rauch, Tung and Striebel's pass."""
    transition = _over_time(system.transition, system.varying[0]).matrix
    gain_t = tf.linalg.cholesky_solve(tf.linalg.cholesky(predicted.cov), transition @ filtered.cov)

    def step(later: Moments, gain_t: Tensor, filtered: Moments, predicted: Moments) -> Moments:
        mean = filtered.mean + _inner(gain_t, later.mean - predicted.mean)
        return Moments(mean, filtered.cov + _inner(gain_t, (later.cov - predicted.cov) @ gain_t))

    last = Moments(*[each[..., -1, :, :] for each in predicted])
    rows = tf.nest.map_structure(_time_first, (gain_t, filtered, predicted))
    return _scan(step, last, [(each, True) for each in rows], reverse=True)[1]


@tf.function
def observe(system: System, states: Moments) -> Moments:
    """The observation of each step, given its state."""
    return _over_time(_Map.of(system.observation), system.varying[1]).push(states)


@tf.function
def simulate(system: System, batch: Sizes, steps: Any, seeds: list[Tensor]) -> tuple[Tensor, Tensor]:
    """Draws of the states and of the observations, given three seeds."""

    def noise(shift: Tensor, root: Tensor, sizes: Sizes, seed: Tensor) -> Tensor:
        return shift + root @ _seeds.normal((*sizes, _shapes.sizes_of(root)[-1], 1), root.dtype, seed)

    transition, observation = [_over_time(*each) for each in zip(system[2:4], system.varying, strict=True)]
    series = (*batch, steps)
    kicks = _time_first(noise(transition.shift, transition.root, series, seeds[0]))
    first = noise(system.mean, system.root, batch, seeds[1])
    arguments = [(system.transition.matrix, system.varying[0]), (kicks, True)]
    states, _ = _scan(lambda state, matrix, kick: matrix @ state + kick, first, arguments)
    return states, observation.matrix @ states + noise(observation.shift, observation.root, series, seeds[2])
