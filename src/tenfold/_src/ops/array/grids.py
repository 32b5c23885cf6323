"""Evenly spaced numbers, and grids of coordinates."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_index, convert_to_tensor, convert_together
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array import axes, creation, shaping, stacking
from tenfold._src.ops.control import failing
from tenfold._src.ops.math import arithmetic, casting, cumulative, logic, reduction


def linspace(start: Any, stop: Any, num: Any, name: str | None = None, axis: Any = 0) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`, both included, along a new axis. Integers give floats."""
    first = convert_to_tensor(start)
    last = convert_to_tensor(stop, first.dtype)
    count, axis = shaping.reshape(convert_index(num, "`num`"), []), axes.one_axis(axis)
    step = (last - first) / casting.cast(arithmetic.maximum(count - 1, 1), first.dtype)
    sizes = shaping.shape(step)
    first, last, step = (
        axes.expand_dims(shaping.broadcast_to(casting.cast(each, step.dtype), sizes), axis)
        for each in (first, last, step)
    )
    trailing = -axis - 1 if axis < 0 else shaping.size(sizes) - axis
    places = shaping.reshape(
        creation.range_(count), stacking.concat([[-1], creation.ones([trailing], dtypes.int32)], 0)
    )
    # The ends are exact, whatever the rounding of the step.
    inner = logic.select(logic.equal(places, count - 1), last, first + step * casting.cast(places, step.dtype))
    return logic.select(logic.equal(places, 0), first, inner)


def meshgrid(*args: Any, indexing: str = "xy", name: str = "meshgrid") -> list[Tensor]:
    """For each vector of coordinates, its value at every point of the grid that they span.

    With "ij" indexing, vector `i` runs along axis `i`. With "xy", the first two axes are swapped, as in an image.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"`indexing` must be 'xy' or 'ij', but is {indexing!r}.")
    vectors = [convert_to_tensor(each) for each in args]
    order = list(range(len(vectors)))
    if indexing == "xy":
        order[:2] = order[:2][::-1]
    sizes = [shaping.size(vectors[which]) for which in order]
    return [
        shaping.broadcast_to(shaping.reshape(vector, [-1 if axis == own else 1 for axis in range(len(order))]), sizes)
        for vector, own in zip(vectors, order, strict=True)
    ]


def unravel_index(indices: Any, dims: Any, name: str | None = None) -> Tensor:
    """The coordinates, along a new first axis, of flat indices into an array with the sizes `dims`."""
    indices, dims = convert_together(indices, dims)
    is_inside = (indices >= 0) & (indices < reduction.reduce_prod(dims))
    failing.fail_unless(is_inside, errors.InvalidArgumentError, "The flat index {} is out of range.", indices)
    strides = cumulative.cumprod(dims, exclusive=True, reverse=True)
    return axes.transpose(indices[..., None] // strides % dims)
