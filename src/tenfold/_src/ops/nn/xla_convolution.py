"""The portable compiled forms of the three convolution ops.

The gradients are JAX's transposes of the convolution, which are the forms that XLA hands to cuDNN's own routines.
It has none for int32, so those are products of patches.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from tenfold._src.ops.nn.windows import Ints, Slide, slides, transposed
from tenfold._src.ops.rules import Array

_NO_GAP = (0, 0, 0)


def convolve(images: Array, filters: Array, **attrs: Any) -> Array:
    motion = slides(images.shape[1:-1], filters.shape[:-2], **attrs)
    shape = (len(images), *(slide.steps for slide in motion), filters.shape[-1])
    if 0 in shape or not images.size:
        return jnp.zeros(shape, images.dtype)
    groups = images.shape[-1] // filters.shape[-2]
    if images.dtype.kind == "i":
        return jnp.einsum("t...gc,tcgf->...gf", _patches(images, motion, groups), _by_tap(filters, groups)).reshape(
            shape
        )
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
        feature_group_count=groups,
        # TensorFlow's depthwise kernel never uses TensorFloat-32.
        precision=lax.Precision.HIGHEST if filters.shape[-2] == 1 and images.dtype == np.float32 else None,
    )


def input_gradient(upstream: Array, filters: Array, sizes: Array, **attrs: Any) -> Array:
    if upstream.dtype.kind != "i" or not upstream.size or 0 in sizes:
        return transposed(lambda images: convolve(images, filters, **attrs), sizes, upstream)
    motion, groups = slides(sizes.tolist()[1:-1], filters.shape[:-2], **attrs), int(sizes[-1]) // filters.shape[-2]
    terms = jnp.einsum("...gf,tcgf->t...gc", _in_groups(upstream, groups), _by_tap(filters, groups))
    parts = [
        lax.pad(term.reshape(*upstream.shape[:-1], -1), np.int32(0), [_NO_GAP, *map(Slide.gaps, motion, tap), _NO_GAP])
        for term, tap in zip(terms, _taps(motion), strict=True)
    ]
    return functools.reduce(jnp.add, parts)


def filter_gradient(upstream: Array, images: Array, sizes: Array, **attrs: Any) -> Array:
    if upstream.dtype.kind != "i" or not upstream.size or not images.size:
        return transposed(lambda filters: convolve(images, filters, **attrs), sizes, upstream)
    motion, groups = slides(images.shape[1:-1], sizes.tolist()[:-2], **attrs), images.shape[-1] // int(sizes[-2])
    patches, upstream = _patches(images, motion, groups), _in_groups(upstream, groups)
    rows = patches.reshape(len(patches), -1, *patches.shape[-2:]), upstream.reshape(-1, *upstream.shape[-2:])
    return jnp.einsum("tpgc,pgf->tcgf", *rows).reshape(sizes.tolist())


def _taps(motion: Sequence[Slide]) -> Iterable[Ints]:
    return itertools.product(*[range(slide.taps) for slide in motion])


def _in_groups(x: Array, groups: int) -> Array:
    return x.reshape(*x.shape[:-1], groups, -1)


def _by_tap(filters: Array, groups: int) -> Array:
    """`[taps, channels / groups, groups, features / groups]`."""
    return _in_groups(filters.reshape(-1, *filters.shape[-2:]), groups)


def _patches(images: Array, motion: Sequence[Slide], groups: int) -> Array:
    """`[taps, *positions, groups, channels / groups]`."""
    padded = lax.pad(images, np.int32(0), [_NO_GAP, *((slide.before, slide.after, 0) for slide in motion), _NO_GAP])
    return _in_groups(jnp.stack([padded[:, *map(Slide.tap, motion, tap)] for tap in _taps(motion)]), groups)
