import numpy as np
from op_table.sample import Sample, floats, integers, ints, normal, uniform

INVALID = "InvalidArgumentError"
BATCH, BYTES = uniform(0, 1, 2, 3, 4, 3), integers(0, 256, 3, 4, 3, dtype="uint8")
ROW = floats([0, 1, 4, 9]).reshape(1, 4, 1)
BOXES, SCORES = floats([[0, 0, 1, 1], [1, 1.1, 0, 0.1], [0, 2, 1, 3]]), floats([0.8, 0.9, 0.3])


def shifted(tf, images):
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=images,
        transforms=[[1, 0, 1, 0, 1, 0, 0, 0]],
        output_shape=[3, 4],
        fill_value=0,
        interpolation="BILINEAR",
    )


def whole_crop(tf, size):
    return tf.image.stateless_sample_distorted_bounding_box(size, [[[0.0, 0, 1, 1]]], [1, 2], 1.0)[:2]


SAMPLES = [
    Sample(
        "resize_without_antialiasing", lambda tf, x: tf.image.resize(x, [1, 2]), [ROW], [[[0.5], [6.5]]], smooth=False
    ),
    Sample(
        "resize_with_filters",
        lambda tf, x: [tf.image.resize(x, [5, 2], method, antialias=True) for method in ("lanczos3", "bicubic")],
        [BATCH],
        smooth=False,
    ),
    Sample(
        "resize_on_the_old_grids",
        lambda tf, x: [tf.raw_ops.ResizeBilinear(images=x, size=[1, 3], align_corners=each) for each in (False, True)],
        [ROW[None]],
        [floats([0, 2, 22 / 3]).reshape(1, 1, 3, 1), floats([0, 2.5, 9]).reshape(1, 1, 3, 1)],
        smooth=False,
    ),
    Sample(
        "scale_and_translate",
        lambda tf, x: tf.raw_ops.ScaleAndTranslate(
            images=x, size=[1, 4], scale=[1.0, 1.0], translation=[0.0, 1.5], kernel_type="triangle"
        ),
        [ROW[None]],
        floats([0, 0, 0.5, 2.5]).reshape(1, 1, 4, 1),
        smooth=False,
    ),
    Sample(
        "boxes_in_grey_images_are_all_white",
        lambda tf, x: tf.image.draw_bounding_boxes(x, [[[0.0, 0, 0, 0], [0, 1, 0, 1]]], None),
        [ROW[None]],
        floats([1, 1, 4, 1]).reshape(1, 1, 4, 1),
        smooth=False,
        compiles=False,
    ),
    Sample("resize_nearest_keeps_dtype", lambda tf, x: tf.image.resize(x, [3, 2], "nearest"), [BYTES], BYTES[:, 1::2]),
    Sample("resize_to_nothing", lambda tf, x: tf.image.resize(x, [0, 2]), [ROW], raises=INVALID),
    Sample("resize_with_pad", lambda tf, x: tf.image.resize_with_pad(x, 6, 4), [BATCH], smooth=False),
    Sample(
        "flip_and_turn",
        lambda tf, x: (tf.image.flip_left_right(x), tf.image.rot90(x)),
        [BYTES],
        [BYTES[:, ::-1], np.rot90(BYTES)],
    ),
    Sample(
        "crop_or_pad",
        lambda tf, x: tf.image.resize_with_crop_or_pad(x, 5, 2),
        [BYTES],
        np.pad(BYTES[:, 1:3], [(1, 1), (0, 0), (0, 0)]),
    ),
    Sample(
        "patches", lambda tf, x: tf.image.extract_patches(x, [1, 2, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME"), [BATCH]
    ),
    Sample(
        "crop_and_resize",
        lambda tf, x, boxes: tf.image.crop_and_resize(x, boxes, [1], [2, 2]),
        [BATCH, floats([[0.1, 0.2, 0.8, 1.3]])],
        smooth=False,
    ),
    Sample(
        "shift_by_projection",
        shifted,
        [BATCH],
        np.pad(BATCH[:, :, 1:], [(0, 0), (0, 0), (0, 1), (0, 0)]),
        smooth=False,
    ),
    Sample(
        "random_crop_and_flip",
        lambda tf, x: tf.image.stateless_random_flip_left_right(
            tf.image.stateless_random_crop(x, [2, 2, 3], [1, 2]), [3, 4]
        ),
        [BYTES],
    ),
    Sample("png_round_trip", lambda tf, x: tf.image.decode_png(tf.image.encode_png(x)), [BYTES], BYTES, compiles=False),
    Sample(
        "jpeg_header",
        lambda tf, x: [read(tf.image.encode_jpeg(x)) for read in (tf.image.extract_jpeg_shape, tf.image.is_jpeg)],
        [BYTES],
        [[3, 4, 3], True],
        compiles=False,
    ),
    Sample(
        "suppress_overlapping_boxes",
        lambda tf, boxes, scores: tf.image.non_max_suppression(boxes, scores, 3),
        [BOXES, SCORES],
        [1, 2],
        smooth=False,
        compiles=False,
    ),
    Sample("crop_that_must_cover_everything", whole_crop, [ints([4, 9, 3])], [[0, 0, 0], [4, 9, -1]], compiles=False),
    Sample(
        "fake_quantization",
        lambda tf, x, low, high: tf.quantization.fake_quant_with_min_max_vars(x, low, high, 2),
        [floats([-3, 0.4, 0.6, 5]), floats(-1.1), floats(1.9)],
        [-1, 0, 1, 2],
        smooth=False,
    ),
    Sample(
        "fake_quantization_per_channel",
        lambda tf, x: tf.quantization.fake_quant_with_min_max_vars_per_channel(x, [0, -1], [0, 0.5]),
        [normal(3, 2)],
        smooth=False,
    ),
    Sample(
        "suppress_within_each_class",
        lambda tf, boxes, scores: [
            tuple(map(tf.stop_gradient, tf.image.combined_non_max_suppression(boxes, scores, 2, 7, 0.1, 0.3, pad)))
            for pad in (False, True)
        ],
        [uniform(0, 1.2, 2, 6, 1, 4), uniform(0, 1, 2, 6, 3)],
        smooth=False,
        compiles=False,
    ),
    Sample(
        "draw_boxes",
        lambda tf, x, boxes: [
            tf.stop_gradient(tf.image.draw_bounding_boxes(x, boxes, colours)) for colours in (None, [[5.0, 6, 7]])
        ],
        [uniform(0, 1, 1, 6, 7, 3), floats([[[0.2, 0.2, 0.9, 0.9], [-0.5, 0.5, 0.5, 1.5], [1, 1, 0, 0]]])],
        smooth=False,
        compiles=False,
    ),
]
