"""`Distribution`: the public methods, and the hooks behind them that subclasses define."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import tenfold as tf

_DIVERGENCES: dict[tuple[type, type], Callable[..., Any]] = {}


@dataclasses.dataclass(frozen=True, eq=False)
class ReparameterizationType:
    """Whether gradients flow from a distribution's samples to its parameters."""

    rep_type: str


FULLY_REPARAMETERIZED = ReparameterizationType("FULLY_REPARAMETERIZED")
NOT_REPARAMETERIZED = ReparameterizationType("NOT_REPARAMETERIZED")

# For a method whose hook a class lacks: the other hooks from which it follows, and how.
_DERIVED: dict[str, dict[str, Callable[[Any], Any]]] = {
    "prob": {"log_prob": lambda x: tf.exp(x)},
    "log_prob": {"prob": lambda x: tf.math.log(x)},
    "cdf": {"log_cdf": lambda x: tf.exp(x)},
    "log_cdf": {"cdf": lambda x: tf.math.log(x)},
    "survival_function": {"cdf": lambda x: 1.0 - x, "log_cdf": lambda x: 1.0 - tf.exp(x)},
    "log_survival_function": {"cdf": lambda x: tf.math.log1p(-x), "log_cdf": lambda x: tf.math.log1p(-tf.exp(x))},
    "variance": {"stddev": lambda x: tf.square(x)},
    "stddev": {"variance": lambda x: tf.sqrt(x)},
}


def _computed(distribution: Distribution, method: str, *values: Any) -> Any:
    for hook, finish in {method: lambda x: x, **_DERIVED.get(method, {})}.items():
        if hasattr(distribution, f"_{hook}"):
            return finish(getattr(distribution, f"_{hook}")(*values))
    raise NotImplementedError(f"`{method}` is not implemented for {type(distribution).__name__}.")


def _of_value(method: str) -> Callable[..., Any]:
    def compute(self: Distribution, value: Any, name: str = method) -> Any:
        return _computed(self, method, tf.convert_to_tensor(value, dtype_hint=self.dtype))

    return compute


def _statistic(method: str) -> Callable[..., Any]:
    def compute(self: Distribution, name: str = method) -> Any:
        return _computed(self, method)

    return compute


