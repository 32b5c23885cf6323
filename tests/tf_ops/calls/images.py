import struct

import numpy as np
from tf_ops.call import Call

random = np.random.default_rng(0)


def uniform(*shape):
    return random.random(shape, np.float32)


def jpeg(tf):
    return tf.io.encode_jpeg(PIXELS)


def png(tf):
    return tf.io.encode_png(PIXELS[:3, :2])


def decoded(tf, file):
    return tf.io.decode_image(file)


IMAGES, COLOURS = uniform(2, 5, 4, 1), uniform(1, 2, 3, 3)
PIXELS = random.integers(0, 256, (9, 10, 3), np.uint8)
BMP = b"BM" + struct.pack("<3I3i2H6I", 58, 0, 54, 40, 1, 1, 1, 24, 0, 4, 0, 0, 0, 0) + b"\1\2\3\0"
GIF = b"GIF89a\1\0\1\0\x80\0\0\x09\x08\x07\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
WEBP = b"RIFF\x1a\0\0\0WEBPVP8L\x0d\0\0\0/\0\0\0\x10\x07\x10\x11\x11\x88\x88\xfe\x07\0"
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
SIZES = [[8, 3], [1, 7]]
CROPS, OWNERS = np.float32([[0.1, 0.2, 0.8, 0.9], [0.9, -0.2, 0.3, 0.7], [0, 0, 1, 1]]), np.int32([1, 0, 1])
BOXES = np.float32([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 0.6, 1, 1.6], [2, 2, 3, 3]])
SCORES = np.float32([0.7, 0.9, 0.6, 0.1])
TRANSFORMS = np.float32([[0.9, 0.2, -0.6, -0.1, 1.1, 0.3, 0.01, 0]])
WINDOWS = ["lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"]
PLACING = np.float32([1.5, 0.6]), np.float32([-0.7, 0.9])
OFFSETS = np.float32([[0.3, -0.4], [0.9, 1.2]])
SAMPLING = np.int32([40, 30, 3]), CROPS[None, :1]

