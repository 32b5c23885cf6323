"""Bounding boxes, written [top, left, bottom, right]: suppressing those that overlap, and sampling crops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_like, convert_to_tensor
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import shaping, stacking, tiling
from tenfold._src.ops.control.failing import no_gradient
from tenfold._src.ops.control.loop import Iteration, loop
from tenfold._src.ops.image import suppression
from tenfold._src.ops.math import casting
from tenfold._src.ops.random import uniform
from tenfold._src.ops.rules import Array, Namespace


class NonMaxSuppression(Op, name="NonMaxSuppression"):
    """Gives the indices and scores of the boxes kept. With `pairwise`, the first input is a matrix of overlaps."""

    host_only = multiple_results = True
    gradient = no_gradient("non_max_suppression_with_scores")
    dtypes = dtypes.FLOATING

    @staticmethod
    def kernel(
        xp: Namespace,
        boxes: Array,
        scores: Array,
        most: Array,
        threshold: Array,
        floor: Array,
        sigma: Array,
        *,
        pairwise: bool,
    ) -> Sequence[Array]:
        if not (pairwise or 0 <= threshold <= 1) or sigma < 0 or most < 0:
            raise invalid(
                "`iou_threshold` must be in [0, 1], and `soft_nms_sigma` and `max_output_size` cannot be negative."
            )
        if not pairwise and not sigma > 0:
            (best_first,), (count,) = suppression.survivors(boxes[None], scores[None], int(most), threshold, floor)
            return best_first[:count], scores[best_first[:count]]
        corners = None if pairwise else suppression.measured(boxes)
        alive, scores = np.flatnonzero(scores > floor), scores.copy()
        kept: list[int] = []
        while len(alive) and len(kept) < most:
            best = int(scores[alive].argmax())
            kept.append(alive[best])
            if corners is None:
                overlaps = boxes[alive, kept[-1]]
            else:
                overlaps = suppression.overlaps(corners[:, alive], corners[:, kept[-1]])
            alive, overlaps = np.delete(alive, best), np.delete(overlaps, best)
            if sigma > 0:
                scores[alive] *= np.exp(-0.5 * overlaps**2 / sigma)
            alive = alive[scores[alive] > floor if sigma > 0 else overlaps <= threshold]
        return np.array(kept, np.int32), scores[kept]

    @staticmethod
    def dtype(boxes: Operand, scores: Operand, *limits: Operand, pairwise: bool) -> Sequence[DType]:
        return dtypes.int32, scores.dtype

    @staticmethod
    def shape(boxes: Operand, scores: Operand, *limits: Operand, pairwise: bool) -> Sequence[Shape]:
        if len(scores.shape) != 1 or not shapes.compatible(
            boxes.shape, (*scores.shape, scores.shape[0] if pairwise else 4)
        ):
            wanted = "overlaps of shape [n, n]" if pairwise else "boxes of shape [n, 4]"
            raise invalid(
                f"Expected {wanted} and n scores, but got shapes {show(boxes.shape)} and {show(scores.shape)}."
            )
        return (None,), (None,)


def _suppress(boxes: Any, scores: Any, most: Any, *limits: Any, pairwise: bool = False) -> list[Tensor]:
    boxes, scores, *floats = (convert_to_tensor(each, dtype_hint=dtypes.float32) for each in (boxes, scores, *limits))
    return apply_many(NonMaxSuppression, boxes, scores, convert_like(most, dtypes.int32), *floats, pairwise=pairwise)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, leaving out each that overlaps a better one by more than `iou_threshold`."""
    return _suppress(boxes, scores, max_output_size, iou_threshold, score_threshold, 0.0)[0]


def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: int = 512,
) -> tuple[Tensor, Tensor]:
    """`non_max_suppression`, and the number of boxes kept. Padded with zeros, it also takes batches.

    The last three arguments only promise that work can be skipped, and change no result.
    """
    boxes, scores = (convert_to_tensor(each, dtype_hint=dtypes.float32) for each in (boxes, scores))
    most = convert_like(max_output_size, dtypes.int32)

    def suppressed(boxes: Tensor, scores: Tensor) -> list[Tensor]:
        if (scores.ndim or 0) > 1:
            return _for_each_row(suppressed, [boxes, scores])
        kept = non_max_suppression(boxes, scores, most, iou_threshold, score_threshold)
        count = shaping.size(kept)
        if pad_to_max_output_size:
            kept = shaping.reshape(tiling.pad(kept, [[0, most - count]]), [most])
        return [kept, count]

    if (scores.ndim or 0) > 1 and not pad_to_max_output_size:
        raise ValueError("A batch of boxes needs `pad_to_max_output_size=True`, so that its results have one length.")
    indices, counts = suppressed(boxes, scores)
    return indices, counts


def _for_each_row(function: Callable[..., list[Tensor]], batches: list[Tensor]) -> list[Tensor]:
    if context.graph is None and len(batches[0]):
        found = [function(*row) for row in zip(*map(stacking.unstack, batches), strict=True)]
        return [stacking.stack(column) for column in zip(*found, strict=True)]
    count = stacking.size_along(batches[0], 0)
    return list(loop(lambda index, state, row: Iteration([], function(*row)), [], limit=count, rows=batches).stacked)


