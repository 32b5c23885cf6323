"""One run of a joint model: stepping its generator, and giving each variable a seed, a name and a value."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import tenfold as tf
from tenfold.probability import _seeds, _structures
from tenfold.probability.distributions._distribution import Distribution

_DONE = object()


class Root(NamedTuple):
    """Marks a distribution that depends on no other variable, and so is the one to be given `sample_shape`."""

    distribution: Any


class Part(NamedTuple):
    """What is the same of one variable in every run of the model."""

    name: str
    dtype: Any
    batch_shape: Any
    event_shape: Any
    reparameterization_type: Any


def walk(
    model: Generator[Any, Any, Any], visit: Callable[[int, Any, bool], Any], needs_root: bool
) -> tuple[list[Any], list[Any]]:
    """The distributions that `model` yields, and their values, each of which is `visit(position, it, is_root)`."""
    distributions: list[Any] = []
    values: list[Any] = []
    steps = _followed_by_done(model)
    while (yielded := steps.send(values[-1] if values else None)) is not _DONE:
        is_root = isinstance(yielded, Root)
        distribution = yielded.distribution if is_root else yielded
        if not isinstance(distribution, Distribution):
            raise TypeError(f"Variable {len(values)} of the model must be a distribution, but is {distribution!r}.")
        if needs_root and not values and not is_root:
            raise ValueError("The first distribution that a model yields must be wrapped in `Root`.")
        values.append(visit(len(values), distribution, is_root))
        distributions.append(distribution)
    return distributions, values


def _followed_by_done(model: Generator[Any, Any, Any]) -> Generator[Any, Any, None]:
    yield from model
    yield _DONE


def as_value_of(variable: Any, value: Any) -> Any:
    """`value` as tensors, in the dtype of `variable` if it is made of Python numbers."""
    dtype = variable.dtype
    parts = zip(_structures.parts_like(dtype, value), tf.nest.flatten(dtype), strict=True)
    return tf.nest.pack_sequence_as(dtype, [tf.convert_to_tensor(part, dtype_hint=hint) for part, hint in parts])


def chosen_name(distribution: Any) -> str | None:
    """The name of a distribution, unless that is a default one."""
    name = distribution.parameters.get("name")
    return None if not name or type(distribution).__name__.lower() in name.lower() else name


class Seeds:
    """A seed for each variable of a run."""

    def __init__(self, seed: Any) -> None:
        seed = seed() if callable(seed) else seed
        self._integers = _seeds.SeedStream(seed, "JointDistribution") if isinstance(seed, numbers.Integral) else None
        self._rest = None if seed is None else _seeds.sanitize_seed(seed, "JointDistribution")

    def next_for(self, distribution: Any) -> Any:
        if self._rest is None:
            return None
        seed, self._rest = _seeds.split_seed(self._rest)
        # A user's own distribution may hand its seed to a stateful op, which takes only an integer.
        is_foreign = not type(distribution).__module__.startswith("tenfold.")
        return self._integers() if self._integers is not None and is_foreign else seed
