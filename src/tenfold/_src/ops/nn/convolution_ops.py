"""Convolution in any number of dimensions, as three ops whose gradients are each other.

Images are `[batch, *spatial, channels]` and filters `[*spatial, channels / groups, features]`. The number of groups
follows from the shapes. All three ops take the attributes `strides`, `dilations` and `padding`, for the spatial axes.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.dispatch import apply
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Dims, Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping
from tenfold._src.ops.nn.windows import ConvolutionAttrs, Ints, Padding, Slide, padded, slides, step_counts, whole_axis
from tenfold._src.ops.rules import Array, Gradients, Namespace, widened

# The NumPy kernels copy about this many elements of patches at a time, so that those stay in the cache.
_BLOCK_SIZE = 1 << 18


def _result_shape(images: Shape, filters: Shape, *, strides: Ints, dilations: Ints, padding: Padding) -> Dims:
    rank = len(strides) + 2
    images, filters = [(None,) * rank if shape is None else shape for shape in (images, filters)]
    both = f"The input has shape {show(images)} and the filters {show(filters)}."
    if len(images) != rank or len(filters) != rank:
        raise invalid(f"A {rank - 2}-D convolution needs an input and filters of rank {rank}. {both}")
    if 0 in filters or images[-1] == 0:
        raise invalid(f"A convolution cannot have empty filters or no channels. {both}")
    channels, per_group, features = images[-1], filters[-2], filters[-1]
    if channels is not None and per_group is not None:
        if channels % per_group:
            raise invalid(f"The input has {channels} channels, but the filters take them {per_group} at a time. {both}")
        if features is not None and features % (groups := channels // per_group):
            raise invalid(f"{groups} groups of channels cannot share {features} output channels equally. {both}")
    return (images[0], *step_counts(slides(images[1:-1], filters[:-2], strides, dilations, padding)), features)


class _Patches:
    """Turns a convolution into matrix products, one for each group and each block of the result's positions."""

    def __init__(self, images: Ints, filters: Ints, **attrs: Any) -> None:
        self.spatial: list[Slide] = slides(images[1:-1], filters[:-2], **attrs)
        self.motion = [whole_axis(images[0]), *self.spatial, whole_axis(images[-1])]
        self.positions = tuple(slide.steps for slide in self.motion[:-1])
        self.taps, self.per_group, self.features = filters[:-2], filters[-2], filters[-1]
        self.groups = images[-1] // self.per_group
        self.length = math.prod(filters[:-1])

    def view(self, images: Array) -> Array:
        """Every patch of padded images, without a copy: `[groups, *positions, *taps, channels / groups]`."""
        batch, *spatial, channel = images.strides
        moves = [stride * slide.stride for stride, slide in zip(spatial, self.spatial, strict=True)]
        gaps = [stride * slide.dilation for stride, slide in zip(spatial, self.spatial, strict=True)]
        sizes = (self.groups, *self.positions, *self.taps, self.per_group)
        return np.lib.stride_tricks.as_strided(images, sizes, (channel * self.per_group, batch, *moves, *gaps, channel))

    def blocks(self) -> Iterator[tuple[slice, ...]]:
        """Indices into `[groups, *positions]` that cover it in pieces of bounded size."""
        # Each product reads all the filters, so large filters earn large blocks.
        room = max(_BLOCK_SIZE, self.length * self.features) // (self.groups * self.length)
        pieces = []
        for size in reversed(self.positions):
            step = max(min(size, room), 1)
            pieces.append([slice(start, start + step) for start in range(0, size, step)])
            room //= max(size, 1)
        return itertools.product([slice(None)], *reversed(pieces))

    def by_group(self, array: Array) -> Array:
        """A view of `[..., features]` as `[groups, ..., features / groups]`."""
        split = array.reshape(*array.shape[:-1], self.groups, self.features // self.groups)
        return split.transpose(array.ndim - 1, *range(array.ndim - 1), array.ndim)

    def weights(self, filters: Array) -> Array:
        return np.ascontiguousarray(self.by_group(widened(filters).reshape(self.length, self.features)))

    def matrices(self, patches: Array) -> Array:
        """A block of `view` as one matrix for each group, with a row for each position."""
        return np.ascontiguousarray(patches).reshape(self.groups, -1, self.length)


def _work(images: Ints, filters: Ints, result: Ints) -> float:
    """Copying patches takes about a nanosecond an element, and BLAS does some twenty products in that time."""
    return 20_000 + math.prod(result[:-1]) * math.prod(filters[:-2]) * (images[-1] + math.prod(filters[-2:]) / 20)


class _Bilinear(Op):
    extra_attributes = tuple(ConvolutionAttrs.__annotations__)
    dtypes = dtypes.FLOATING | {dtypes.int32}
    same_dtype = slice(2)
    any_rank = compiles_when_large = takes_tensor_float_32 = True


class Convolution(_Bilinear, name="Convolution"):
    @staticmethod
    def kernel(xp: Namespace, images: Array, filters: Array, **attrs: Any) -> Array:
        patches = _Patches(images.shape, filters.shape, **attrs)
        source, weights = patches.view(padded(widened(images), patches.motion)), patches.weights(filters)
        result = np.empty((*patches.positions, patches.features), weights.dtype)
        target = patches.by_group(result)
        for block in patches.blocks():
            target[block] = (patches.matrices(source[block]) @ weights).reshape(target[block].shape)
        return result

    @staticmethod
    def xla_kernel(images: Array, filters: Array, **attrs: Any) -> Array:
        from tenfold._src.ops.nn import xla_convolution

        return xla_convolution.convolve(images, filters, **attrs)

    @staticmethod
    def shape(images: Operand, filters: Operand, **attrs: Any) -> Shape:
        return _result_shape(images.shape, filters.shape, **attrs)

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, images: Tensor, filters: Tensor, **attrs: Any) -> Gradients:
        return (
            lambda: apply(ConvolutionInputGradient, upstream, filters, shaping.shape(images), **attrs),
            lambda: apply(ConvolutionFilterGradient, upstream, images, shaping.shape(filters), **attrs),
        )

    @staticmethod
    def work(inputs: Sequence[Ints], outputs: Sequence[Ints], /, **attrs: Any) -> float:
        return _work(inputs[0], inputs[1], outputs[0])


