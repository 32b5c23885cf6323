"""The last steps of a detector: choosing among the boxes of every class, and drawing them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold._src.core import dtypes, pieces, shapes
from tenfold._src.core.conversion import convert_like
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape, show
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import identity, stacking
from tenfold._src.ops.control.failing import no_gradient
from tenfold._src.ops.image import suppression
from tenfold._src.ops.math import arithmetic, clipping, ordering
from tenfold._src.ops.rules import Array, Namespace

# Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia.
_PALETTE = (
    np.array(
        [
            [2, 2, 0, 2],
            [0, 0, 2, 2],
            [2, 0, 0, 2],
            [0, 2, 0, 2],
            [1, 0, 1, 2],
            [1, 1, 0, 2],
            [1, 0, 0, 2],
            [0, 0, 1, 2],
            [0, 2, 2, 2],
            [2, 0, 2, 2],
        ]
    )
    / 2
)


class Detections(NamedTuple):
    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


class CombinedSuppression(Op, name="CombinedSuppression"):
    """Suppresses within each class, and keeps the `total` best that remain in each image, padded with zeros."""

    host_only = multiple_results = True
    dtype = staticmethod(lambda *inputs: [dtypes.float32] * 3 + [dtypes.int32])
    dtypes = frozenset({dtypes.float32})
    gradient = no_gradient("combined_non_max_suppression")

    @staticmethod
    def kernel(
        xp: Namespace, boxes: Array, scores: Array, per_class: Array, total: Array, *limits: Array
    ) -> Sequence[Array]:
        if min(per_class, total) <= 0:
            raise invalid("`max_output_size_per_class` and `max_total_size` must be positive.")
        if not 0 <= limits[0] <= 1:
            raise invalid("`iou_threshold` must be in [0, 1].")

        def best_of(boxes: Array, scores: Array) -> Sequence[Array]:
            (images, _, classes), by_class = scores.shape, scores.transpose(0, 2, 1)
            boxes = np.broadcast_to(boxes, (*scores.shape, 4)).transpose(0, 2, 1, 3)
            lists = images * classes, scores.shape[1]
            kept, counts = suppression.survivors(
                boxes.reshape(*lists, 4), by_class.reshape(lists), int(per_class), *limits
            )
            is_kept = np.arange(kept.shape[1]) < counts[:, None]
            found = np.where(is_kept, np.take_along_axis(by_class.reshape(lists), kept, 1), -np.inf)
            width, image = classes * kept.shape[1], np.arange(images)[:, None]
            best = ordering.top(np, found.reshape(images, width), min(int(total), width))
            label, index = best // max(kept.shape[1], 1), kept.reshape(images, width)[image, best]
            rows = np.zeros((images, int(total), 6), np.float32)
            rows[:, : best.shape[1]] = np.dstack([boxes[image, label, index], by_class[image, label, index], label])
            counts = np.minimum(counts.reshape(images, classes).sum(1), total)
            rows[np.arange(int(total)) >= counts[:, None]] = 0
            return rows[..., :4], rows[..., 4], rows[..., 5], counts

        return list(pieces.map_rows(best_of, [boxes, scores], cost=4))

    @staticmethod
    def shape(boxes: Operand, scores: Operand, per_class: Operand, total: Operand, *limits: Operand) -> Sequence[Shape]:
        dims = scores.shape
        if len(dims) != 3 or not any(shapes.compatible(boxes.shape, (*dims[:2], q, 4)) for q in (1, dims[2])):
            raise invalid(
                "Expected boxes of shape [batch, n, 1 or classes, 4] and scores of shape [batch, n, classes], "
                f"but got {show(boxes.shape)} and {show(dims)}."
            )
        rows = dims[0], None if total.value is None else max(int(total.value), 0)
        return (*rows, 4), rows, rows, dims[:1]


def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> Detections:
    """Non-max suppression for each image and class: the best boxes, their scores and classes, and their number."""
    boxes, scores, *limits = (
        convert_like(each, dtypes.float32) for each in (boxes, scores, iou_threshold, score_threshold)
    )
    per_class, total = convert_like(max_output_size_per_class, dtypes.int32), convert_like(max_total_size, dtypes.int32)
    if pad_per_class:
        total = arithmetic.minimum(total, per_class * stacking.size_along(scores, -1))
    kept, *others = apply_many(CombinedSuppression, boxes, scores, per_class, total, *limits)
    return Detections(clipping.clip_by_value(kept, 0, 1) if clip_boxes else kept, *others)


class DrawBoxes(Op, name="DrawBoxes"):
    host_only = True
    gradient = no_gradient("draw_bounding_boxes")
    dtypes = frozenset({dtypes.float16, dtypes.float32})

    @staticmethod
    def kernel(xp: Namespace, images: Array, boxes: Array, colours: Array) -> Array:
        _, height, width, channels = images.shape
        drawn, colours = images.copy(), colours if colours.size else _PALETTE if channels > 1 else np.ones((1, 1))
        if colours.ndim != 2 or colours.shape[1] < channels:
            raise invalid(f"`colors` must be a matrix with {channels} columns or more, not {show(colours.shape)}.")
        rows, columns = np.ogrid[:height, :width]
        corners = (boxes * np.array([height - 1, width - 1] * 2, np.float32)).astype(np.int64)
        for image, number in np.ndindex(boxes.shape[:2]):
            top, left, bottom, right = corners[image, number]
            covered = ((top <= rows) & (rows <= bottom)) & ((left <= columns) & (columns <= right))
            edges = ((rows == top) | (rows == bottom)) | ((columns == left) | (columns == right))
            drawn[image, covered & edges] = colours[number % len(colours), :channels]
        return drawn

    @staticmethod
    def shape(images: Operand, boxes: Operand, colours: Operand) -> Shape:
        if len(images.shape) != 4 or not shapes.compatible(boxes.shape, (images.shape[0], None, 4)):
            raise invalid(
                f"Expected a batch and [batch, n, 4] boxes, not {show(images.shape)} and {show(boxes.shape)}."
            )
        return images.shape


def draw_bounding_boxes(images: Any, boxes: Any, colors: Any, name: str | None = None) -> Tensor:
    """The images with the outline of each box drawn on, taking the rows of `colors` in turn."""
    colours = convert_like([] if colors is None else colors, dtypes.float32)
    drawn = apply(DrawBoxes, convert_like(images, dtypes.float32), convert_like(boxes, dtypes.float32), colours)
    # As in TensorFlow, a gradient is refused if there are colours, and is absent otherwise.
    return identity.stop_gradient(drawn) if colors is None else drawn
