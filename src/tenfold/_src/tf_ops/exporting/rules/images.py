"""Reading, writing, resizing and warping images."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.image.scaling import WINDOW_NAMES
from tenfold._src.tf_ops.exporting.table import NoForm, raw, rule
from tenfold._src.tf_ops.table import known

# The dtype in which TensorFlow moves the pixels of one that its op does not take.
_RESIZED_AS = {tf.bool: tf.uint8, tf.uint32: tf.int64, tf.uint64: tf.int64}
_WARPED_AS = dict.fromkeys([tf.int8, tf.int16, tf.uint16, tf.uint32], tf.int64)
_PLAIN_JPEG = {"progressive": False, "optimize": False, "subsampling": -1, "dpi": (300, 300)}


@rule("DecodeImage")
def decode_image(
    contents: Tensor,
    *,
    channels: int,
    dtype: DType,
    ratio: int,
    rank: int | None,
    fast_dct: bool = False,
    fancy_upscaling: bool = True,
    recover: bool = False,
) -> Any:
    if rank == 3 and dtype is tf.uint8 and (ratio != 1 or recover or not (fast_dct and fancy_upscaling)):
        return raw.DecodeJpeg(
            contents,
            channels=channels,
            ratio=ratio,
            fancy_upscaling=fancy_upscaling,
            try_recover_truncated=recover,
            acceptable_fraction=0.0 if recover else 1.0,
            dct_method="INTEGER_FAST" if fast_dct else "INTEGER_ACCURATE",
        )
    found = raw.DecodeImage(contents, channels=channels, dtype=dtype, expand_animations=rank != 3)
    return _as_batch(found) if rank == 4 else found


@rule("JpegShape")
def jpeg_shape(contents: Tensor, *, dtype: DType) -> Any:
    return raw.ExtractJpegShape(contents, output_type=dtype)


@rule("IsJpeg")
def is_jpeg(contents: Tensor) -> Any:
    return tf.equal(tf.strings.substr(contents, 0, 3), b"\xff\xd8\xff")


@rule("EncodeImage")
def encode_image(images: Tensor, level: Tensor, *, kind: str, options: Any) -> Any:
    if kind == "PNG":
        return raw.EncodePng(images, compression=known(level))
    options = dict(options)
    if level.operand.value is None and options == _PLAIN_JPEG:
        return raw.EncodeJpegVariableQuality(images, level)
    return raw.EncodeJpeg(
        images,
        quality=known(level),
        progressive=options["progressive"],
        optimize_size=options["optimize"],
        chroma_downsampling=options["subsampling"] != 0,
        x_density=round(options["dpi"][0]),
        y_density=round(options["dpi"][1]),
        xmp_metadata=options.get("xmp", b""),
    )


def _as_batch(images: Tensor) -> Tensor:
    """One image or a batch of them, as a batch."""
    if images.ndim is not None:
        return images if images.ndim == 4 else tf.expand_dims(images, 0)
    batch = tf.reshape(images, tf.concat([[1], tf.shape(images)], 0)[-4:])
    batch.set_shape([None] * 4)
    return batch


def _blank_like(batch: Tensor, size: Tensor) -> Tensor:
    """TensorFlow's gradient ops take the original images, for their shape."""
    return tf.zeros(tf.concat([tf.shape(batch)[:1], size, tf.shape(batch)[3:]], 0), batch.dtype)


@rule("ResizeImage")
def resize(x: Tensor, size: Tensor, **attrs: Any) -> Any:
    found = _resized_batch(_as_batch(x), size, **attrs)
    if x.ndim is None:
        return tf.reshape(found, tf.concat([tf.shape(x)[:-3], tf.shape(found)[1:]], 0))
    return found if x.ndim == 4 else tf.squeeze(found, 0)


def _resized_batch(
    x: Tensor, size: Tensor, *, method: str, antialias: bool, adjoint: bool, grid: str = "centres"
) -> Any:
    aligning = {"align_corners": grid == "corners", "half_pixel_centers": grid == "centres"}
    if method == "nearest":
        if x.dtype.is_complex or x.dtype is tf.string:
            raise NoForm(f"on {x.dtype.name}")
        op = raw.ResizeNearestNeighborGrad if adjoint else raw.ResizeNearestNeighbor
        return tf.cast(op(tf.cast(x, _RESIZED_AS.get(x.dtype, x.dtype)), size, **aligning), x.dtype)
    if method == "area":
        return _spread(x, size, grid) if adjoint else raw.ResizeArea(x, size, align_corners=grid == "corners")
    if method in ("bilinear", "bicubic") and not antialias:
        name = f"Resize{method.title()}{'Grad' if adjoint else ''}"
        return getattr(raw, name)(x, _blank_like(x, size) if adjoint else size, **aligning)
    own, other = tf.cast(tf.shape(x)[1:3], tf.float32), tf.cast(size, tf.float32)
    scale = own / other if adjoint else other / own
    return scale_image(x, size, scale, tf.zeros([2]), window=WINDOW_NAMES[method], antialias=antialias, adjoint=adjoint)


def _spread(x: Tensor, size: Tensor, grid: str) -> Tensor:
    """The gradient of resizing by area, for which TensorFlow has no op."""
    for axis, equation in enumerate(["bywc,yh->bhwc", "bhxc,xw->bhwc"]):
        old, new = tf.cast(size[axis], tf.float64), tf.cast(tf.shape(x)[axis + 1], tf.float64)
        ends = tf.cast(tf.minimum(old, new) > 1, tf.float64) * (grid == "corners")
        edges, pixels = tf.range(new + 1)[:, None] * (old - ends) / (new - ends), tf.range(old)
        shares = tf.maximum(tf.minimum(pixels + 1, edges[1:]) - tf.maximum(pixels, edges[:-1]), 0)
        x = tf.einsum(equation, x, tf.cast(shares / tf.reduce_sum(shares, 1, keepdims=True), x.dtype))
    return x


@rule("ScaleImage")
def scale_image(x: Tensor, size: Tensor, *placing: Tensor, window: str, antialias: bool, adjoint: bool) -> Any:
    if adjoint:
        return raw.ScaleAndTranslateGrad(x, _blank_like(x, size), *placing, kernel_type=window, antialias=antialias)
    return raw.ScaleAndTranslate(x, size, *placing, kernel_type=window, antialias=antialias)


@rule("ProjectiveTransform")
def projective_transform(images: Tensor, *others: Tensor, nearest: bool, fill_mode: str) -> Any:
    if images.dtype is tf.uint64:
        raise NoForm("on uint64")
    pixels = tf.cast(images, _WARPED_AS.get(images.dtype, images.dtype))
    attrs = {"interpolation": "NEAREST" if nearest else "BILINEAR", "fill_mode": fill_mode}
    return tf.cast(raw.ImageProjectiveTransformV3(pixels, *others, **attrs), images.dtype)