class Distribution:
    """A batch of distributions. A sample has the shape `sample_shape + batch_shape + event_shape`.

    A subclass defines `_sample_n`, and those that it can of the public methods, each after an underscore.
    """

    def __init__(
        self,
        dtype: Any,
        reparameterization_type: Any,
        validate_args: bool,
        allow_nan_stats: bool,
        parameters: Mapping[str, Any] | None = None,
        graph_parents: Any = None,
        name: str | None = None,
    ) -> None:
        self._dtype, self._reparameterization_type = dtype, reparameterization_type
        self._validate_args, self._allow_nan_stats = validate_args, allow_nan_stats
        self._parameters, self._name = parameters or {}, (name or type(self).__name__).removesuffix("/") + "/"

    name = property(lambda self: self._name)
    dtype = property(lambda self: self._dtype)
    reparameterization_type = property(lambda self: self._reparameterization_type)
    validate_args = property(lambda self: self._validate_args)
    allow_nan_stats = property(lambda self: self._allow_nan_stats)
    batch_shape = property(lambda self: tf.TensorShape(self._batch_shape()))
    event_shape = property(lambda self: tf.TensorShape(self._event_shape()))

    prob, log_prob, cdf, log_cdf, quantile = map(_of_value, ("prob", "log_prob", "cdf", "log_cdf", "quantile"))
    survival_function, log_survival_function = map(_of_value, ("survival_function", "log_survival_function"))
    mean, mode, entropy = map(_statistic, ("mean", "mode", "entropy"))
    variance, stddev, covariance = map(_statistic, ("variance", "stddev", "covariance"))

    @property
    def parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return {key: value for key, value in self._parameters.items() if key != "self" and not key.startswith("__")}

    def copy(self, **override_parameters_kwargs: Any) -> Distribution:
        return type(self)(**self.parameters | override_parameters_kwargs)

    @classmethod
    def param_shapes(cls, sample_shape: Any, name: str = "DistributionParamShapes") -> dict[str, Any]:
        """The shapes of the parameters that give samples of this shape."""
        return cls._param_shapes(sample_shape)

    @classmethod
    def param_static_shapes(cls, sample_shape: Any) -> dict[str, Any]:
        shapes = cls.param_shapes(tf.TensorShape(sample_shape).as_list())
        return {key: tf.TensorShape(tf.get_static_value(shape)) for key, shape in shapes.items()}

    @classmethod
    def _param_shapes(cls, sample_shape: Any) -> dict[str, Any]:
        raise NotImplementedError(f"`param_shapes` is not implemented for {cls.__name__}.")

    def _batch_shape(self) -> Any:
        return None

    def _event_shape(self) -> Any:
        return None

    def _shape_tensor(self, shape: Any, method: str) -> Any:
        return tf.constant(shape.as_list(), tf.int32) if shape.is_fully_defined() else _computed(self, method)

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Any:
        return self._shape_tensor(self.batch_shape, "batch_shape_tensor")

    def event_shape_tensor(self, name: str = "event_shape_tensor") -> Any:
        return self._shape_tensor(self.event_shape, "event_shape_tensor")

    def is_scalar_batch(self, name: str = "is_scalar_batch") -> Any:
        return tf.equal(tf.size(self.batch_shape_tensor()), 0)

    def is_scalar_event(self, name: str = "is_scalar_event") -> Any:
        return tf.equal(tf.size(self.event_shape_tensor()), 0)

    def sample(self, sample_shape: Any = (), seed: Any = None, name: str = "sample") -> Any:
        sizes = tf.reshape(tf.convert_to_tensor(sample_shape, tf.int32), [-1])
        known = tf.get_static_value(sizes)
        draws = _computed(self, "sample_n", tf.reduce_prod(sizes), seed)
        draws = tf.reshape(draws, tf.concat([sizes, tf.shape(draws)[1:]], 0))
        leading = tf.TensorShape(known if known is not None or sizes.shape[0] is None else [None] * sizes.shape[0])
        draws.set_shape(leading.concatenate(self.batch_shape).concatenate(self.event_shape))
        return draws

    def kl_divergence(self, other: Distribution, name: str = "kl_divergence") -> Any:
        return kl_divergence(self, other, self.allow_nan_stats)

    def cross_entropy(self, other: Distribution, name: str = "cross_entropy") -> Any:
        return self.entropy() + self.kl_divergence(other)

    def __repr__(self) -> str:
        shapes = f"batch_shape={self.batch_shape} event_shape={self.event_shape}"
        return f"<tf.compat.v1.distributions.{type(self).__name__} {self.name!r} {shapes}>"


