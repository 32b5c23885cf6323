"""Bijectors that are made of others."""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold.probability import _shapes, _structures
from tenfold.probability._parameters import common_dtype
from tenfold.probability.bijectors._bijector import Bijector


def _require_bijectors(values: Sequence[Any]) -> None:
    for value in values:
        if not isinstance(value, Bijector):
            advice = " Call the class to make one." if isinstance(value, type) else ""
            raise TypeError(f"A bijector is needed, but got {value!r}.{advice}")


class Invert(Bijector):
    """`bijector`, with its two directions swapped."""

    def __init__(
        self, bijector: Bijector, validate_args: bool = False, parameters: Any = None, name: str | None = None
    ) -> None:
        _require_bijectors([bijector])
        self._bijector = bijector
        super().__init__(
            is_constant_jacobian=bijector.is_constant_jacobian,
            validate_args=validate_args,
            dtype=bijector.dtype,
            forward_min_event_ndims=bijector.inverse_min_event_ndims,
            inverse_min_event_ndims=bijector.forward_min_event_ndims,
            parameters=parameters or {"bijector": bijector, "validate_args": validate_args, "name": name},
            name=name or f"invert_{bijector.name}",
        )

    bijector = property(lambda self: self._bijector)

    def _is_increasing(self, **kwargs: Any) -> Any:
        return self._bijector._is_increasing(**kwargs)

    def _batch_sizes(self, x_rank: Any) -> _shapes.Sizes:
        return self._bijector._batch_sizes(self._bijector.inverse_event_ndims(x_rank))


def _delegated(method: str) -> Any:
    return lambda self, *args, **kwargs: getattr(self._bijector, method)(*args, **kwargs)


for _suffix in ["", "_log_det_jacobian", "_event_shape", "_event_shape_tensor", "_event_ndims", "_dtype"]:
    setattr(Invert, "forward" + _suffix, _delegated("inverse" + _suffix))
    setattr(Invert, "inverse" + _suffix, _delegated("forward" + _suffix))


class Chain(Bijector):
    """The composition of `bijectors`, the last of which is applied first.

    A keyword argument that has the name of one of them holds a dictionary of that one's keyword arguments.
    """

    def __init__(
        self,
        bijectors: Sequence[Bijector] | None = None,
        validate_args: bool = False,
        validate_event_size: bool = False,
        parameters: Any = None,
        name: str | None = None,
    ) -> None:
        self._bijectors = list(bijectors or ())
        _require_bijectors(self._bijectors)
        if any(tf.nest.is_nested(each.forward_min_event_ndims) for each in self._bijectors):
            raise NotImplementedError(
                "Chain takes bijectors of single tensors. Put chains inside the JointMap instead."
            )
        least = gained = 0
        for each in reversed(self._bijectors):
            least = max(least, each.forward_min_event_ndims - gained)
            gained += each.inverse_min_event_ndims - each.forward_min_event_ndims
        self._validate_event_size = validate_event_size
        self._saturates = not least and not gained and any(each._saturates for each in self._bijectors)
        given = {"bijectors": self._bijectors, "validate_event_size": validate_event_size, "name": name}
        super().__init__(
            is_constant_jacobian=all(each.is_constant_jacobian for each in self._bijectors),
            validate_args=validate_args,
            dtype=common_dtype(self._bijectors, None),
            forward_min_event_ndims=least,
            inverse_min_event_ndims=least + gained,
            parameters=parameters or {**given, "validate_args": validate_args},
            name=name or "_of_".join(["chain", *[each.name for each in self._bijectors]]),
        )

    bijectors = property(lambda self: self._bijectors)

    def _steps(self, direction: str) -> list[Bijector]:
        return self._bijectors[::-1] if direction == "forward" else self._bijectors

    def _through(self, direction: str, suffix: str, value: Any, options: Any = None) -> Any:
        for each in self._steps(direction):
            value = getattr(each, direction + suffix)(value, **(options or {}).get(each.name, {}))
        return value

    def _log_det(self, direction: str, value: tf.Tensor, rank: int, options: Any) -> Any:
        terms, steps = [], self._steps(direction)
        for position, each in enumerate(steps):
            own = options.get(each.name, {})
            terms.append(getattr(each, direction + "_log_det_jacobian")(value, rank, **own))
            if position + 1 < len(steps):
                before, value = value.shape, getattr(each, direction)(value, **own)
                if self._validate_event_size and rank:
                    _require_no_broadcast(getattr(each, direction + "_event_shape")(before[-rank:]), value.shape)
                rank = getattr(each, direction + "_event_ndims")(rank)
        return functools.reduce(operator.add, terms) if terms else 0.0

    def _forward(self, x: Any, **kwargs: Any) -> Any:
        return self._through("forward", "", x, kwargs)

    def _inverse(self, y: Any, **kwargs: Any) -> Any:
        return self._through("inverse", "", y, kwargs)

    def _forward_log_det_jacobian(self, x: Any, **kwargs: Any) -> Any:
        return self._log_det("forward", x, self._forward_rank, kwargs)

    def _inverse_log_det_jacobian(self, y: Any, **kwargs: Any) -> Any:
        return self._log_det("inverse", y, self._inverse_rank, kwargs)

    def _forward_event_shape(self, input_shape: Any) -> Any:
        return self._through("forward", "_event_shape", input_shape)

    def _inverse_event_shape(self, output_shape: Any) -> Any:
        return self._through("inverse", "_event_shape", output_shape)

    def _forward_event_shape_tensor(self, input_shape: Any) -> Any:
        return self._through("forward", "_event_shape_tensor", input_shape)

    def _inverse_event_shape_tensor(self, output_shape: Any) -> Any:
        return self._through("inverse", "_event_shape_tensor", output_shape)

    def _is_increasing(self, **kwargs: Any) -> Any:
        rises: Any = True
        for each in self._bijectors:
            rises = rises == each._is_increasing(**kwargs.get(each.name, {}))
        return rises

    def _batch_sizes(self, x_rank: int) -> _shapes.Sizes:
        parts = []
        for each in self._steps("forward"):
            parts.append(each._batch_sizes(x_rank))
            x_rank = each.forward_event_ndims(x_rank)
        return _shapes.broadcast(*parts)


