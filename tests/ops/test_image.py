import colorsys
import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import tenfold as tf

PIXELS = np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype="uint8")
FLOATS = PIXELS / np.float32(255)


def saved(kind, pixels=PIXELS, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["PNG", "BMP"])
def test_lossless_files_decode_exactly(kind):
    np.testing.assert_array_equal(tf.image.decode_image(saved(kind)).numpy(), PIXELS, strict=True)


def test_an_animation_gives_every_frame_unless_told_otherwise():
    black = np.zeros((2, 3, 3), "uint8")
    gif = saved("GIF", black, save_all=True, append_images=[Image.fromarray(black + 200)])
    np.testing.assert_array_equal(tf.image.decode_gif(gif), [black, black + 200])
    assert tf.image.decode_image(gif, expand_animations=False).shape == (2, 3, 3)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "GIF", "BMP"])
@pytest.mark.parametrize("kept", [0, 12, 30, -100])
def test_a_truncated_image_is_an_invalid_argument(kind, kept):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"truncated|Unknown image"):
        tf.image.decode_image(saved(kind)[:kept])


def chunk(kind, data, damage=0):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data) ^ damage)


def png_pixel(depth, colour_type, samples, extra=b"", damage=0):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, depth, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"\0" + samples), damage)
    return b"\x89PNG\r\n\x1a\n" + header + extra + pixels + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    ("file", "pixel"),
    [
        (png_pixel(8, 2, b"\1\2\3", chunk(b"tRNS", bytes(6))), [1, 2, 3]),
        (png_pixel(8, 0, b"\1", chunk(b"tRNS", bytes(2))), [1]),
        (png_pixel(8, 3, b"\0", chunk(b"PLTE", b"\1\2\3") + chunk(b"tRNS", b"\4")), [1, 2, 3, 4]),
        (png_pixel(16, 4, b"\1\2\3\4"), [1, 3]),
        (png_pixel(8, 0, b"\1", chunk(b"tEXt", b"a\0b", damage=1)), [1]),
        (png_pixel(8, 0, b"\1", chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(2 << 20)))), [1]),
    ],
    ids=["colour_key", "grey_key", "palette", "deep_grey_and_alpha", "damaged_text", "large_text"],
)
def test_a_png_has_the_channels_of_its_colour_type_whatever_its_metadata(file, pixel):
    assert tf.io.decode_png(file).numpy().tolist() == [[pixel]]


@pytest.mark.parametrize("file", [png_pixel(8, 0, b"a", damage=1), *(png_pixel(8, 0, b"a")[:n] for n in (-2, -12))])
def test_a_png_with_a_wrong_checksum_or_no_end_is_refused(file):
    with pytest.raises(tf.errors.InvalidArgumentError, match="corrupt or truncated"):
        tf.io.decode_png(file)


def test_deep_grey_keeps_its_bits_as_floats():
    found = tf.io.decode_image(png_pixel(16, 0, b"\0\7"), dtype=tf.float32).numpy()
    np.testing.assert_allclose(found, np.float32([[[7 / 65535]]]), rtol=1e-6, strict=True)


def test_a_jpeg_with_a_second_picture_gives_the_first():
    file = saved("MPO", save_all=True, append_images=[Image.fromarray(~PIXELS)])
    np.testing.assert_array_equal(tf.io.decode_jpeg(file), tf.io.decode_jpeg(saved("JPEG")))
    assert tf.io.extract_jpeg_shape(file).numpy().tolist() == [16, 24, 3]


def test_cmyk_is_inverted_only_under_adobes_marker():
    file = io.BytesIO()
    Image.new("CMYK", (8, 8), (255,) * 4).save(file, "JPEG")
    assert tf.io.decode_jpeg(file.getvalue()).numpy().max() == 0
    assert tf.io.decode_jpeg(file.getvalue().replace(b"Adobe", b"Other")).numpy().min() == 255


def test_an_oversized_image_is_refused_from_its_header():
    png = saved("PNG")
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + png[24:29]
    with pytest.raises(tf.errors.InvalidArgumentError, match="limit"):
        tf.image.decode_png(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


@pytest.mark.parametrize("method", ["bilinear", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"])
def test_resizing_keeps_a_flat_image_flat_and_gives_float32(method):
    resized = tf.image.resize(np.full((5, 7, 1), 3.0), [8, 3], method).numpy()
    np.testing.assert_allclose(resized, np.full((8, 3, 1), 3, "float32"), rtol=1e-6, strict=True)


def test_bilinear_resizing_keeps_white_exactly_white():
    assert np.all(tf.image.resize(np.full((7, 9, 3), 255, "uint8"), [23, 31]).numpy() == 255)


@pytest.mark.parametrize(
    ("method", "pillow"), [("bilinear", "BILINEAR"), ("bicubic", "BICUBIC"), ("lanczos3", "LANCZOS")]
)
def test_antialiased_resizing_agrees_with_pillow(method, pillow):
    expected = Image.fromarray(FLOATS[..., 0]).resize((7, 21), Image.Resampling[pillow])
    np.testing.assert_allclose(tf.image.resize(FLOATS, [21, 7], method, antialias=True)[..., 0], expected, atol=1e-5)


def test_hsv_agrees_with_the_standard_library():
    hsv = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in FLOATS[0]], "float32")
    np.testing.assert_allclose(tf.image.rgb_to_hsv(FLOATS[0]), hsv, atol=1e-6)
    np.testing.assert_allclose(tf.image.hsv_to_rgb(hsv), FLOATS[0], atol=1e-5)


def test_a_third_of_the_colour_wheel_rotates_the_channels():
    np.testing.assert_array_equal(tf.image.adjust_hue(PIXELS, 1 / 3), np.roll(PIXELS, 1, -1))


def test_likeness_of_flat_images_follows_the_definitions():
    dark, light = np.full((12, 12, 1), 0.2, "float32"), np.full((12, 12, 1), 0.3, "float32")
    assert float(tf.image.psnr(dark, light, 1)) == pytest.approx(20, abs=1e-4)
    assert float(tf.image.ssim(dark, light, 1)) == pytest.approx(0.1201 / 0.1301, abs=1e-4)


@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[:, :16]], ids=["wide", "square"])
def test_staged_code_turns_an_image_by_a_tensor(pixels):
    turn = tf.function(lambda image, k: tf.image.rot90(image, k))
    for k in (-1, 0, 1, 2):
        np.testing.assert_array_equal(turn(tf.constant(pixels), tf.constant(k)), np.rot90(pixels, k))


def test_sizes_stay_known_while_tracing_a_decoded_image():
    traced = []

    @tf.function
    def prepare(file):
        image = tf.image.decode_jpeg(file, channels=3)
        found = [
            tf.image.resize(image, [4, 5]),
            tf.image.resize_with_pad(image, 4, 5),
            tf.image.resize_with_crop_or_pad(image, 4, 5),
            tf.image.random_crop(tf.image.central_crop(image, 0.5), [4, 5, 3]),
        ]
        traced.append([each.shape.as_list() for each in found])
        return found

    assert [each.shape.as_list() for each in prepare(tf.constant(saved("JPEG")))] == traced[0] == [[4, 5, 3]] * 4


def test_a_corrupt_image_is_named_by_its_file(tmp_path):
    path = tmp_path / "cut.png"
    path.write_bytes(tf.image.encode_png(tf.ones([9, 9, 3], tf.uint8)).numpy()[:45])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"cut\.png"):
        tf.image.decode_image(tf.io.read_file(str(path)))
