"""The portable compiled forms of the three convolution ops.

The gradients are JAX's transposes of the convolution, which are the forms that XLA hands to cuDNN's own routines.
"""

from __future__ import annotations

import itertools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold.ops.nn.windows import Slide, slides, transposed
from tenfold.ops.rules import Array


def convolve(images: Array, filters: Array, **attrs: Any) -> Array:
    motion = slides(images.shape[1:-1], filters.shape[:-2], **attrs)
    shape = (len(images), *(slide.steps for slide in motion), filters.shape[-1])
    if 0 in shape or not images.size:
        return jnp.zeros(shape, images.dtype)
    if images.dtype.kind == "i":
        return _tap_by_tap(images, filters, motion).reshape(shape)
    _, _, strides, dilations, before, after = zip(*motion, strict=True)
    last = images.ndim - 1
    layout = (0, last, *range(1, last))
    return lax.conv_general_dilated(
        images,
        filters,
        strides,
        list(zip(before, after, strict=True)),
        rhs_dilation=dilations,
        dimension_numbers=lax.ConvDimensionNumbers(layout, (last, last - 1, *range(last - 1)), layout),
        feature_group_count=images.shape[-1] // filters.shape[-2],
        # TensorFlow's depthwise kernel never uses TensorFloat-32.
        precision=lax.Precision.HIGHEST if filters.shape[-2] == 1 and images.dtype == np.float32 else None,
    )


def _tap_by_tap(images: Array, filters: Array, motion: list[Slide]) -> Array:
    """cuDNN has no convolution of int32. The result is `[*positions, groups, features / groups]`."""
    per_group, groups = filters.shape[-2], images.shape[-1] // filters.shape[-2]
    gaps = [(0, 0, 0), *((slide.before, slide.after, 0) for slide in motion), (0, 0, 0)]
    padded, patches = lax.pad(images, np.zeros((), images.dtype), gaps), []
    for tap in itertools.product(*map(range, filters.shape[:-2])):
        patch = padded
        for axis, key in enumerate(map(Slide.tap, motion, tap), 1):
            patch = lax.slice_in_dim(patch, key.start, key.stop, key.step, axis)
        patches.append(patch.reshape(*patch.shape[:-1], groups, per_group))
    weights = filters.reshape(len(patches), per_group, groups, -1)
    return jnp.einsum("t...gc,tcgf->...gf", jnp.stack(patches), weights)


def input_gradient(upstream: Array, filters: Array, sizes: Array, **attrs: Any) -> Array:
    return transposed(lambda images: convolve(images, filters, **attrs), sizes, upstream)


def filter_gradient(upstream: Array, images: Array, sizes: Array, **attrs: Any) -> Array:
    return transposed(lambda filters: convolve(images, filters, **attrs), sizes, upstream)
