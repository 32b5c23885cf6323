"""Bounding boxes: suppressing, sampling and drawing them."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.image.detections import DrawBoxes
from tenfold._src.tf_ops.seeds import op_seed
from tenfold._src.tf_ops.table import entry, same_as

same_as(
    NonMaxSuppressionV2=tf.image.non_max_suppression,
    NonMaxSuppressionV3=tf.image.non_max_suppression,
    NonMaxSuppressionWithOverlaps=tf.image.non_max_suppression_overlaps,
)


@entry("NonMaxSuppression")
def suppress_v1(boxes: Tensor, scores: Tensor, most: Tensor, *, iou_threshold: float) -> Any:
    return tf.image.non_max_suppression(boxes, scores, most, iou_threshold)


def _padded(kept: Tensor, length: Tensor) -> Tensor:
    return tf.reshape(tf.pad(kept, [[0, length - tf.size(kept)]]), [length])


@entry("NonMaxSuppressionV4")
def suppress_and_count(boxes: Tensor, scores: Tensor, most: Tensor, *limits: Any, pad_to_max_output_size: bool) -> Any:
    kept = tf.image.non_max_suppression(boxes, scores, most, *limits)
    return _padded(kept, most) if pad_to_max_output_size else kept, tf.size(kept)


@entry("NonMaxSuppressionV5")
def suppress_softly(boxes: Tensor, scores: Tensor, most: Tensor, *limits: Any, pad_to_max_output_size: bool) -> Any:
    found = tf.image.non_max_suppression_with_scores(boxes, scores, most, *limits)
    return *[_padded(each, most) if pad_to_max_output_size else each for each in found], tf.size(found[0])


@entry("CombinedNonMaxSuppression")
def suppress_by_class(
    boxes: Tensor,
    scores: Tensor,
    per_class: Tensor,
    total: Tensor,
    threshold: Tensor,
    floor: Tensor,
    *,
    pad_per_class: bool,
    clip_boxes: bool,
) -> Any:
    limits = per_class, total, threshold, floor
    return tf.image.combined_non_max_suppression(boxes, scores, *limits, pad_per_class, clip_boxes)


@entry("DrawBoundingBoxes", "DrawBoundingBoxesV2")
def draw(images: Tensor, boxes: Tensor, colours: Tensor | None = None) -> Any:
    if colours is None:  # The first version has no gradient, where the second refuses to give one.
        return tf.stop_gradient(apply(DrawBoxes, images, boxes, tf.zeros([0])))
    return apply(DrawBoxes, images, boxes, colours)


@entry("SampleDistortedBoundingBox", "SampleDistortedBoundingBoxV2")
def sample_crop(
    size: Tensor,
    boxes: Tensor,
    coverage: Tensor | None = None,
    *,
    seed: int,
    seed2: int,
    aspect_ratio_range: tuple[float, ...],
    area_range: tuple[float, ...],
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
    min_object_covered: float = 0.1,
) -> Any:
    settings = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    covered = min_object_covered if coverage is None else coverage
    return tf.image.sample_distorted_bounding_box(size, boxes, op_seed(seed, seed2), covered, *settings)


@entry("StatelessSampleDistortedBoundingBox")
def sample_crop_by_seed(
    size: Tensor,
    boxes: Tensor,
    coverage: Tensor,
    seed: Tensor,
    *,
    aspect_ratio_range: tuple[float, ...],
    area_range: tuple[float, ...],
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
) -> Any:
    settings = aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    return tf.image.stateless_sample_distorted_bounding_box(size, boxes, seed, coverage, *settings)
