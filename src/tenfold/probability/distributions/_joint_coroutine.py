"""Joint distributions that are written as generators."""

from __future__ import annotations

import collections
import functools
import inspect
from collections.abc import Callable, Generator, Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _structures
from tenfold.probability.distributions._joint import JointDistribution
from tenfold.probability.distributions._joint_run import chosen_name


def _require_distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError(f"The variables of a model need different names, but have {names}.")
    return names


@functools.cache
def struct_tuple(names: tuple[str, ...]) -> Any:
    """The class of named tuples that have these fields. A slice of one keeps its names."""
    base = collections.namedtuple("StructTuple", names, defaults=[None] * len(names))  # type: ignore[misc]

    def item(self: Any, key: Any) -> Any:
        found = tuple.__getitem__(self, key)
        return struct_tuple(names[key])(*found) if isinstance(key, slice) else found

    return type("StructTuple", (base,), {"__slots__": (), "__getitem__": item})


class JointDistributionCoroutine(JointDistribution):
    """`model` is a generator function that yields distributions and is sent their values.

    A sample is a named tuple, with the distributions' names as its fields, or has the structure of `sample_dtype`.
    """

    def __init__(
        self,
        model: Callable[[], Generator[Any, Any, Any]],
        sample_dtype: Any = None,
        batch_ndims: Any = None,
        use_vectorized_map: bool = False,
        validate_args: bool = False,
        experimental_use_kahan_sum: bool = False,
        name: str | None = None,
    ) -> None:
        if not callable(model):
            raise TypeError(f"`model` must be a generator function, but got {model!r}.")
        self._sample_dtype = sample_dtype
        super().__init__(
            model=model,
            sample_dtype=sample_dtype,
            batch_ndims=batch_ndims,
            use_vectorized_map=use_vectorized_map,
            validate_args=validate_args,
            experimental_use_kahan_sum=experimental_use_kahan_sum,
            name=name,
        )

    def _model_coroutine(self) -> Generator[Any, Any, Any]:
        generator = self._model()
        if not inspect.isgenerator(generator):
            raise TypeError(f"`model` must yield its distributions, but it returned {generator!r}.")
        return generator

    def _names(self, distributions: Sequence[Any] | None = None) -> list[str]:
        if distributions is None:
            return [part.name for part in self._parts()]
        return _require_distinct([chosen_name(each) or f"var{index}" for index, each in enumerate(distributions)])

    def _model_flatten(self, value: Any) -> list[Any]:
        if self._sample_dtype is not None:
            return _structures.parts_like(self._sample_dtype, value)
        is_partial = type(value).__name__ == "StructTuple" and self._self_parts is not None
        return super()._model_flatten(value._asdict() if is_partial else value)

    def _model_unflatten(self, values: Sequence[Any], names: Sequence[str] | None = None) -> Any:
        if self._sample_dtype is not None:
            return tf.nest.pack_sequence_as(self._sample_dtype, list(values))
        return struct_tuple(tuple(names or self._names()))(*values)


class JointDistributionCoroutineAutoBatched(JointDistributionCoroutine):
    """A `JointDistributionCoroutine` whose model is written for one draw, and has a scalar log density."""

    def __init__(
        self,
        model: Callable[[], Generator[Any, Any, Any]],
        sample_dtype: Any = None,
        batch_ndims: Any = 0,
        use_vectorized_map: bool = True,
        validate_args: bool = False,
        experimental_use_kahan_sum: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(
            model, sample_dtype, batch_ndims, use_vectorized_map, validate_args, experimental_use_kahan_sum, name
        )