def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The indices and scores of the best boxes. With `soft_nms_sigma`, overlap only lowers a score."""
    indices, kept = _suppress(boxes, scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma)
    return indices, kept


def non_max_suppression_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Tensor:
    """`non_max_suppression`, given the overlap of every pair of boxes."""
    return _suppress(overlaps, scores, max_output_size, overlap_threshold, score_threshold, 0.0, pairwise=True)[0]


class SampleDistortedBoundingBox(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


class ChooseCrop(Op, name="ChooseCrop"):
    """The first acceptable crop, in pixels, of those that the rows of uniform `draws` describe; or the whole image."""

    host_only = True

    @staticmethod
    def kernel(
        xp: Namespace,
        size: Array,
        boxes: Array,
        coverage: Array,
        draws: Array,
        *,
        aspects: Any,
        areas: Any,
        box_optional: bool,
    ) -> Array:
        if not boxes.size and not box_optional:
            raise invalid("There are no bounding boxes.\n\nPass some, or set `use_image_if_no_bounding_boxes=True`.")
        if np.any(size <= 0) or np.any((boxes < 0) | (boxes > 1)):
            raise invalid("`image_size` must be positive, and the corners of `bounding_boxes` must be in [0, 1].")
        whole = size[:2].astype(np.int64)
        objects = ((boxes.reshape(-1, 2, 2) if boxes.size else np.array([[[0, 0], [1, 1]]])) * whole).astype(int)
        object_areas = (objects[:, 1] - objects[:, 0]).prod(1)
        least, most = np.multiply(areas, whole.prod())
        for draw in draws:
            aspect = aspects[0] + draw[0] * (aspects[1] - aspects[0])
            tallest = min(round(math.sqrt(most / aspect)), whole[0], int((whole[1] + 0.499) / aspect))
            shortest = min(round(math.sqrt(least / aspect)), tallest)
            height = shortest + int(draw[1] * (tallest - shortest + 1))
            sides = np.array([height, round(height * aspect)])
            low = (draw[2:] * (whole - sides + 1)).astype(int)
            shared = np.maximum(np.minimum(objects[:, 1], low + sides) - np.maximum(objects[:, 0], low), 0).prod(1)
            if least <= sides.prod() <= most and np.any((object_areas > 0) & (shared >= coverage * object_areas)):
                return np.array([low, sides])
        return np.array([[0, 0], whole])

    @staticmethod
    def shape(size: Operand, boxes: Operand, *others: Operand, **attrs: Any) -> Shape:
        if not shapes.compatible(size.shape, (3,)) or not shapes.compatible(boxes.shape, (None, None, 4)):
            raise invalid(
                f"Expected 3 sizes and [batch, n, 4] boxes, not shapes {show(size.shape)} and {show(boxes.shape)}."
            )
        return (2, 2)


def _sample_crop(
    size: Any, boxes: Any, coverage: Any, draws: Tensor, aspects: Any, areas: Any, box_optional: Any
) -> SampleDistortedBoundingBox:
    aspects = (0.75, 1.33) if aspects is None else tuple(map(float, aspects))
    areas = (0.05, 1.0) if areas is None else tuple(map(float, areas))
    if len(aspects) != 2 or len(areas) != 2 or min(*aspects, *areas) <= 0 or max(areas) > 1:
        raise invalid("`aspect_ratio_range` must be two positive numbers, and `area_range` two numbers in (0, 1].")
    size = convert_to_tensor(size)
    floats = convert_like(boxes, dtypes.float32), convert_like(coverage, dtypes.float32)
    low, sides = stacking.unstack(
        apply(ChooseCrop, size, *floats, draws, aspects=aspects, areas=areas, box_optional=bool(box_optional)), 2
    )
    fractions = casting.cast(stacking.stack([low, low + sides]) / size[:2], dtypes.float32)
    begin, extent = tiling.pad(low, [[0, 1]]), tiling.pad(sides, [[0, 1]], constant_values=-1)
    return SampleDistortedBoundingBox(begin, extent, shaping.reshape(fractions, [1, 1, 4]))


def sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any = 0,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """A random crop that covers enough of some box: its `begin` and `size` for `tf.slice`, and its corners."""
    draws = uniform.uniform([max_attempts or 100, 4], dtype=dtypes.float64, seed=seed or None)
    return _sample_crop(
        image_size,
        bounding_boxes,
        min_object_covered,
        draws,
        aspect_ratio_range,
        area_range,
        use_image_if_no_bounding_boxes,
    )


def stateless_sample_distorted_bounding_box(
    image_size: Any,
    bounding_boxes: Any,
    seed: Any,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = None,
    area_range: Any = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> SampleDistortedBoundingBox:
    """`sample_distorted_bounding_box`, as a function of `seed`."""
    draws = uniform.stateless_uniform([max_attempts or 100, 4], seed, dtype=dtypes.float64)
    return _sample_crop(
        image_size,
        bounding_boxes,
        min_object_covered,
        draws,
        aspect_ratio_range,
        area_range,
        use_image_if_no_bounding_boxes,
    )