class Family(Distribution):
    """One whose parameters are tensors of one dtype, each an attribute. `_spread` has the batch's and event's shape."""

    # Whether the last axis of the parameters is no part of the batch, and whether it is the event's.
    _takes_vectors = _draws_vectors = False
    _shaped: tuple[str, ...] = ()

    def _keep(
        self, given: Mapping[str, Any], *names: str, positive: str = "", draws: Any = None, has_gradients: bool = True
    ) -> None:
        """Takes the constructor's `locals()`. `draws` is the dtype of samples, if not that of the parameters."""
        dtype = next((given[name].dtype for name in names if hasattr(given[name], "dtype")), None)
        kind = FULLY_REPARAMETERIZED if has_gradients else NOT_REPARAMETERIZED
        values = {name: tf.convert_to_tensor(given[name], dtype) for name in names}
        self._real = tf.debugging.assert_same_float_dtype(list(values.values()))
        options = given["validate_args"], given["allow_nan_stats"]
        super().__init__(tf.as_dtype(draws or self._real), kind, *options, given, name=given["name"])
        for name, value in values.items():
            holds = name in positive.split() and (lambda x: x > 0)
            setattr(self, name, self._checked(value, holds, f"`{name}` must be positive"))
        self._spread: Any = sum(tf.zeros_like(getattr(self, name)) for name in names)

    def _checked(self, x: Any, holds: Any, message: str) -> Any:
        """`x`, which with `validate_args` must pass the test `holds`."""
        if not (self.validate_args and holds):
            return x
        return asserted(x, holds(x), f"{message}.")

    def _defined(self, where: Any, value: Any, statistic: str) -> Any:
        """A statistic is NaN, or else an error, where it has no value."""
        if self.allow_nan_stats:
            return tf.where(where, value + self._spread, tf.constant(float("nan"), self._real))
        return asserted(value + self._spread, where, f"The {statistic} is not defined for these parameters.")

    @classmethod
    def _param_shapes(cls, sample_shape: Any) -> dict[str, Any]:
        shape = tf.convert_to_tensor(sample_shape, tf.int32)
        return dict.fromkeys(cls._shaped, shape) or super()._param_shapes(shape)

    def _batch_shape(self) -> Any:
        return self._spread.shape[:-1] if self._takes_vectors else self._spread.shape

    def _batch_shape_tensor(self) -> Any:
        return tf.shape(self._spread)[:-1] if self._takes_vectors else tf.shape(self._spread)

    def _event_shape(self) -> Any:
        return self._spread.shape.with_rank_at_least(1)[-1:] if self._draws_vectors else []

    def _event_shape_tensor(self) -> Any:
        return tf.shape(self._spread)[-1:]

    def _draws_shape(self, n: Any) -> Any:
        return tf.concat([[n], self.batch_shape_tensor()], 0)

    def _gamma_draws(self, n: Any, concentration: Any, seed: Any, rate: Any = None) -> Any:
        return tf.random.gamma([n], concentration + self._spread, rate, self._real, seed)


def asserted(x: Any, condition: Any, message: str) -> Any:
    with tf.control_dependencies([tf.debugging.Assert(tf.reduce_all(condition), [message])]):
        return tf.identity(x)


def second_seed(seed: int | None, salt: str) -> int | None:
    """The seed that TensorFlow gives the second of two draws."""
    digest = hashlib.md5(f"{seed}{salt}".encode(), usedforsecurity=False).hexdigest()
    return None if seed is None else int(digest[:8], 16) & 0x7FFFFFFF


class RegisterKL:
    """A decorator for the function `(a, b, name=None)` that gives the divergence between objects of two classes."""

    def __init__(self, dist_cls_a: type, dist_cls_b: type) -> None:
        self._key = dist_cls_a, dist_cls_b

    def __call__(self, kl_fn: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(kl_fn):
            raise TypeError(f"`kl_fn` must be callable, but is {kl_fn!r}.")
        if _DIVERGENCES.setdefault(self._key, kl_fn) is not kl_fn:
            raise ValueError(f"A divergence of {self._key[0].__name__} from {self._key[1].__name__} is registered.")
        return kl_fn


def kl_divergence(
    distribution_a: Distribution, distribution_b: Distribution, allow_nan_stats: bool = True, name: str | None = None
) -> Any:
    """The Kullback-Leibler divergence, by the formula that is registered for the nearest pair of classes."""
    first, second = type(distribution_a), type(distribution_b)
    pairs = [(i + j, i, (a, b)) for i, a in enumerate(first.__mro__) for j, b in enumerate(second.__mro__)]
    if not (known := [each for each in pairs if each[2] in _DIVERGENCES]):
        raise NotImplementedError(f"No divergence of {first.__name__} from {second.__name__} is registered.")
    found = _DIVERGENCES[min(known)[2]](distribution_a, distribution_b, name=name)
    return found if allow_nan_stats else asserted(found, ~tf.math.is_nan(found), "The divergence is NaN.")