def _check_upstream(upstream: Shape, images: Shape, filters: Shape, **attrs: Any) -> None:
    expected = _result_shape(images, filters, **attrs)
    if not shapes.compatible(upstream, expected):
        raise invalid(
            f"Convolving {show(images)} with filters of shape {show(filters)} gives {show(expected)}, so the "
            f"transposed convolution needs an input of that shape, but got {show(upstream)}. Channels are shown last."
        )


class ConvolutionInputGradient(_Bilinear, name="ConvolutionInputGradient"):
    """The transposed convolution, which gives images of the shape `sizes`."""

    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, upstream: Array, filters: Array, sizes: Array, **attrs: Any) -> Array:
        patches = _Patches(tuple(sizes.tolist()), filters.shape, **attrs)
        source, weights = patches.by_group(widened(upstream)), patches.weights(filters).swapaxes(1, 2)
        result = np.zeros([slide.padded_size for slide in patches.motion], weights.dtype)
        target = patches.view(result)
        for block in patches.blocks():
            windows = target[block]
            terms = (source[block].reshape(patches.groups, -1, source.shape[-1]) @ weights).reshape(windows.shape)
            # Patches overlap, but the elements that any one tap reads do not.
            for tap in itertools.product(*map(range, patches.taps)):
                part = windows[..., *tap, :]
                part += terms[..., *tap, :]
        return result[tuple(slide.interior for slide in patches.motion)]

    @staticmethod
    def xla_kernel(upstream: Array, filters: Array, sizes: Array, **attrs: Any) -> Array:
        from tenfold._src.ops.nn import xla_convolution

        return xla_convolution.input_gradient(upstream, filters, sizes, **attrs)

    @staticmethod
    def shape(upstream: Operand, filters: Operand, sizes: Operand, **attrs: Any) -> Shape:
        images = shaping.described_shape(sizes)
        _check_upstream(upstream.shape, images, filters.shape, **attrs)
        return images or (None,) * (len(attrs["strides"]) + 2)

    @staticmethod
    def gradient(
        outer: Tensor, result: Tensor, upstream: Tensor, filters: Tensor, _: Tensor, **attrs: Any
    ) -> Gradients:
        return (
            lambda: apply(Convolution, outer, filters, **attrs),
            lambda: apply(ConvolutionFilterGradient, upstream, outer, shaping.shape(filters), **attrs),
        )

    @staticmethod
    def work(inputs: Sequence[Ints], outputs: Sequence[Ints], /, **attrs: Any) -> float:
        return 2 * _work(outputs[0], inputs[1], inputs[0])


class ConvolutionFilterGradient(_Bilinear, name="ConvolutionFilterGradient"):
    """The gradient for filters of the shape `sizes`."""

    static_inputs = (2,)

    @staticmethod
    def kernel(xp: Namespace, upstream: Array, images: Array, sizes: Array, **attrs: Any) -> Array:
        patches = _Patches(images.shape, tuple(sizes.tolist()), **attrs)
        source, weights = patches.view(padded(widened(images), patches.motion)), patches.by_group(widened(upstream))
        total = np.zeros((patches.groups, patches.length, weights.shape[-1]), weights.dtype)
        for block in patches.blocks():
            rows = weights[block].reshape(patches.groups, -1, weights.shape[-1])
            total += patches.matrices(source[block]).swapaxes(1, 2) @ rows
        return total.swapaxes(0, 1).reshape(sizes.tolist())

    @staticmethod
    def xla_kernel(upstream: Array, images: Array, sizes: Array, **attrs: Any) -> Array:
        from tenfold._src.ops.nn import xla_convolution

        return xla_convolution.filter_gradient(upstream, images, sizes, **attrs)

    @staticmethod
    def shape(upstream: Operand, images: Operand, sizes: Operand, **attrs: Any) -> Shape:
        filters = shaping.described_shape(sizes)
        _check_upstream(upstream.shape, images.shape, filters, **attrs)
        return filters or (None,) * (len(attrs["strides"]) + 2)

    @staticmethod
    def gradient(outer: Tensor, result: Tensor, upstream: Tensor, images: Tensor, _: Tensor, **attrs: Any) -> Gradients:
        return (
            lambda: apply(Convolution, images, outer, **attrs),
            lambda: apply(ConvolutionInputGradient, upstream, outer, shaping.shape(images), **attrs),
        )

    @staticmethod
    def work(inputs: Sequence[Ints], outputs: Sequence[Ints], /, **attrs: Any) -> float:
        return _work(inputs[1], outputs[0], inputs[0])
