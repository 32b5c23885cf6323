"""How the image functions read their arguments: single images and batches, and sizes known early or late."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.conversion import convert_to_tensor, get_static_value
from tenfold._src.core.errors import invalid
from tenfold._src.core.shapes import show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import identity, shaping, stacking
from tenfold._src.ops.control import failing
from tenfold._src.ops.math import arithmetic, casting


def as_images(value: Any, most_axes: int | None = 4) -> Tensor:
    """Convert an image or a batch of them, and check the rank if it is known."""
    images = convert_to_tensor(value)
    dims = images.dims
    if dims is not None and not 3 <= len(dims) <= (most_axes or len(dims)):
        raise ValueError(
            f"Expected [height, width, channels] or a batch of such images, but got shape {show(dims)}.\n\n"
            "If the channel axis is missing, add it with `image[..., tf.newaxis]`."
        )
    return images


def extent(images: Tensor) -> tuple[Any, Any]:
    """The height and the width, each a Python number if it is known."""
    return stacking.size_along(images, -3), stacking.size_along(images, -2)


def as_size(value: Any) -> Any:
    """A size or an offset as a Python number if it is known, and otherwise as an int32 tensor."""
    if isinstance(value, int):
        return value
    tensor = convert_to_tensor(value)
    if not tensor.dtype.is_integer:
        raise TypeError(f"A size or an offset must be an integer, but got {tensor.dtype.name}.")
    known = get_static_value(tensor)
    return casting.cast(tensor, dtypes.int32) if known is None else int(known)


def require(ok: Any, message: str) -> None:
    """Raise `ValueError` now if `ok` is known to be false, or `InvalidArgumentError` when it turns out so."""
    known = get_static_value(ok) if isinstance(ok, Tensor) else ok
    if known is None:
        failing.fail_unless(ok, errors.InvalidArgumentError, message)
    elif not np.all(known):
        raise ValueError(message)


def at_least(value: Any, bound: int) -> Any:
    """The larger of two sizes, as a Python number if both are."""
    return max(value, bound) if isinstance(value, int) else arithmetic.maximum(value, bound)


def with_extent(images: Tensor, height: Any, width: Any, like: Tensor) -> Tensor:
    """`images`, with whatever is known of its height and width, and the other sizes of `like`."""
    if like.dims is None or shapes.is_static(images.dims):
        return images
    known = [size if isinstance(size, int) else None for size in (height, width)]
    return identity.ensure_shape(images, [*like.dims[:-3], *known, like.dims[-1]])


def vector_entries(vector: Operand, count: int, what: str) -> tuple[int | None, ...]:
    """For shape rules: the entries of a vector that must have `count` of them."""
    if not shapes.compatible(vector.shape, (count,)):
        raise invalid(f"{what} must be a vector of {count} integers, but has shape {show(vector.shape)}.")
    return shaping.described_shape(vector) or (None,) * count
