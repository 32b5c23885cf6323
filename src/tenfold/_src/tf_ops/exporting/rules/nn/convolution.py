"""Convolutions, in the forms for which TensorFlow's own CPU kernels also have gradients.

Those have 2 or 3 spatial axes, no dilation, and one group unless they are depthwise. Each rule takes one step towards
such a form, and applies its op again.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.stacking import size_along
from tenfold._src.ops.nn.convolution_ops import Convolution, ConvolutionFilterGradient, ConvolutionInputGradient
from tenfold._src.ops.nn.windows import Ints, Padding, Slide
from tenfold._src.ops.ragged.partition import check
from tenfold._src.tf_ops.exporting.rules.nn import windows
from tenfold._src.tf_ops.exporting.rules.nn.windows import entries_of, sizes_of
from tenfold._src.tf_ops.exporting.table import raw, rule


class _Form:
    """What stands between a convolution of images and filters of these sizes and one of TensorFlow's."""

    def __init__(self, images: list[Any], filters: list[Any], strides: Ints, dilations: Ints, padding: Padding) -> None:
        self.images, self.filters, self.rank = images, filters, len(strides)
        self.strides, self.dilations, self.padding = strides, dilations, padding
        self.motion = windows.motion_of(images[1:-1], filters[:-2], strides, dilations, padding)
        self.padding_name = windows.padding_name(self.motion, padding)
        channels, per_group = images[-1], filters[-2]
        self.is_depthwise = self.rank == 2 and windows.is_zero(per_group - 1) and not windows.is_zero(channels - 1)
        is_known = isinstance(channels, int) and isinstance(per_group, int)
        self.groups = channels // per_group if is_known and not self.is_depthwise else 1
        self.is_dilated = max(dilations) > 1
        self.needs_unit_strides = (
            max(strides) > 1 if self.is_dilated else self.is_depthwise and strides[0] != strides[1]
        )

    @property
    def as_one_row(self) -> dict[str, Any]:
        """The attributes for a sequence as an image. Depthwise strides must be equal, and one row allows any."""
        padding = self.padding if isinstance(self.padding, str) else ((0, 0), *self.padding)
        down = self.strides[0] if windows.is_zero(self.filters[-2] - 1) else 1
        return {"strides": (down, *self.strides), "dilations": (1, *self.dilations), "padding": padding}

    @property
    def margins(self) -> list[list[Any]]:
        return [[0, 0], *([slide.before, slide.after] for slide in self.motion), [0, 0]]

    @property
    def padded_sizes(self) -> list[Any]:
        return [self.images[0], *(slide.padded_size for slide in self.motion), self.images[-1]]

    @property
    def without_padding(self) -> dict[str, Any]:
        """The attributes for images that are padded already."""
        strides = (1,) * self.rank if self.needs_unit_strides else self.strides
        return {"strides": strides, "dilations": self.dilations, "padding": ((0, 0),) * self.rank}

    @property
    def needs_padding(self) -> bool:
        return self.needs_unit_strides or self.padding_name is None

    def at_every_step(self, upstream: Tensor) -> Tensor:
        """The gradient for the results of `without_padding`, some of which the strides skip."""
        for axis, slide in enumerate(self.motion if self.needs_unit_strides else (), 1):
            skipping = Slide(slide.padded_size - slide.reach + 1, 1, slide.stride, 1, 0, 0)
            upstream = windows.spread(upstream, axis, skipping, self.rank + 2)
        return upstream

    # A dilated convolution is a plain one on each of the interleaved grids, which become rows of the batch.

    @property
    def on_grids(self) -> dict[str, Any]:
        return {**self.without_padding, "dilations": (1,) * self.rank}

    @property
    def result_margins(self) -> list[list[Any]]:
        """What makes the grids equal in size."""
        return [[0, -slide.padded_size % slide.dilation] for slide in self.motion]

    @property
    def image_margins(self) -> list[list[Any]]:
        return [[s.before, s.after + rest] for s, (_, rest) in zip(self.motion, self.result_margins, strict=True)]

    @property
    def grid_sizes(self) -> list[Any]:
        batch = self.images[0] * math.prod(self.dilations)
        return [batch, *(-(-slide.padded_size // slide.dilation) for slide in self.motion), self.images[-1]]

    def parts(self, x: Tensor) -> Sequence[Tensor]:
        return tf.split(x, self.groups, -1)

    def in_one_group(self, filters: Tensor) -> Tensor:
        """Where only the run can tell the groups, the filters span all channels, with zeros for the other groups."""
        if isinstance(self.filters[-2], int):
            return filters
        repeated = tf.gather(filters, tf.range(self.images[-1]) % self.filters[-2], axis=self.rank)
        return tf.where(self.in_same_group, repeated, 0)

    @property
    def in_same_group(self) -> Tensor:
        channels, (per_group, features) = self.images[-1], self.filters[-2:]
        fits = (channels % per_group == 0) & (features * per_group % channels == 0)
        check(fits, "{} channels in groups of {} cannot share {} output channels.", channels, per_group, features)
        return tf.range(channels)[:, None] // per_group == tf.range(features) // (features * per_group // channels)

    @property
    def depthwise_sizes(self) -> list[Any]:
        return [*self.filters[:2], self.images[-1], self.filters[-1] // self.images[-1]]

    @property
    def theirs(self) -> dict[str, Any]:
        return {"strides": (1, *self.strides, 1), "padding": self.padding_name}


def _count(attrs: dict[str, Any]) -> int:
    return len(attrs["strides"]) + 2


@rule("Convolution")
def convolution(images: Tensor, filters: Tensor, **attrs: Any) -> Any:
    form = _Form(sizes_of(images, _count(attrs)), sizes_of(filters, _count(attrs)), **attrs)
    if form.rank == 1:
        return tf.squeeze(
            apply(Convolution, tf.expand_dims(images, 1), tf.expand_dims(filters, 0), **form.as_one_row), 1
        )
    if form.groups > 1:
        pairs = zip(form.parts(images), form.parts(filters), strict=True)
        return tf.concat([apply(Convolution, *pair, **attrs) for pair in pairs], -1)
    if form.is_dilated and not form.needs_unit_strides:
        grids = tf.space_to_batch(images, form.dilations, form.image_margins)
        return tf.batch_to_space(
            apply(Convolution, grids, filters, **form.on_grids), form.dilations, form.result_margins
        )
    if form.needs_padding:
        result = apply(Convolution, windows.padded(images, form.margins), filters, **form.without_padding)
        steps = (slice(None, None, stride) for stride in (1, *form.strides))
        return result[tuple(steps)] if form.needs_unit_strides else result
    if form.is_depthwise:
        return raw.DepthwiseConv2dNative(images, tf.reshape(filters, form.depthwise_sizes), **form.theirs)
    return (raw.Conv2D if form.rank == 2 else raw.Conv3D)(images, form.in_one_group(filters), **form.theirs)


def _for_input(upstream: Tensor, filters: Tensor, sizes: list[Any], attrs: dict[str, Any]) -> Tensor:
    return apply(ConvolutionInputGradient, upstream, filters, tf.stack(sizes), **attrs)


@rule("ConvolutionInputGradient")
def input_gradient(upstream: Tensor, filters: Tensor, sizes: Tensor, **attrs: Any) -> Any:
    form = _Form(entries_of(sizes, _count(attrs)), sizes_of(filters, _count(attrs)), **attrs)
    if form.rank == 1:
        row = [form.images[0], 1, *form.images[1:]]
        return tf.squeeze(_for_input(tf.expand_dims(upstream, 1), tf.expand_dims(filters, 0), row, form.as_one_row), 1)
    if form.groups > 1:
        pairs = zip(form.parts(upstream), form.parts(filters), strict=True)
        return tf.concat([_for_input(*pair, [*form.images[:-1], form.filters[-2]], attrs) for pair in pairs], -1)
    if form.is_dilated and not form.needs_unit_strides:
        grids = tf.space_to_batch(upstream, form.dilations, form.result_margins)
        result = _for_input(grids, filters, form.grid_sizes, form.on_grids)
        return tf.batch_to_space(result, form.dilations, form.image_margins)
    if form.needs_padding:
        result = _for_input(form.at_every_step(upstream), filters, form.padded_sizes, form.without_padding)
        return result[(slice(None), *(slide.interior for slide in form.motion))]
    sizes = tf.cast(sizes, tf.int32)
    if form.is_depthwise:
        filters = tf.reshape(filters, form.depthwise_sizes)
        return raw.DepthwiseConv2dNativeBackpropInput(sizes, filters, upstream, **form.theirs)
    op = raw.Conv2DBackpropInput if form.rank == 2 else raw.Conv3DBackpropInputV2
    return op(sizes, form.in_one_group(filters), upstream, **form.theirs)


def _for_filters(upstream: Tensor, images: Tensor, sizes: list[Any], attrs: dict[str, Any]) -> Tensor:
    return apply(ConvolutionFilterGradient, upstream, images, tf.stack(sizes), **attrs)


@rule("ConvolutionFilterGradient")
def filter_gradient(upstream: Tensor, images: Tensor, sizes: Tensor, **attrs: Any) -> Any:
    form = _Form(sizes_of(images, _count(attrs)), entries_of(sizes, _count(attrs)), **attrs)
    if form.rank == 1:
        upstream, images = tf.expand_dims(upstream, 1), tf.expand_dims(images, 1)
        return tf.squeeze(_for_filters(upstream, images, [1, *form.filters], form.as_one_row), 0)
    if form.groups > 1:
        pairs = zip(form.parts(upstream), form.parts(images), strict=True)
        return tf.concat([_for_filters(y, x, [*form.filters[:-1], size_along(y, -1)], attrs) for y, x in pairs], -1)
    if form.is_dilated and not form.needs_unit_strides:
        upstream = tf.space_to_batch(upstream, form.dilations, form.result_margins)
        grids = tf.space_to_batch(images, form.dilations, form.image_margins)
        return _for_filters(upstream, grids, form.filters, form.on_grids)
    if form.needs_padding:
        padded = windows.padded(images, form.margins)
        return _for_filters(form.at_every_step(upstream), padded, form.filters, form.without_padding)
    if form.is_depthwise:
        result = raw.DepthwiseConv2dNativeBackpropFilter(
            images, tf.stack(form.depthwise_sizes), upstream, **form.theirs
        )
        return tf.reshape(result, sizes)
    op = raw.Conv2DBackpropFilter if form.rank == 2 else raw.Conv3DBackpropFilterV2
    if isinstance(form.filters[-2], int):
        return op(images, tf.cast(sizes, tf.int32), upstream, **form.theirs)
    *taps, per_group, features = form.filters
    whole = op(images, tf.stack([*taps, form.images[-1], features]), upstream, **form.theirs)
    return tf.reduce_sum(tf.reshape(tf.where(form.in_same_group, whole, 0), [*taps, -1, per_group, features]), -3)
