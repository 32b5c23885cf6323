"""Reading image files, with Pillow."""

from __future__ import annotations

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.conversion import convert_like, static_attribute
from tenfold._src.core.dispatch import apply
from tenfold._src.core.dtypes import DType
from tenfold._src.core.errors import invalid
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.ops.array import slicing, stacking
from tenfold._src.ops.image import colour
from tenfold._src.ops.io.provenance import naming_file
from tenfold._src.ops.io.strings import contents_of
from tenfold._src.ops.rules import Array, Namespace, always, dtype_attribute, same_shape

# A file that declares more pixels than this, over all its frames, is refused before memory is taken for them.
MAX_PIXELS = 2**26

_SIGNATURES = {b"\xff\xd8\xff": "JPEG", b"\x89PNG\r\n\x1a\n": "PNG", b"GIF8": "GIF", b"BM": "BMP", b"RIFF": "WEBP"}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
CHANNELS = {"JPEG": (1, 3), "PNG": (1, 2, 3, 4), "GIF": (3,), "BMP": (1, 3, 4), "WEBP": (3, 4)}


def _require_small(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise invalid(f"The image has {pixels:,} pixels or more, and the limit for decoding is {MAX_PIXELS:,}.")


def _without_metadata(png: bytes) -> bytes:
    """Pillow refuses metadata that is large or damaged, and yet verifies no checksum of the pixels."""
    kept, rest, kind = [memoryview(png)[:8]], memoryview(png)[8:], b""
    while kind != b"IEND":
        size, kind = int.from_bytes(rest[:4]) + 12, bytes(rest[4:8])
        if size > len(rest):
            raise ValueError("it ends too soon")
        chunk, rest = rest[:size], rest[size:]
        if kind[:1].isupper() or kind == b"tRNS":  # A capital marks a chunk that the pixels depend on.
            if zlib.crc32(chunk[4:-4]) != int.from_bytes(chunk[-4:]):
                raise ValueError(f"the chunk {kind!r} does not match its checksum")
            kept.append(chunk)
    return b"".join(kept)


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[tuple[str, Any]]:
    """The format and the picture in `data`, which is not decoded yet. Pillow's errors become TensorFlow's."""
    from PIL import Image

    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
    if kind is None:
        expected = "expected JPEG, PNG, GIF, BMP or WebP"
        raise invalid(f"Unknown image file format: {expected}, but it starts {data[:16]!r}.{naming_file(data)}")
    Image.preinit()
    if kind not in Image.OPEN:
        Image.init()
    try:
        # `Image.open` would apply Pillow's own size limit, which is a global setting, ahead of ours.
        with Image.OPEN[kind][0](io.BytesIO(_without_metadata(data) if kind == "PNG" else data), "") as picture:
            _require_small(picture.width * picture.height)
            yield kind, picture
    except errors.OpError:
        raise
    except (
        OSError,
        SyntaxError,
        ValueError,
        EOFError,
        IndexError,
        struct.error,
        Image.DecompressionBombError,
    ) as error:
        cause = f"The {kind} image of {len(data)} bytes is corrupt or truncated: {error}."
        raise invalid(cause + naming_file(data)) from None


def _own_channels(picture: Any, data: bytes) -> int:
    if picture.format == "GIF" or picture.mode == "CMYK":
        return 3
    if picture.format == "PNG" and data[25] == 4:  # Grey with alpha, which Pillow widens to RGBA if it has 16 bits.
        return 2
    return 3 + picture.has_transparency_data if picture.mode == "P" else len(picture.getbands())


def _pixels(picture: Any, channels: int) -> Array:
    """The current frame as [height, width, channels]: uint16 for deep greyscale, and otherwise uint8."""
    if picture.mode == "I;16":
        grey = np.asarray(picture)
        return np.dstack([grey] * (1 if channels < 3 else 3) + [np.full_like(grey, 65535)] * (1 - channels % 2))
    if picture.mode == "P":
        picture = picture.convert("RGBA")
    if channels < 3 and picture.mode in ("RGB", "RGBA"):
        # libpng's fixed-point weights, with which it truncates where Pillow would round.
        rgba = np.asarray(picture.convert("RGBA"))
        grey = (rgba[..., :3] @ np.array([9797, 19234, 3737], np.uint32)) >> 15
        return np.dstack([grey.astype(np.uint8), rgba[..., 3]][:channels])
    return np.atleast_3d(picture if picture.mode == _MODES[channels] else picture.convert(_MODES[channels]))


def _frames(picture: Any, channels: int) -> Array:
    from PIL import ImageSequence

    _require_small(picture.n_frames * picture.width * picture.height)
    return np.stack([_shown(frame, channels) for frame in ImageSequence.Iterator(picture)])


def _shown(picture: Any, channels: int) -> Array:
    if picture.format != "GIF":
        return _pixels(picture, channels)
    rgba = _pixels(picture, 4)
    return rgba[..., :3] * (rgba[..., 3:] > 0)


class DecodeImage(Op, name="DecodeImage"):
    """`rank` is 3 for the first frame, 4 for all frames, or `None` for all frames of the formats that have them."""

    host_only = any_rank = kernel_checks_shapes = True
    dtype = staticmethod(dtype_attribute)
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, contents: Array, *, channels: int, dtype: DType, ratio: int, rank: int | None) -> Array:
        data = contents_of(contents)
        with _opened(data) as (kind, picture):
            channels = channels or _own_channels(picture, data)
            if channels not in CHANNELS[kind]:
                raise invalid(f"A {kind} image decodes to {CHANNELS[kind]} channels, but `channels` is {channels}.")
            if kind == "PNG" and dtype.size == 2 and data[24] == 16 and picture.mode != "I;16":
                raise errors.UnimplementedError(None, None, "Only greyscale PNGs decode to 16 bits. Ask for uint8.")
            if kind == "JPEG":
                size = tuple(-(-side // ratio) for side in picture.size)
                picture.draft(_MODES[channels], tuple(max(side // ratio, 1) for side in picture.size))
                picture = picture if picture.size == size else picture.resize(size)
                if picture.mode == "CMYK" and "adobe" not in picture.info:  # Pillow inverts even these.
                    picture = picture.point(lambda level: 255 - level)
            if rank != 3 and kind in ("GIF", "WEBP"):
                pixels = _frames(picture, channels)
            elif rank == 4:
                pixels = _shown(picture, channels)[None]
            else:
                pixels = _shown(picture, channels)
        if pixels.dtype == dtype.numpy:
            return pixels
        if dtype.is_floating:
            return pixels * dtype.numpy.type(1 / np.iinfo(pixels.dtype).max)
        return pixels >> 8 if pixels.dtype == np.uint16 else pixels.astype(np.uint16) * (257 if kind == "PNG" else 256)

    @staticmethod
    def shape(contents: Operand, *, channels: int, rank: int | None, **attrs: Any) -> Shape:
        return None if rank is None else (*[None] * (rank - 1), channels or None)


class JpegShape(Op, name="JpegShape"):
    host_only = any_rank = True
    dtype = staticmethod(dtype_attribute)
    dtypes = dtypes.STRING

    @staticmethod
    def kernel(xp: Namespace, contents: Array, *, dtype: DType) -> Array:
        with _opened(contents_of(contents)) as (kind, picture):
            if kind != "JPEG":
                raise invalid(f"Expected a JPEG image, but got {kind}.")
            return np.array([picture.height, picture.width, len(picture.getbands())])

    @staticmethod
    def shape(contents: Operand, *, dtype: DType) -> Shape:
        return (3,)


class IsJpeg(Op, name="IsJpeg"):
    host_only = True
    dtype = staticmethod(always(dtypes.bool))
    dtypes = dtypes.STRING
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, contents: Array) -> Array:
        return np.reshape([_SIGNATURES.get(data[:3]) == "JPEG" for data in contents.flat], contents.shape)


def _stored_dtype(given: Any) -> DType:
    dtype = dtypes.as_dtype(given)
    if dtype not in (dtypes.uint8, dtypes.uint16):
        raise invalid(f"Images decode to uint8 or uint16, not {dtype.name}.\n\nUse `tf.image.convert_image_dtype`.")
    return dtype


def _decode(contents: Any, channels: Any, rank: int | None, dtype: DType = dtypes.uint8, ratio: int = 1) -> Tensor:
    channels = static_attribute(channels, "channels") or 0
    if channels not in (0, 1, 3, 4):
        raise invalid(f"`channels` must be 0, 1, 3 or 4, but is {channels}.")
    return apply(
        DecodeImage, convert_like(contents, dtypes.string), channels=channels, dtype=dtype, ratio=ratio, rank=rank
    )


def decode_image(
    contents: Any,
    channels: int | None = None,
    dtype: Any = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """The pixels of a JPEG, PNG, BMP, GIF or WebP file. The last two give all frames if `expand_animations`."""
    dtype = dtypes.as_dtype(dtype)
    stored = dtype if dtype in (dtypes.uint16, dtypes.float32) else dtypes.uint8
    return colour.convert_image_dtype(_decode(contents, channels, None if expand_animations else 3, stored), dtype)


def decode_jpeg(
    contents: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The pixels of a JPEG file, shrunk by `ratio`. `dct_method` is a hint: the accurate method is always used."""
    if ratio not in (1, 2, 4, 8):
        raise invalid(f"`ratio` must be 1, 2, 4 or 8, but is {ratio}.")
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise invalid(f"`dct_method` must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', but is {dct_method!r}.")
    if not fancy_upscaling or try_recover_truncated or acceptable_fraction != 1:
        raise NotImplementedError(
            "`fancy_upscaling`, `try_recover_truncated` and `acceptable_fraction` must keep their defaults."
        )
    return _decode(contents, channels, 3, ratio=ratio)


def decode_and_crop_jpeg(
    contents: Any,
    crop_window: Any,
    channels: int = 0,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: str = "",
    name: str | None = None,
) -> Tensor:
    """The part of a JPEG file within `crop_window`, which is [top, left, height, width]."""
    image = decode_jpeg(
        contents, channels, ratio, fancy_upscaling, try_recover_truncated, acceptable_fraction, dct_method
    )
    top, left, height, width = stacking.unstack(convert_like(crop_window, dtypes.int32), 4)
    return slicing.slice_(image, [top, left, 0], [height, width, -1])


def decode_png(contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None) -> Tensor:
    """The pixels of a PNG file, as [height, width, channels]."""
    return _decode(contents, channels, 3, _stored_dtype(dtype))


def decode_bmp(contents: Any, channels: int = 0, name: str | None = None) -> Tensor:
    """The pixels of a BMP file, as [height, width, channels]."""
    return _decode(contents, channels, 3)


def decode_gif(contents: Any, name: str | None = None) -> Tensor:
    """The frames of a GIF file, as [frames, height, width, 3]."""
    return _decode(contents, 3, 4)


def decode_webp(contents: Any, channels: int = 0, dtype: Any = dtypes.uint8, name: str | None = None) -> Tensor:
    """The frames of a WebP file, as [frames, height, width, channels]."""
    return _decode(contents, channels, 4, _stored_dtype(dtype))


def extract_jpeg_shape(contents: Any, output_type: Any = dtypes.int32, name: str | None = None) -> Tensor:
    """The height, width and channel count of a JPEG file, from its header alone."""
    return apply(JpegShape, convert_like(contents, dtypes.string), dtype=dtypes.as_dtype(output_type))


def is_jpeg(contents: Any, name: str | None = None) -> Tensor:
    """Whether `contents` starts as a JPEG file does."""
    return apply(IsJpeg, convert_like(contents, dtypes.string))