def _require_no_broadcast(event: tf.TensorShape, shape: Any) -> None:
    if event.rank and not event.is_compatible_with(shape[-event.rank :]):
        raise ValueError(
            f"A bijector's parameters broadcast an event of shape {event} to {shape}, so it has no inverse."
        )


class JointMap(Bijector):
    """Applies each of a structure of bijectors to the matching part of a structure of tensors."""

    def __init__(
        self, bijectors: Any = None, validate_args: bool = False, parameters: Any = None, name: str | None = None
    ) -> None:
        if not tf.nest.is_nested(bijectors) or not bijectors:
            raise ValueError(f"`bijectors` must be a list, tuple or dictionary of bijectors, but got {bijectors!r}.")
        parts = tf.nest.flatten(bijectors)
        _require_bijectors(parts)
        self._bijectors = bijectors
        super().__init__(
            is_constant_jacobian=all(each.is_constant_jacobian for each in parts),
            validate_args=validate_args,
            forward_min_event_ndims=tf.nest.map_structure(lambda each: each.forward_min_event_ndims, bijectors),
            inverse_min_event_ndims=tf.nest.map_structure(lambda each: each.inverse_min_event_ndims, bijectors),
            parameters=parameters or {"bijectors": bijectors, "validate_args": validate_args, "name": name},
            name=name or "jointmap_of_" + "_and_".join([each.name for each in parts]),
        )

    bijectors = property(lambda self: self._bijectors)

    def _each(self, method: str, *structures: Any, **kwargs: Any) -> Any:
        columns = [_structures.parts_like(self._bijectors, structure) for structure in structures]
        rows = zip(tf.nest.flatten(self._bijectors), *columns, strict=True)
        return [getattr(each, method)(*values, **kwargs.get(each.name, {})) for each, *values in rows]

    def _log_det(self, direction: str, value: Any, event_ndims: Any, kwargs: Any) -> tf.Tensor:
        ranks = [] if event_ndims is None else [event_ndims]
        return functools.reduce(operator.add, self._each(direction + "_log_det_jacobian", value, *ranks, **kwargs))

    def forward_log_det_jacobian(self, x: Any, event_ndims: Any = None, name: Any = None, **kwargs: Any) -> tf.Tensor:
        return self._log_det("forward", x, event_ndims, kwargs)

    def inverse_log_det_jacobian(self, y: Any, event_ndims: Any = None, name: Any = None, **kwargs: Any) -> tf.Tensor:
        return self._log_det("inverse", y, event_ndims, kwargs)

    def _batch_sizes(self, x_rank: Any) -> _shapes.Sizes:
        return _shapes.broadcast(*self._each("_batch_sizes", x_rank))


def _mapped(method: str) -> Any:
    def apply(self: JointMap, value: Any, name: str | None = None, **kwargs: Any) -> Any:
        return tf.nest.pack_sequence_as(self._bijectors, self._each(method, value, **kwargs))

    return apply


for _suffix in ["", "_event_shape", "_event_shape_tensor", "_event_ndims", "_dtype"]:
    for _direction in ["forward", "inverse"]:
        setattr(JointMap, _direction + _suffix, _mapped(_direction + _suffix))
