"""Distributions that first choose a component, and then draw from it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _seeds, _shapes
from tenfold.probability._parameters import ParameterProperties, arguments
from tenfold.probability._shapes import Sizes
from tenfold.probability.distributions._categorical import Categorical
from tenfold.probability.distributions._distribution import FULLY_REPARAMETERIZED, NOT_REPARAMETERIZED, Distribution
from tenfold.probability.distributions._transformed import sample_to_fill


class Weighted(Distribution):
    """Subclasses give results for all components at once, along an axis between those of the batch and the event."""

    def _chooser(self) -> Any:
        raise NotImplementedError

    def _of_values(self, method: str, x: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError

    def _of_components(self, statistic: str) -> tf.Tensor:
        raise NotImplementedError

    def _draw_all(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        raise NotImplementedError

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        (first, second), batch = _seeds.split_seed(seed), _shapes.batch_sizes(self)
        chosen, axis = sample_to_fill(self._chooser(), sizes, batch, second), len(sizes) + len(batch)
        return tf.gather(self._draw_all(sizes, first), tf.cast(chosen, tf.int32), axis=axis, batch_dims=axis)

    def _log_mixed(self, method: str, x: tf.Tensor) -> tf.Tensor:
        log_weights = tf.math.log_softmax(self._chooser().logits_parameter())
        return tf.reduce_logsumexp(self._of_values(method, x) + log_weights, -1)

    def _log_prob(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_mixed("log_prob", x)

    def _log_cdf(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_mixed("log_cdf", x)

    def _log_survival_function(self, x: tf.Tensor) -> tf.Tensor:
        return self._log_mixed("log_survival_function", x)

    def _average(self, values: tf.Tensor, rank: int, keepdims: bool = False) -> tf.Tensor:
        weights = self._chooser().probs_parameter()[(..., *[None] * rank)]
        return tf.reduce_sum(weights * values, -1 - rank, keepdims)

    def _deviations(self) -> tf.Tensor:
        means = self._of_components("mean")
        return means - self._average(means, len(self.event_shape), keepdims=True)

    def _mean(self) -> tf.Tensor:
        return self._average(self._of_components("mean"), len(self.event_shape))

    def _variance(self) -> tf.Tensor:
        return self._average(self._of_components("variance") + tf.square(self._deviations()), len(self.event_shape))

    def _covariance(self) -> tf.Tensor:
        if self.event_shape.rank != 1:
            self._lacks("covariance")
        gap = self._deviations()
        return self._average(self._of_components("covariance") + gap[..., :, None] * gap[..., None, :], 2)


def _require_chooser(chooser: Any, name: str, components: int | None) -> None:
    if not isinstance(chooser, Categorical):
        raise TypeError(f"`{name}` must be a Categorical, but got {chooser!r}.")
    classes = chooser._given().shape[-1]
    if None not in (classes, components) and classes != components:
        raise ValueError(f"`{name}` chooses among {classes} classes, but there are {components} components.")


class MixtureSameFamily(Weighted):
    """`mixture_distribution` chooses along the last batch axis of `components_distribution`.

    With `reparameterize`, samples of a scalar mixture have gradients for the weights too.
    """

    def __init__(
        self,
        mixture_distribution: Any,
        components_distribution: Any,
        reparameterize: bool = False,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MixtureSameFamily",
    ) -> None:
        given, components = arguments(locals()), components_distribution
        if components.batch_shape.rank == 0:
            raise ValueError("`components_distribution` needs a batch axis, along which its components lie.")
        _require_chooser(mixture_distribution, "mixture_distribution", components.batch_shape[-1])
        if reparameterize and components.reparameterization_type != FULLY_REPARAMETERIZED:
            raise ValueError("A mixture can be reparameterised only if its components are.")
        if reparameterize and components.event_shape.rank != 0:
            raise NotImplementedError("`reparameterize=True` is supported only for components with scalar events.")
        self._mixture_distribution, self._components_distribution = mixture_distribution, components
        kind = FULLY_REPARAMETERIZED if reparameterize else NOT_REPARAMETERIZED
        super().__init__(components.dtype, kind, validate_args, allow_nan_stats, given, name=name)
        self._batch_shape()

    mixture_distribution = property(lambda self: self._mixture_distribution)
    components_distribution = property(lambda self: self._components_distribution)

    @classmethod
    def _parameter_properties(cls, dtype: Any, num_classes: Any = None) -> dict[str, ParameterProperties]:
        return {
            "mixture_distribution": ParameterProperties(is_tensor=False),
            "components_distribution": ParameterProperties(1, is_tensor=False),
        }

    def _event_shape(self) -> Any:
        return self._components_distribution.event_shape

    def _event_shape_tensor(self) -> Any:
        return self._components_distribution.event_shape_tensor()

    def _value_dtype(self) -> Any:
        return self._components_distribution._value_dtype()

    def _chooser(self) -> Any:
        return self._mixture_distribution

    def _of_values(self, method: str, x: tf.Tensor) -> tf.Tensor:
        return getattr(self._components_distribution, method)(tf.expand_dims(x, -1 - len(self.event_shape)))

    def _of_components(self, statistic: str) -> tf.Tensor:
        return getattr(self._components_distribution, statistic)()

    def _draw_all(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        components = self._components_distribution
        return sample_to_fill(components, sizes, _shapes.batch_sizes(self) + _shapes.batch_sizes(components)[-1:], seed)

    def _sample(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        x = super()._sample(sizes, seed)
        if self._reparameterization_type != FULLY_REPARAMETERIZED:
            return x
        # The draw moves with the parameters so that its quantile stays the same.
        x = tf.stop_gradient(x)
        level = self._cdf(x)
        return x - tf.math.divide_no_nan(level - tf.stop_gradient(level), tf.stop_gradient(self._prob(x)))

    def _default_event_space_bijector(self) -> Any:
        bijector = self._components_distribution.experimental_default_event_space_bijector()
        if bijector is not None and bijector.experimental_batch_shape(y_event_ndims=len(self.event_shape)).rank:
            self._lacks("experimental_default_event_space_bijector")
        return bijector


class Mixture(Weighted):
    """`cat` chooses among a list of distributions, which may be of different classes."""

    def __init__(
        self,
        cat: Any,
        components: Sequence[Any],
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Mixture",
    ) -> None:
        given = arguments(locals())
        if not isinstance(components, list | tuple) or not all(isinstance(each, Distribution) for each in components):
            raise TypeError(f"`components` must be a list of distributions, but got {components!r}.")
        _require_chooser(cat, "cat", len(components))
        first = components[0]
        for each in components:
            if each.dtype != first.dtype:
                raise TypeError(
                    f"The components must have one dtype, but have {first.dtype.name} and {each.dtype.name}."
                )
            if not each.event_shape.is_compatible_with(first.event_shape):
                raise ValueError(f"The components' event shapes differ: {first.event_shape} and {each.event_shape}.")
            if not each.batch_shape.is_compatible_with(cat.batch_shape):
                raise ValueError(
                    f"A component has the batch shape {each.batch_shape}, but `cat` has {cat.batch_shape}."
                )
        self._cat, self._components = cat, list(components)
        super().__init__(first.dtype, NOT_REPARAMETERIZED, validate_args, allow_nan_stats, given, name=name)

    cat = property(lambda self: self._cat)
    components = property(lambda self: self._components)
    num_components = property(lambda self: len(self._components))

    def _batch_shape(self) -> Any:
        return self._cat.batch_shape

    def _batch_shape_tensor(self) -> Any:
        return self._cat.batch_shape_tensor()

    def _event_shape(self) -> Any:
        return self._components[0].event_shape

    def _event_shape_tensor(self) -> Any:
        return self._components[0].event_shape_tensor()

    def _chooser(self) -> Any:
        return self._cat

    def _of_values(self, method: str, x: tf.Tensor) -> tf.Tensor:
        return tf.stack([getattr(each, method)(x) for each in self._components], -1)

    def _of_components(self, statistic: str) -> tf.Tensor:
        return tf.stack([getattr(each, statistic)() for each in self._components], len(self.batch_shape))

    def _default_event_space_bijector(self) -> Any:
        return None

    def _draw_all(self, sizes: Sizes, seed: Any) -> tf.Tensor:
        pairs = zip(self._components, _seeds.split_seed(seed, len(self._components)), strict=True)
        return tf.stack([each.sample(sizes, own) for each, own in pairs], len(sizes) + len(self.batch_shape))
