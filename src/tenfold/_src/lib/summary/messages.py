"""The values of the `Summary` messages that TensorFlow 1's ops give, by the name of the op."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold._src.core import errors
from tenfold._src.lib.summary.encoding import ENCODINGS
from tenfold._src.ops.io.tensor_protos import to_proto
from tenfold._src.ops.rules import Array

Values = list[dict[str, Any]]
_RED = 255, 0, 0, 255


def _scalars(tags: Array, values: Array) -> Values:
    if tags.shape != values.shape:
        raise errors.invalid(f"A scalar summary has tags of shape {tags.shape}, but values of shape {values.shape}.")
    return [{"tag": tag, "simple_value": float(value)} for tag, value in zip(tags.flat, values.flat, strict=True)]


@functools.cache
def _bucket_limits() -> Array:
    """Each is a tenth greater than the one before, from 1e-12 to 1e20, on both sides of zero."""
    positive = np.cumprod([1e-12, *[1.1] * 800])
    positive = np.append(positive[positive < 1e20], np.finfo(np.float64).max)
    return np.concatenate([-positive[::-1], [0], positive])


def _histogram(tag: Array, data: Array) -> Values:
    values, limits = data.astype(np.float64).ravel(), _bucket_limits()
    if not np.isfinite(values).all():
        found = "Nan" if np.isnan(values).any() else "Infinity"
        raise errors.invalid(f"{found} in summary histogram for: {tag.item().decode()}")
    counts = np.bincount(np.searchsorted(limits[:-1], values, "right"), minlength=len(limits))
    # A run of empty buckets is written as one.
    is_kept = (counts > 0) | np.append(counts[1:] > 0, True)
    histogram = {
        "min": values.min(initial=limits[-1]),
        "max": values.max(initial=limits[0]),
        "num": values.size,
        "sum": values.sum(),
        "sum_squares": np.square(values).sum(),
        "bucket_limit": limits[is_kept].tolist(),
        "bucket": counts[is_kept].tolist(),
    }
    return [{"tag": tag.item(), "histo": histogram}]


def _pixels(image: Array) -> Array:
    """Floats are scaled to fill a byte, with zero at the middle if any is negative. Red marks what is not finite."""
    if image.dtype == np.uint8:
        return image
    image = image.astype(np.float32)
    is_finite = np.isfinite(image).all(-1, keepdims=True)
    image = np.where(is_finite, image, 0)
    greatest, (span, offset) = np.abs(image).max(initial=0), (127, 128) if (image < 0).any() else (255, 0)
    scaled = image * np.float32(0 if greatest < 1e-6 else span / greatest) + offset
    return np.where(is_finite, scaled, _RED[: image.shape[-1]]).astype(np.uint8)


def _numbered(tag: Array, kind: str, limit: int, items: Values) -> Values:
    name = f"{tag.item().decode()}/{kind}"
    return [{"tag": f"{name}/{number}" if limit > 1 else name, kind: each} for number, each in enumerate(items)]


def _images(tag: Array, data: Array, limit: Array) -> Values:
    if data.ndim != 4 or data.shape[3] not in (1, 3, 4):
        raise errors.invalid(f"An image summary takes 4 axes, the last of size 1, 3 or 4, but got {data.shape}.")
    pixels = np.array([_pixels(each) for each in data[: int(limit)]], np.uint8).reshape(-1, *data.shape[1:])
    sizes = dict(zip(("height", "width", "colorspace"), data.shape[1:], strict=True))
    files = ENCODINGS["images"](pixels, limit)[2:]
    return _numbered(tag, "image", int(limit), [{**sizes, "encoded_image_string": each} for each in files])


def _audio(tag: Array, data: Array, rate: Array, limit: Array) -> Values:
    clips = data[..., None] if data.ndim == 2 else data
    files = ENCODINGS["audio"](clips, rate.astype(np.int32), limit)[:, 0]
    about = {"sample_rate": float(rate), "length_frames": clips.shape[1], "num_channels": clips.shape[2]}
    items = [{**about, "content_type": "audio/wav", "encoded_audio_string": each} for each in files]
    return _numbered(tag, "audio", int(limit), items)


def _tensor(tag: Array, data: Array, metadata: Array) -> Values:
    from tenfold._src.wire import protos

    return [{"tag": tag.item(), "tensor": to_proto(data), "metadata": parsed(protos.SummaryMetadata, metadata.item())}]


def _merged(*summaries: Array) -> Any:
    from tenfold._src.wire import protos

    values = parsed(protos.Summary, b"".join(each for array in summaries for each in array.flat)).value
    tags = [each.tag for each in values if each.tag]
    if len(set(tags)) < len(tags):
        raise errors.invalid(f"Duplicate tag {max(tags, key=tags.count)} found in summary inputs.")
    return values


def parsed(kind: Any, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return kind.FromString(data)
    except DecodeError:
        raise errors.DataLossError(None, None, f"This is no serialized {kind.__name__}: {data[:40]!r}") from None


VALUES: dict[str, Callable[..., Values]] = {
    "ScalarSummary": _scalars,
    "HistogramSummary": _histogram,
    "ImageSummary": _images,
    "AudioSummaryV2": _audio,
    "TensorSummaryV2": _tensor,
    "MergeSummary": _merged,
}
