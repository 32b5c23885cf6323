"""A joint distribution in which some variables are observed, and the bijector onto the support of the others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes, _structures, bijectors
from tenfold.probability.distributions._joint_coroutine import struct_tuple
from tenfold.probability.distributions._joint_run import as_value_of


class JointDistributionPinned(tf.Module):
    """The unnormalised posterior of the variables of `distribution` that are not given."""

    def __init__(self, distribution: Any, *pins: Any, name: str | None = None, **named_pins: Any) -> None:
        super().__init__(name)
        self._distribution, self._names = distribution, distribution._names()
        given = distribution._complete(pins, named_pins) if pins or named_pins else []
        if len(given) > len(self._names):
            raise ValueError(f"The model has {len(self._names)} variables, but {len(given)} values were given.")
        self._pins = {name: value for name, value in zip(self._names, given, strict=False) if value is not None}
        self._free = [name for name in self._names if name not in self._pins]

    distribution = property(lambda self: self._distribution)
    pins = property(lambda self: dict(self._pins))
    dtype = property(lambda self: self._unpinned(self._distribution.dtype))
    event_shape = property(lambda self: self._unpinned(self._distribution.event_shape))

    @property
    def batch_shape(self) -> Any:
        shape = self._distribution.batch_shape
        return self._unpinned(shape) if tf.nest.is_nested(shape) else shape

    def event_shape_tensor(self) -> Any:
        return self._unpinned(self._distribution.event_shape_tensor())

    def batch_shape_tensor(self) -> Any:
        shape = self._distribution.batch_shape_tensor()
        return self._unpinned(shape) if tf.nest.is_nested(shape) else shape

    def sample_unpinned(self, sample_shape: Any = (), seed: Any = None) -> Any:
        """Draws from the prior, in which only what comes after a pinned variable is affected by it."""
        return self._unpinned(self._distribution.sample(sample_shape, seed, **self._pins))

    def unnormalized_log_prob(self, *args: Any, **kwargs: Any) -> tf.Tensor:
        """The joint log density of the pins and of the other variables, given as a structure or one by one."""
        return self._distribution.log_prob(**self._pins, **self._named(args, kwargs))

    log_prob = unnormalized_log_prob

    def experimental_pin(self, *args: Any, **kwargs: Any) -> JointDistributionPinned:
        return JointDistributionPinned(self._distribution, **self._pins, **self._named(args, kwargs))

    def experimental_default_event_space_bijector(self) -> Any:
        return _OntoSupport(self)

    def _named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        if len(args) == 1 and not kwargs:
            whole = args[0]._asdict() if hasattr(args[0], "_asdict") else args[0]
            if isinstance(whole, Mapping):
                return dict(whole)
            if isinstance(whole, list | tuple) and len(whole) == len(self._free):
                args = whole
        if len(args) > len(self._free):
            raise ValueError(f"The variables that are not pinned are {self._free}, but {len(args)} values were given.")
        return {**dict(zip(self._free, args, strict=False)), **kwargs}

    def _unpinned(self, whole: Any) -> Any:
        if not self._pins:
            return whole
        named = dict(zip(self._names, self._distribution._model_flatten(whole), strict=True))
        values = [named[name] for name in self._free]
        if isinstance(whole, Mapping):
            return type(whole)(zip(self._free, values, strict=True))  # type: ignore[call-arg]
        return struct_tuple(tuple(self._free))(*values) if hasattr(whole, "_fields") else type(whole)(values)


class _OntoSupport(bijectors.JointMap):
    """It runs the model at each use, since one variable's support can depend on another's value."""

    def __init__(self, pinned: JointDistributionPinned) -> None:
        self._pinned, joint = pinned, pinned.distribution
        found = [_bijector_of(each) for each in joint._prototypes()]
        super().__init__(pinned._unpinned(joint._model_unflatten(found)), name="default_joint_bijector")

    def _each(self, method: str, *structures: Any, **kwargs: Any) -> Any:
        direction, _, rest = method.partition("_")
        if direction not in ("forward", "inverse") or rest not in ("", "log_det_jacobian"):
            return super()._each(method, *structures, **kwargs)
        pinned, joint = self._pinned, self._pinned.distribution
        values, *ranks = [self._by_name(structure) for structure in structures]

        def run(given: Sequence[Any], seed: Any = None) -> dict[str, tf.Tensor]:
            results = {}

            def visit(position: int, distribution: Any, is_root: bool) -> Any:
                name, value = pinned._names[position], as_value_of(distribution, given[position])
                if name in pinned._pins:
                    return value
                bijector = _bijector_of(distribution)
                results[name] = getattr(bijector, method)(value, *[each[name] for each in ranks])
                if rest and ranks and joint.use_vectorized_map:
                    # A constant has no batch axes, and would lose its place once the draws' axes are put in front.
                    batch = _shapes.split(_shapes.sizes_of(value), ranks[0][name])[0]
                    results[name] = _shapes.spread(results[name], batch)
                return value if direction == "inverse" else bijector.forward(value) if rest else results[name]

            joint._walk(visit)
            return results

        given = joint._by_name({**pinned._pins, **values})
        core = self._core_ranks(direction) if joint.use_vectorized_map else None
        leading = () if core is None else joint._leading(given, core)
        results = joint._mapped(run, given, leading, ranks=core) if leading else run(given)
        arranged = pinned._unpinned(joint._model_unflatten([results.get(name) for name in pinned._names]))
        return _structures.parts_like(self._bijectors, arranged)

    def _by_name(self, structure: Any) -> dict[str, Any]:
        return self._pinned._named([structure], {})

    def _core_ranks(self, direction: str) -> list[int]:
        """The rank of each variable in one draw, on the side that `direction` starts from."""
        own = self._by_name(self._bijectors) if direction == "forward" else {}
        ranks = {
            part.name: len(part.batch_shape) + len(part.event_shape) for part in self._pinned.distribution._parts()
        }
        return [own[name].inverse_event_ndims(rank) if name in own else rank for name, rank in ranks.items()]


def _bijector_of(distribution: Any) -> Any:
    return distribution.experimental_default_event_space_bijector() or bijectors.Identity()
