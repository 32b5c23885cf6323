"""Indexing the batch of a linear operator, by indexing what it is made from."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import nest


def sliced(operator: Any, subscript: Any) -> Any:
    """An operator of the same class, for `subscript` of the batch."""
    keys = per_axis(operator, subscript)
    given = operator.parameters
    for name, ndims in operator._experimental_parameter_ndims_to_matrix_ndims.items():
        if given.get(name) is not None:
            value = getattr(operator, name, given[name])
            parts = zip(nest.flatten(value), nest.flatten(ndims), strict=True)
            given[name] = nest.pack_sequence_as(value, [_sliced_part(operator, keys, *each) for each in parts])
    return type(operator)(**given)


def per_axis(operator: Any, subscript: Any) -> list[Any]:
    """`subscript` with one key for each batch axis, and `None` for each new axis."""
    keys = list(subscript) if isinstance(subscript, tuple | list) else [subscript]
    rank = operator.batch_shape.rank
    if rank is None:
        raise ValueError(f"{operator.name} cannot be indexed, since the rank of its batch is unknown.")
    ellipses = [place for place, key in enumerate(keys) if key is ...]
    unnamed = rank - sum(key is not None and key is not ... for key in keys)
    if len(ellipses) > 1 or unnamed < 0:
        raise ValueError(f"{subscript!r} is no index for the batch shape {operator.batch_shape} of {operator.name}.")
    place = ellipses[0] if ellipses else len(keys)
    return [*keys[:place], *[slice(None)] * unnamed, *keys[place + 1 :]]


def _sliced_part(operator: Any, keys: Sequence[Any], part: Any, ndims: int) -> Any:
    is_operator = isinstance(part, tf.linalg.LinearOperator)
    part = part if is_operator else tf.convert_to_tensor(part)
    whole = operator.batch_shape
    missing = whole.rank - (part.batch_shape.rank if is_operator else len(part.shape) - ndims)
    part = part[(*[None] * missing, ...)] if missing else part

    @functools.cache
    def dynamic_shapes() -> tuple[Any, Any]:
        return part.shape_tensor() if is_operator else tf.shape(part), operator.batch_shape_tensor()

    own_keys, axes = [], iter(range(whole.rank))
    for key in keys:
        if key is not None:
            axis = next(axes)
            if None in (part.shape[axis], whole[axis]):
                key = _key_unless(dynamic_shapes()[0][axis] != dynamic_shapes()[1][axis], key)
            elif part.shape[axis] != whole[axis]:
                key = slice(None) if isinstance(key, slice) else 0
        own_keys.append(key)
    return part[(*own_keys, ...)]


def _key_unless(is_broadcast: Any, key: Any) -> Any:
    """`key`, or else the one that takes the only entry of an axis which is broadcast."""
    if not isinstance(key, slice):
        return tf.where(is_broadcast, 0, key)
    bounds = zip((key.start, key.stop, key.step), (0, 1, 1), strict=True)
    return slice(*[None if own is None else tf.where(is_broadcast, other, own) for own, other in bounds])
