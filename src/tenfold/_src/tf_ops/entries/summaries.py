"""TensorFlow 1's summaries, each of which gives a serialized `Summary`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.summary.writing import MakeSummary
from tenfold._src.tf_ops.table import entry


@entry("ScalarSummary")
def _scalar(tags: Tensor, values: Tensor) -> Tensor:
    if not tags.shape.is_compatible_with(values.shape):
        raise errors.also_as(errors.invalid(f"A scalar summary got the shape {values.shape}."), ValueError)
    return apply(MakeSummary, tags, values, kind="ScalarSummary")


@entry("HistogramSummary")
def _histogram(tag: Tensor, values: Tensor) -> Tensor:
    return apply(MakeSummary, tag, values, kind="HistogramSummary")


@entry("ImageSummary")
def _image(tag: Tensor, images: Tensor, *, max_images: int, bad_color: Any) -> Tensor:
    """What is not finite is always red."""
    return apply(MakeSummary, tag, images, tf.constant(max_images), kind="ImageSummary")


@entry("AudioSummaryV2")
def _audio(tag: Tensor, clips: Tensor, rate: Tensor, *, max_outputs: int) -> Tensor:
    return apply(MakeSummary, tag, clips, rate, tf.constant(max_outputs), kind="AudioSummaryV2")


@entry("TensorSummaryV2")
def _tensor(tag: Tensor, tensor: Tensor, metadata: Tensor) -> Tensor:
    return apply(MakeSummary, tag, tensor, metadata, kind="TensorSummaryV2")


@entry("MergeSummary")
def _merge(summaries: Sequence[Tensor]) -> Tensor:
    return apply(MakeSummary, *summaries, kind="MergeSummary")
