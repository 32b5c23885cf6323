"""Bounding boxes: suppressing, sampling and drawing them."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.control.failing import fail_unless
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule


@rule("NonMaxSuppression")
def suppress(boxes: Tensor, scores: Tensor, most: Tensor, *limits: Tensor, pairwise: bool) -> Any:
    given = {boxes.dtype, scores.dtype}
    if tf.float64 in given:
        raise NoForm("on float64")
    dtype = tf.float16 if given == {tf.float16} and not pairwise else tf.float32
    boxes, ranked, threshold, floor, sigma = (tf.cast(each, dtype) for each in (boxes, scores, *limits))
    if not pairwise and tf.get_static_value(sigma) != 0:
        kept, lowered, _ = raw.NonMaxSuppressionV5(boxes, ranked, most, threshold, floor, sigma)
        return kept, tf.cast(lowered, scores.dtype)
    op = raw.NonMaxSuppressionWithOverlaps if pairwise else raw.NonMaxSuppressionV3
    kept = op(boxes, ranked, most, threshold, floor)
    kept.set_shape([None])
    return kept, tf.gather(scores, kept)


@rule("CombinedSuppression")
def suppress_by_class(*inputs: Tensor) -> Any:
    return raw.CombinedNonMaxSuppression(*inputs, clip_boxes=False)


@rule("DrawBoxes")
def draw(images: Tensor, boxes: Tensor, colours: Tensor) -> Any:
    if colours.dims is not None and 0 in colours.dims:
        return raw.DrawBoundingBoxes(images, boxes)
    return raw.DrawBoundingBoxesV2(images, boxes, colours)


@rule("ChooseCrop")
def choose_crop(
    size: Tensor, boxes: Tensor, coverage: Tensor, draws: Tensor, *, aspects: Any, areas: Any, box_optional: bool
) -> Any:
    """TensorFlow's op makes draws of its own, so this judges all the given ones at once."""
    count, whole = tf.size(boxes) // 4, tf.cast(size[:2], tf.float64)
    is_valid = tf.reduce_all(size > 0) & tf.reduce_all((boxes >= 0) & (boxes <= 1)) & ((count > 0) | box_optional)
    message = "`image_size` must be positive, and there must be `bounding_boxes` with corners in [0, 1]."
    fail_unless(is_valid, tf.errors.InvalidArgumentError, message)
    corners = tf.concat([tf.reshape(boxes, [-1, 2, 2]), [[[0.0, 0.0], [1.0, 1.0]]]], 0)[: tf.maximum(count, 1)]
    objects = tf.floor(tf.cast(corners, tf.float64) * whole)
    object_areas = tf.reduce_prod(objects[:, 1] - objects[:, 0], 1)

    least, most = (fraction * tf.reduce_prod(whole) for fraction in areas)
    aspect = aspects[0] + draws[:, 0] * (aspects[1] - aspects[0])
    tallest = tf.minimum(tf.round(tf.sqrt(most / aspect)), tf.minimum(whole[0], tf.floor((whole[1] + 0.499) / aspect)))
    shortest = tf.minimum(tf.round(tf.sqrt(least / aspect)), tallest)
    height = shortest + tf.floor(draws[:, 1] * (tallest - shortest + 1))
    sides = tf.stack([height, tf.round(height * aspect)], 1)
    low = tf.floor(draws[:, 2:] * (whole - sides + 1))

    spans = tf.minimum(objects[:, 1], (low + sides)[:, None]) - tf.maximum(objects[:, 0], low[:, None])
    is_covered = tf.reduce_prod(tf.maximum(spans, 0), 2) >= tf.cast(coverage, tf.float64) * object_areas
    area = tf.reduce_prod(sides, 1)
    is_acceptable = (area >= least) & (area <= most) & tf.reduce_any(is_covered & (object_areas > 0), 1)
    crops = tf.concat([tf.stack([low, sides], 1), tf.stack([tf.zeros_like(whole), whole])[None]], 0)
    return tf.cast(crops[tf.where(tf.concat([is_acceptable, [True]], 0))[0, 0]], size.dtype)
