"""Scaling and shifting images by any amount, of which resizing is the case that fills the result."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.image.resizing import FILTERS, ResizeImage, matrix_of, multiply_along
from tenfold._src.ops.rules import Array, Gradients, Namespace

# The name of the window for each method of `tf.image.resize` that has one.
WINDOW_NAMES = {**{name: name for name in FILTERS}, "bilinear": "triangle", "bicubic": "keyscubic"}
_WINDOWS = {
    **{WINDOW_NAMES[name]: each for name, each in FILTERS.items()},
    "lanczos1": (1, lambda x: np.sinc(x) ** 2),
    "box": (1, lambda x: np.heaviside(0.5 - x, 0.5)),
}


@functools.lru_cache(512)
def _matrix(before: int, after: int, scale: float, shift: float, window: str, antialias: bool, adjoint: bool) -> Any:
    old, new = (after, before) if adjoint else (before, after)
    radius, weigh = _WINDOWS[window]
    step = np.float32(1 / scale)
    stretch = max(step, np.float32(1)) if antialias else np.float32(1)
    centres = (np.arange(new, dtype=np.float32)[:, None] + 0.5) * step - step * np.float32(shift)
    first = np.ceil(centres - radius * stretch - 0.5).clip(0, old - 1).astype(int)
    sources = first + np.arange(min(2 * math.ceil(radius * stretch) + 1, old))
    distances = np.abs((sources.astype(np.float32) + 0.5 - centres) * (1 / stretch)).astype(np.float64)
    is_used = (distances < radius) & (centres >= 0) & (centres <= old)
    return matrix_of(sources, np.where(is_used, weigh(distances), 0), old, adjoint)


class ScaleImage(Op, name="ScaleImage"):
    """With `adjoint`, it takes the gradient of the result back to the original `size`."""

    dtypes = frozenset({dtypes.float32})
    static_inputs = (1, 2, 3)
    work = staticmethod(ResizeImage.work)

    @staticmethod
    def kernel(
        xp: Namespace, x: Array, size: Array, scale: Array, shift: Array, *, window: str, antialias: bool, adjoint: bool
    ) -> Array:
        if not ((scale > 0) & np.isfinite(scale) & np.isfinite(shift)).all():
            raise invalid(f"`scale` must be positive and `translation` finite, but they are {scale} and {shift}.")
        if not x.size:
            return xp.zeros((*x.shape[:-3], *size.tolist(), x.shape[-1]), x.dtype)
        for axis, *placing in zip((-3, -2), size.tolist(), scale.tolist(), shift.tolist(), strict=True):
            x = multiply_along(xp, _matrix(x.shape[axis], *placing, window, antialias, adjoint), x, axis)
        return x

    @staticmethod
    def shape(x: Operand, size: Operand, scale: Operand, shift: Operand, *, window: str, **attrs: Any) -> Shape:
        if window not in _WINDOWS:
            raise invalid(f"`kernel_type` must be one of {', '.join(_WINDOWS)}, but is {window!r}.")
        if not all(shapes.compatible(each.shape, (2,)) for each in (scale, shift)):
            raise invalid("`scale` and `translation` must each hold two numbers, for the rows and the columns.")
        return ResizeImage.shape(x, size)

    @staticmethod
    def gradient(
        upstream: Tensor, result: Tensor, x: Tensor, size: Tensor, *placing: Tensor, adjoint: bool, **attrs: Any
    ) -> Gradients:
        return (lambda: apply(ScaleImage, upstream, shaping.shape(x)[-3:-1], *placing, adjoint=not adjoint, **attrs),)
