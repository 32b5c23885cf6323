"""How well chains have mixed. The draws are in the first axis, and a nest of states gives a nest of results."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.probability.mcmc._kernel import for_each_part, like, parts_of, per_chain
from tenfold.probability.stats import auto_correlation


def effective_sample_size(
    states: Any,
    filter_threshold: Any = 0.0,
    filter_beyond_lag: Any = None,
    filter_beyond_positive_pairs: Any = False,
    cross_chain_dims: Any = None,
    validate_args: bool = False,
    name: str | None = None,
) -> Any:
    """How many independent draws would estimate the mean as well as these do.

    Autocorrelations count up to the first that is under `filter_threshold` or, with `filter_beyond_positive_pairs`,
    the first pair whose sum is negative. The chains in the axes `cross_chain_dims` are pooled, and their
    disagreement counts against them.
    """
    parts = parts_of(states)
    settings = {
        "filter_threshold": filter_threshold,
        "filter_beyond_lag": filter_beyond_lag,
        "filter_beyond_positive_pairs": filter_beyond_positive_pairs,
    }
    columns = [for_each_part(value, parts, label) for label, value in settings.items()]
    one_for_each = tf.nest.is_nested(states) and tf.nest.is_nested(cross_chain_dims)
    if one_for_each and len(cross_chain_dims) != len(parts):
        raise ValueError(f"`cross_chain_dims` needs an item for each of the {len(parts)} parts of `states`.")
    if one_for_each and isinstance(cross_chain_dims, dict):
        cross_chain_dims = [cross_chain_dims[key] for key in sorted(cross_chain_dims)]
    chain_axes = cross_chain_dims if one_for_each else [cross_chain_dims] * len(parts)
    return like(states, list(map(_effective_size, parts, *columns, chain_axes)))


def _effective_size(draws: tf.Tensor, threshold: Any, max_lag: Any, by_pairs: bool, chain_axes: Any) -> tf.Tensor:
    count = total = tf.cast(tf.shape(draws)[0], draws.dtype)
    covariance = auto_correlation(draws, 0, max_lag, normalize=False)
    if chain_axes is None:
        correlation = covariance / covariance[0]
    else:
        means = tf.reduce_mean(draws, 0, keepdims=True)
        covariance, chains = tf.reduce_mean(covariance, chain_axes), _count(draws, chain_axes, 2, "chains")
        between = tf.math.reduce_variance(means, chain_axes) * chains / (chains - 1)
        correlation, total = (covariance + between) / (covariance[0] + between), count * chains
    lags = tf.shape(correlation)[0]
    terms = correlation * per_chain(1 - tf.cast(tf.range(lags), draws.dtype) / count, correlation)
    if by_pairs:
        correlation, terms = (x[: lags - 1 : 2] + x[1::2] for x in (correlation, terms))
        threshold = 0
    if threshold is not None:
        has_fallen = tf.cumsum(tf.cast(correlation < threshold, tf.int32), 0) > 0
        terms = tf.where(has_fallen, tf.zeros([], terms.dtype), terms)
    return total / (2 * tf.reduce_sum(terms, 0) - 1)


def potential_scale_reduction(
    chains_states: Any,
    independent_chain_ndims: int = 1,
    split_chains: bool = False,
    validate_args: bool = False,
    name: str | None = None,
) -> Any:
    """R-hat of Brooks and Gelman (1998), as a ratio of variances. It nears 1 as the chains come to agree.

    The chains are in the axes after the first. `split_chains` compares the halves of each chain too.
    """
    if independent_chain_ndims < 1:
        raise ValueError(f"`independent_chain_ndims` must be at least 1, but is {independent_chain_ndims}.")

    def reduction(draws: tf.Tensor) -> tf.Tensor:
        if len(draws.shape) <= independent_chain_ndims:
            raise ValueError(
                f"The states must have an axis of draws and then the chains, but have shape {draws.shape}."
            )
        _count(draws, 0, 4 if split_chains else 2, "draws")
        if split_chains:
            half = tf.shape(draws)[0] // 2
            draws = tf.stack([draws[:half], draws[half : 2 * half]], 1)
        axes = list(range(independent_chain_ndims + split_chains))
        means = tf.reduce_mean(draws, 0)
        n, m = _count(draws, 0, 2, "draws"), _count(means, axes, 2, "chains")
        between = tf.math.reduce_variance(means, axes) * m / (m - 1)
        within = tf.reduce_mean(tf.math.reduce_variance(draws, 0), axes) * n / (n - 1)
        return (m + 1) / m * ((n - 1) / n + between / within) - (n - 1) / (m * n)

    return like(chains_states, list(map(reduction, parts_of(chains_states))))


def _count(x: tf.Tensor, axes: Any, least: int, what: str) -> tf.Tensor:
    count = tf.reduce_prod(tf.stack([tf.shape(x)[axis] for axis in tf.nest.flatten(axes)]))
    message = f"At least {least} {what} are needed."
    if (known := tf.get_static_value(count)) is not None and known < least:
        raise ValueError(f"{message} The states have {known}.")
    tf.debugging.assert_greater_equal(count, least, message)
    return tf.cast(count, x.dtype)