CALLS = [
    *[
        Call(op, IMAGES, size, **grid)
        for op in ["ResizeBilinear", "ResizeBicubic", "ResizeNearestNeighbor"]
        for grid in GRIDS
        for size in SIZES
    ],
    *[Call("ResizeArea", IMAGES, size, **grid) for grid in GRIDS[:2] for size in SIZES],
    Call("ResizeBilinear", PIXELS[None], np.int32([4, 3])),
    Call("ResizeNearestNeighbor", PIXELS[None], [5, 3], align_corners=True),
    Call("ResizeBilinear", IMAGES, [2, 2], align_corners=True, half_pixel_centers=True).where(raises=True),
    Call("ResizeBilinear", IMAGES[0], [2, 2]).where(raises=True),
    *[
        Call(op, uniform(2, 3, 7, 1), IMAGES, **grid)
        for op in ["ResizeBilinearGrad", "ResizeBicubicGrad"]
        for grid in GRIDS
    ],
    *[Call("ResizeNearestNeighborGrad", IMAGES, [3, 7], **grid) for grid in GRIDS],
    *[Call("ScaleAndTranslate", IMAGES, [8, 4], *PLACING, kernel_type=name) for name in WINDOWS],
    Call("ScaleAndTranslate", PIXELS[None], [3, 4], [0.5, 0.25], [0.0, 0.0], kernel_type="box", antialias=False),
    Call("ScaleAndTranslate", IMAGES, [3, 4], [0.0, 1.0], [0.0, 0.0]).where(raises=True),
    Call("ScaleAndTranslateGrad", uniform(2, 8, 4, 1), IMAGES, *PLACING, kernel_type="triangle", antialias=False),
    Call("CropAndResize", IMAGES, CROPS, OWNERS, [3, 2], extrapolation_value=-1.0),
    Call("CropAndResize", PIXELS[None], CROPS, [0, 0, 0], np.int32([1, 3]), method="nearest").where(gradient=False),
    Call("CropAndResize", IMAGES, CROPS[:0], OWNERS[:0], [3, 2]),
    Call("CropAndResizeGradImage", uniform(3, 3, 2, 1), CROPS, OWNERS, [2, 5, 4, 1], T="float64"),
    Call(
        "CropAndResizeGradImage",
        uniform(3, 3, 2, 1),
        CROPS,
        OWNERS,
        np.int32([2, 5, 4, 1]),
        T="float32",
        method="nearest",
    ),
    Call("CropAndResizeGradBoxes", uniform(3, 3, 2, 1), IMAGES, CROPS, OWNERS),
    Call("ImageProjectiveTransformV2", IMAGES, TRANSFORMS, [4, 5], interpolation="NEAREST"),
    Call("ImageProjectiveTransformV3", IMAGES, TRANSFORMS, [4, 5], 0.5, interpolation="BILINEAR"),
    Call(
        "ImageProjectiveTransformV3",
        IMAGES,
        TRANSFORMS,
        np.int32([6, 5]),
        0.0,
        interpolation="BILINEAR",
        fill_mode="REFLECT",
    ),
    Call("ExtractImagePatches", IMAGES, ksizes=[1, 2, 2, 1], strides=[1, 2, 1, 1], rates=[1, 1, 2, 1], padding="SAME"),
    Call(
        "ExtractVolumePatches", uniform(1, 3, 3, 2, 1), ksizes=[1, 2, 2, 1, 1], strides=[1, 1, 2, 1, 1], padding="VALID"
    ),
    *[
        Call(op, IMAGES, [3, 2], OFFSETS, centered=centered, normalized=normalized, uniform_noise=False, noise="zero")
        for op in ["ExtractGlimpse", "ExtractGlimpseV2"]
        for centered in [False, True]
        for normalized in [False, True]
    ],
    Call("RGBToHSV", COLOURS),
    Call("HSVToRGB", COLOURS.astype(np.float64)),
    Call("AdjustHue", COLOURS * 255, -0.3).where(tolerance=1e-4),
    Call("AdjustSaturation", COLOURS, np.array(1.4, np.float32)),
    Call("AdjustContrastv2", COLOURS, 2.5),
    Call("DecodeImage", png, channels=1, dtype="float32"),
    Call("DecodeImage", GIF),
    Call("DecodeImage", GIF, expand_animations=False),
    Call("DecodeImage", "text").where(raises=True),
    Call("DecodeJpeg", jpeg, ratio=2, dct_method="INTEGER_ACCURATE"),
    Call("DecodeJpeg", png),
    Call("DecodeAndCropJpeg", jpeg, np.int32([1, 2, 3, 4]), channels=1),
    Call("DecodePng", png, channels=4, dtype="uint16"),
    Call("DecodeBmp", BMP),
    Call("DecodeGif", GIF),
    Call("DecodeWebP", WEBP),
    Call("ExtractJpegShape", jpeg, output_type="int64"),
    Call("EncodeJpeg", PIXELS, quality=60, chroma_downsampling=False, progressive=True).where(then=decoded),
    Call("EncodeJpegVariableQuality", PIXELS, np.array(40, np.int32)).where(then=decoded),
    Call("EncodePng", PIXELS[:2], compression=3).where(then=decoded),
    Call("NonMaxSuppression", BOXES, SCORES, 3, iou_threshold=0.2),
    Call("NonMaxSuppressionV2", BOXES, SCORES, 3, 0.5),
    Call("NonMaxSuppressionV3", BOXES.astype(np.float16), SCORES.astype(np.float16), 4, 0.5, 0.2),
    Call("NonMaxSuppressionV4", BOXES, SCORES, 5, 0.5, 0.2, pad_to_max_output_size=True),
    Call("NonMaxSuppressionV4", BOXES, SCORES, np.array(2, np.int32), 0.5, 0.0),
    Call("NonMaxSuppressionV5", BOXES, SCORES, 5, 0.5, 0.15, 0.5, pad_to_max_output_size=True),
    Call("NonMaxSuppressionV5", BOXES, SCORES, 5, 0.5, 0.15, 0.0),
    Call("NonMaxSuppressionWithOverlaps", uniform(4, 4), SCORES, 3, 0.5, 0.0),
    Call("CombinedNonMaxSuppression", BOXES[None, :, None], uniform(1, 4, 2), 2, 5, 0.5, 0.1),
    Call(
        "CombinedNonMaxSuppression",
        uniform(2, 4, 3, 4) * 2,
        uniform(2, 4, 3),
        1,
        5,
        0.5,
        0.1,
        pad_per_class=True,
        clip_boxes=False,
    ),
    Call("DrawBoundingBoxes", IMAGES.astype(np.float16), np.stack([CROPS[::2], CROPS[:2]])),
    Call("DrawBoundingBoxesV2", IMAGES, np.stack([CROPS[::2], CROPS[:2]]), [[5.0], [7.0]]),
    Call("SampleDistortedBoundingBox", *SAMPLING, seed=1, seed2=2, min_object_covered=0.5).where(values=False),
    Call("SampleDistortedBoundingBoxV2", *SAMPLING, 1.0, area_range=[0.01, 0.02]),
    Call("StatelessSampleDistortedBoundingBox", *SAMPLING, 0.5, np.int32([1, 2])).where(values=False),
]
