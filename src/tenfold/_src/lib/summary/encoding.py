"""The tensors that TensorBoard's plugins read, made from NumPy values once a summary is known to be wanted."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.context import graph_scope
from tenfold._src.ops.image import colour, encoding
from tenfold._src.ops.rules import Array
from tenfold._src.ops.signal.wav import EncodeWav


def _scalar(data: Array) -> Array:
    if data.ndim:
        raise errors.also_as(errors.invalid(f"A scalar summary got the shape {data.shape}."), ValueError)
    return data.astype(np.float32)


def _histogram(data: Array, buckets: Array) -> Array:
    """A row for each bucket: its left edge, its right edge and its count."""
    count = max(int(buckets), 0)
    values = data.astype(np.float64).ravel()
    # A run that diverges should still show the weights that are numbers.
    values = values[np.isfinite(values)]
    if not count or not values.size:
        return np.zeros((count, 3))
    low, high = values.min(), values.max()
    places = np.full(values.size, count) if low == high else (values - low) / ((high - low) / count)
    counts = np.bincount(np.clip(places.astype(np.int64), 0, count - 1), minlength=count)
    edges = np.linspace(low, high, count + 1)
    return np.column_stack([edges[:-1], edges[1:], counts])


def _first(data: Array, max_outputs: Array, axes: list[str]) -> Array:
    if data.ndim != len(axes):
        message = f"This summary takes the shape [{', '.join(axes)}], but got {list(data.shape)}."
        raise errors.also_as(errors.invalid(message), ValueError)
    if max_outputs < 0:
        raise errors.invalid(f"`max_outputs` must not be negative, but is {max_outputs}.")
    return data[: int(max_outputs)]


def _images(data: Array, max_outputs: Array) -> Array:
    """The width and height as text, and then a PNG file for each image."""
    shown = _first(data, max_outputs, ["images", "height", "width", "channels"])
    with graph_scope(None):
        pixels = colour.convert_image_dtype(shown, dtypes.uint8, saturate=True)
        files = [encoding.encode_png(each).array.item() for each in pixels]
    return np.array([b"%d" % data.shape[2], b"%d" % data.shape[1], *files], object)


def _audio(data: Array, sample_rate: Array, max_outputs: Array) -> Array:
    """A row for each clip: a WAV file, and an empty label."""
    clips = _first(data, max_outputs, ["clips", "frames", "channels"])
    if sample_rate <= 0 or not data.shape[2]:
        raise errors.invalid(f"Audio needs a positive rate and a channel, but got {sample_rate} and {data.shape[2]}.")
    rows = np.full((len(clips), 2), b"", object)
    for row, clip in zip(rows, clips, strict=True):
        row[0] = EncodeWav.kernel(np, clip, sample_rate).item()
    return rows


ENCODINGS: dict[str, Callable[..., Array]] = {
    "tensor": np.asarray,
    "scalar": _scalar,
    "histogram": _histogram,
    "images": _images,
    "audio": _audio,
}
