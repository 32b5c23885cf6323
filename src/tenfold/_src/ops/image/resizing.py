"""Resizing. Every method is a sparse matrix applied along each axis, so its gradient is the transpose."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.image import bilinear, geometry, layout
from tenfold._src.ops.math import arithmetic, casting, elementary, reduction
from tenfold._src.ops.rules import Array, Gradients, Namespace, scipy_for, widened


class ResizeMethod:
    """The names of the ways to resize."""

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


def _cubic(x: Array, b: float, c: float) -> Array:
    near = np.polyval([12 - 9 * b - 6 * c, 12 * b + 6 * c - 18, 0, 6 - 2 * b], x)
    far = np.polyval([-b - 6 * c, 6 * b + 30 * c, -12 * b - 48 * c, 8 * b + 24 * c], x)
    return np.where(x < 1, near, far) / 6


# Each filter's radius, and its weight at a distance within that.
FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda x: 1 - x),
    "bicubic": (2, lambda x: _cubic(x, 0, 1 / 2)),
    "mitchellcubic": (2, lambda x: _cubic(x, 1 / 3, 1 / 3)),
    "lanczos3": (3, lambda x: np.sinc(x) * np.sinc(x / 3)),
    "lanczos5": (5, lambda x: np.sinc(x) * np.sinc(x / 5)),
    "gaussian": (1.5, lambda x: np.exp(-2 * x * x)),
}
_OLD_BICUBIC = 2, lambda x: _cubic(x, 0, 3 / 4)
_METHODS = (*FILTERS, "nearest", "area")


def _nearest(grid: str, old: int, new: int) -> Array:
    if grid == "centres":
        return np.minimum(bilinear.centres(old, new).astype(np.int32), old - 1)
    places = bilinear.places_on(grid, old, new).astype(np.float64)
    return np.minimum((places + 0.5 * (grid == "corners")).astype(np.int32), old - 1)


def _taps(grid: str, old: int, new: int, method: str, antialias: bool) -> tuple[Array, Array]:
    """For each new pixel, a row of old ones, which may lie outside the image, and their relative weights."""
    if method == "nearest":
        return _nearest(grid, old, new)[:, None], np.ones((new, 1))
    if method == "area":
        ends = grid == "corners" and min(old, new) > 1
        edges = np.arange(new + 1)[:, None] * (old - ends) / (new - ends)
        sources = edges[:-1].astype(int) + np.arange(math.ceil((old - ends) / (new - ends)) + 1)
        return sources, np.maximum(np.minimum(sources + 1, edges[1:]) - np.maximum(sources, edges[:-1]), 0)
    radius, weigh = _OLD_BICUBIC if method == "bicubic" and grid != "centres" else FILTERS[method]
    stretch = max(old / new, 1) if antialias else 1
    centres = bilinear.places_on(grid, old, new)[:, None].astype(np.float64)
    if method == "bicubic" and not antialias:
        # TensorFlow reads these weights from a table of 1024 steps.
        centres = np.rint(centres * 1024) / 1024
    sources = np.ceil(centres - radius * stretch).astype(int) + np.arange(int(2 * radius * stretch) + 1)
    distances = np.abs(sources - centres) / stretch
    return sources, np.where(distances < radius, weigh(distances), 0)


def matrix_of(sources: Array, weights: Array, old: int, adjoint: bool) -> Any:
    """The sparse matrix of these taps. Those inside the image share a weight of 1."""
    weights = np.where((sources >= 0) & (sources < old), weights, 0)
    totals = weights.sum(1, keepdims=True)
    weights = (weights / np.where(totals, totals, np.inf)).astype(np.float32)
    rows, taps = np.nonzero(weights)
    matrix = scipy_for(np, "sparse").csr_array((weights[rows, taps], (rows, sources[rows, taps])), (len(sources), old))
    return matrix.T.tocsr() if adjoint else matrix


@functools.lru_cache(512)
def _matrix(grid: str, before: int, after: int, method: str, antialias: bool, adjoint: bool) -> Any:
    """The sparse [after, before] matrix that resizes one axis, or that carries a gradient back along it."""
    old, new = (after, before) if adjoint else (before, after)
    sources, weights = _taps(grid, old, new, method, antialias)
    # TensorFlow 1 repeats the pixels at the edges.
    return matrix_of(sources if grid == "centres" else sources.clip(0, old - 1), weights, old, adjoint)


def multiply_along(xp: Namespace, matrix: Any, x: Array, axis: int) -> Array:
    if xp is np:
        moved = x.swapaxes(axis, 0)
        return (matrix @ moved.reshape(len(moved), -1)).reshape(matrix.shape[0], *moved.shape[1:]).swapaxes(0, axis)
    counts = np.diff(matrix.indptr)
    used = np.arange(counts.max()) < counts[:, None]
    sources, weights = np.zeros(used.shape, np.int32), np.zeros(used.shape, np.float32)
    sources[used], weights[used] = matrix.indices, matrix.data
    trailing = (..., *[None] * (-axis - 1))
    terms = xp.take(x, sources, axis, mode="clip") * weights[trailing]
    return xp.where(used[trailing], terms, 0).sum(axis)


class ResizeImage(Op, name="ResizeImage"):
    """With `adjoint`, it takes the gradient of a resized image back to `size`. `bilinear.places_on` defines `grid`."""

    static_inputs = (1,)
    kernel_checks_shapes = True

    @staticmethod
    def kernel(
        xp: Namespace, x: Array, size: Array, *, method: str, antialias: bool, adjoint: bool, grid: str = "centres"
    ) -> Array:
        if x.ndim not in (3, 4) or size.shape != (2,) or min(*x.shape[-3:-1], *size.tolist()) <= 0:
            raise ValueError("It takes images and a size, each with a positive height and width.")
        height, width = size.tolist()
        if method == "nearest" and not adjoint:
            rows = xp.take(x, _nearest(grid, x.shape[-3], height), -3)
            return xp.take(rows, _nearest(grid, x.shape[-2], width), -2)
        if method == "bilinear" and not (antialias or adjoint):
            return bilinear.resize(xp, x, height, width, grid)
        if not x.size:
            return xp.zeros((*x.shape[:-3], height, width, x.shape[-1]), x.dtype)
        x = multiply_along(xp, _matrix(grid, x.shape[-3], height, method, antialias, adjoint), widened(x), -3)
        return multiply_along(xp, _matrix(grid, x.shape[-2], width, method, antialias, adjoint), x, -2)

    @staticmethod
    def dtype(x: Operand, size: Operand, *, method: str, **attrs: Any) -> DType:
        return dtypes.float32 if method == "bilinear" and x.dtype is dtypes.uint8 else x.dtype

    @staticmethod
    def shape(x: Operand, size: Operand, **attrs: Any) -> Shape:
        target = layout.vector_entries(size, 2, "`size`")
        if len(x.shape) not in (3, 4) or 0 in (*x.shape[-3:-1], *target):
            raise invalid(
                f"Cannot resize shape {show(x.shape)} to {show(target)}: both need a positive height and width."
            )
        return (*x.shape[:-3], *target, x.shape[-1])

    @staticmethod
    def gradient(
        upstream: Tensor, result: Tensor, x: Tensor, size: Tensor, *, adjoint: bool, **attrs: Any
    ) -> Gradients:
        return (lambda: apply(ResizeImage, upstream, shaping.shape(x)[-3:-1], adjoint=not adjoint, **attrs),)

    @staticmethod
    def work(inputs: Sequence[tuple[int, ...]], outputs: Sequence[tuple[int, ...]], /, **attrs: Any) -> float:
        return 4 * (math.prod(inputs[0]) + math.prod(outputs[0]))


def _floats(sizes: Any) -> Tensor:
    return casting.cast(convert_to_tensor(sizes), dtypes.float32)


def resize(
    images: Any,
    size: Any,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """The images at `size`, which is [height, width]. The result is float32, except that "nearest" keeps the dtype."""
    images = layout.as_images(images)
    if method not in _METHODS:
        raise ValueError(f"`method` must be one of {', '.join(_METHODS)}, but is {method!r}.")
    try:
        size = convert_to_tensor(size, dtypes.int32)
    except (TypeError, ValueError):
        raise ValueError(f"`size` must hold two int32 values, the height and the width, but is {size!r}.") from None
    if not shapes.compatible(size.dims, (2,)):
        raise ValueError(f"`size` must be [height, width], but has shape {show(size.dims)}.")
    if preserve_aspect_ratio:
        current = _floats(layout.extent(images))
        fitted = elementary.round_(current * reduction.reduce_min(_floats(size) / current))
        size = arithmetic.maximum(casting.cast(fitted, dtypes.int32), 1)
    return resize_on_grid(images, size, method, "centres", bool(antialias))


def resize_on_grid(images: Tensor, size: Tensor, method: str, grid: str, antialias: bool = False) -> Tensor:
    # Bilinear resizing converts only the pixels that it reads.
    if method != "nearest" and not (method == "bilinear" and not antialias and images.dtype is dtypes.uint8):
        images = casting.cast(images, dtypes.float32)
    return apply(ResizeImage, images, size, method=method, antialias=antialias, adjoint=False, grid=grid)


def resize_with_pad(
    image: Any, target_height: Any, target_width: Any, method: str = ResizeMethod.BILINEAR, antialias: bool = False
) -> Tensor:
    """The image scaled to fit the target without distortion, and centred on black."""
    image = layout.as_images(image)
    height, width = layout.as_size(target_height), layout.as_size(target_width)
    layout.require((height > 0) & (width > 0), "`target_height` and `target_width` must be positive.")
    current, target = _floats(layout.extent(image)), _floats([height, width])
    fitted = current / reduction.reduce_max(current / target)
    offset = casting.cast(arithmetic.maximum((target - fitted) / 2, 0), dtypes.int32)
    resized = resize(image, casting.cast(fitted, dtypes.int32), method, antialias=antialias)
    return geometry.pad_to_bounding_box(resized, offset[0], offset[1], height, width)
