"""Images: their files, sizes, colours and windows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core import errors
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.image import resizing, warping
from tenfold._src.ops.image.scaling import ScaleImage
from tenfold._src.tf_ops.attributes import as_bytes
from tenfold._src.tf_ops.table import entry, same_as

same_as(
    AdjustContrastv2=tf.image.adjust_contrast,
    AdjustHue=tf.image.adjust_hue,
    AdjustSaturation=tf.image.adjust_saturation,
    DecodeGif=tf.io.decode_gif,
    EncodeJpegVariableQuality=lambda image, quality: tf.io.encode_jpeg(image, quality=quality),
    HSVToRGB=tf.image.hsv_to_rgb,
    RGBToHSV=tf.image.rgb_to_hsv,
)


@entry("DecodeImage")
def decode_image(contents: Tensor, *, channels: int, dtype: DType, expand_animations: bool) -> Any:
    return tf.io.decode_image(contents, channels, dtype, expand_animations=expand_animations)


@entry("DecodeJpeg", "DecodeAndCropJpeg")
def decode_jpeg(
    contents: Tensor,
    window: Tensor | None = None,
    *,
    channels: int,
    ratio: int,
    fancy_upscaling: bool,
    try_recover_truncated: bool,
    acceptable_fraction: float,
    dct_method: str,
) -> Any:
    settings = channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    if window is None:
        return tf.io.decode_jpeg(contents, *settings)
    return tf.io.decode_and_crop_jpeg(contents, window, *settings)


@entry("DecodePng", "DecodeBmp")
def decode_still(contents: Tensor, *, channels: int, dtype: DType = tf.uint8) -> Any:
    return tf.io.decode_png(contents, channels, dtype)


@entry("DecodeWebP")
def decode_webp(contents: Tensor, *, channels: int, dtype: DType) -> Any:
    return tf.io.decode_webp(contents, channels, dtype)


@entry("ExtractJpegShape")
def jpeg_shape(contents: Tensor, *, output_type: DType) -> Any:
    return tf.io.extract_jpeg_shape(contents, output_type)


@entry("EncodeJpeg")
def encode_jpeg(
    image: Tensor,
    *,
    format: str,
    quality: int,
    progressive: bool,
    optimize_size: bool,
    chroma_downsampling: bool,
    density_unit: str,
    x_density: int,
    y_density: int,
    xmp_metadata: str,
) -> Any:
    coding, density = (progressive, optimize_size, chroma_downsampling), (density_unit, x_density, y_density)
    return tf.io.encode_jpeg(image, format, quality, *coding, *density, as_bytes(xmp_metadata))


@entry("EncodePng")
def encode_png(image: Tensor, *, compression: int) -> Any:
    return tf.io.encode_png(image, compression)


def _batch(images: Tensor) -> Tensor:
    return images if images.ndim == 4 else tf.ensure_shape(images, [None] * 4)


def _grid(align_corners: bool, half_pixel_centers: bool) -> str:
    if align_corners and half_pixel_centers:
        raise errors.invalid("Choose either `align_corners` or `half_pixel_centers`, not both.")
    return "corners" if align_corners else "centres" if half_pixel_centers else "origin"


def _declare_resizing(name: str, method: str) -> None:
    @entry(name)
    def resize(images: Tensor, size: Tensor, *, align_corners: bool, half_pixel_centers: bool) -> Any:
        return resizing.resize_on_grid(_batch(images), size, method, _grid(align_corners, half_pixel_centers))

    @entry(f"{name}Grad")
    def gradient(upstream: Tensor, original: Tensor, *, align_corners: bool, half_pixel_centers: bool, T: DType) -> Any:
        size = original if method == "nearest" else tf.shape(original)[1:3]
        attrs = {"method": method, "grid": _grid(align_corners, half_pixel_centers), "antialias": False}
        return tf.cast(apply(resizing.ResizeImage, _batch(upstream), size, adjoint=True, **attrs), T)


_declare_resizing("ResizeBicubic", "bicubic")
_declare_resizing("ResizeBilinear", "bilinear")
_declare_resizing("ResizeNearestNeighbor", "nearest")


@entry("ResizeArea")
def resize_area(images: Tensor, size: Tensor, *, align_corners: bool) -> Any:
    return resizing.resize_on_grid(_batch(images), size, "area", _grid(align_corners, not align_corners))


@entry("ScaleAndTranslate")
def scale_and_translate(
    images: Tensor, size: Tensor, scale: Tensor, shift: Tensor, *, kernel_type: str, antialias: bool
) -> Any:
    images = tf.cast(_batch(images), tf.float32)
    return apply(ScaleImage, images, size, scale, shift, window=kernel_type, antialias=antialias, adjoint=False)


@entry("ScaleAndTranslateGrad")
def scale_and_translate_gradient(
    upstream: Tensor, original: Tensor, scale: Tensor, shift: Tensor, *, kernel_type: str, antialias: bool
) -> Any:
    size = tf.shape(original)[1:3]
    return apply(
        ScaleImage, _batch(upstream), size, scale, shift, window=kernel_type, antialias=antialias, adjoint=True
    )


@entry("CropAndResize")
def crop_and_resize(
    images: Tensor, boxes: Tensor, owners: Tensor, size: Tensor, *, method: str, extrapolation_value: float
) -> Any:
    return tf.image.crop_and_resize(images, boxes, owners, size, method, extrapolation_value)


def _pulled_back(function: Callable[[Tensor], Tensor], x: Tensor, upstream: Tensor) -> Any:
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x)
        result = function(x)
    return tf.convert_to_tensor(tape.gradient(result, x, upstream, tf.UnconnectedGradients.ZERO))


@entry("CropAndResizeGradImage")
def crop_gradient_by_images(
    upstream: Tensor, boxes: Tensor, owners: Tensor, shape: Tensor, *, method: str, T: DType
) -> Any:
    size = tf.shape(upstream)[1:3]
    found = _pulled_back(lambda x: tf.image.crop_and_resize(x, boxes, owners, size, method), tf.zeros(shape), upstream)
    return tf.cast(found, T)


@entry("CropAndResizeGradBoxes")
def crop_gradient_by_boxes(upstream: Tensor, images: Tensor, boxes: Tensor, owners: Tensor, *, method: str) -> Any:
    size = tf.shape(upstream)[1:3]
    return _pulled_back(lambda x: tf.image.crop_and_resize(images, x, owners, size, method), boxes, upstream)


@entry("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def projective_transform(
    images: Tensor, transforms: Tensor, size: Tensor, fill: Any = 0.0, *, interpolation: str, fill_mode: str
) -> Any:
    return warping.projective_transform(images, transforms, size, fill, interpolation, fill_mode)


@entry("ExtractImagePatches")
def image_patches(
    images: Tensor, *, ksizes: tuple[int, ...], strides: tuple[int, ...], rates: tuple[int, ...], padding: str
) -> Any:
    return tf.image.extract_patches(_batch(images), ksizes, strides, rates, padding)


@entry("ExtractVolumePatches")
def volume_patches(volumes: Tensor, *, ksizes: tuple[int, ...], strides: tuple[int, ...], padding: str) -> Any:
    return tf.extract_volume_patches(tf.ensure_shape(volumes, [None] * 5), ksizes, strides, padding)


def _noise(noise: str, uniform_noise: bool) -> str:
    if uniform_noise and noise not in ("", "uniform"):
        raise errors.invalid(f"With `noise={noise!r}`, pass `uniform_noise=False`.")
    return noise or ("uniform" if uniform_noise else "gaussian")


@entry("ExtractGlimpseV2")
def glimpse(
    images: Tensor, size: Tensor, offsets: Tensor, *, centered: bool, normalized: bool, uniform_noise: bool, noise: str
) -> Any:
    return tf.image.extract_glimpse(_batch(images), size, offsets, centered, normalized, _noise(noise, uniform_noise))


@entry("ExtractGlimpse")
def glimpse_v1(
    images: Tensor, size: Tensor, offsets: Tensor, *, centered: bool, normalized: bool, uniform_noise: bool, noise: str
) -> Any:
    """Here an offset always places the centre of its window."""
    extent = tf.cast(tf.shape(images)[1:3], tf.float32)
    centres = offsets * extent if normalized else offsets
    corners = (centres / 2 + extent / 2 if centered else centres) - tf.cast(size, tf.float32) / 2
    return tf.image.extract_glimpse(_batch(images), size, corners, False, False, _noise(noise, uniform_noise))
