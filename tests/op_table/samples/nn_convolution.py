import numpy as np
from op_table.sample import Sample, floats, integers, normal

IMAGES, FILTERS = normal(2, 4, 5, 2), normal(2, 3, 2, 3)
ROW, DIGITS = floats([1, 2, 3, 4]).reshape(1, 4, 1), floats([1, 10, 100]).reshape(3, 1, 1)
INVALID = "InvalidArgumentError"


def correlate(x, filters, strides=(1, 1), padding=((0, 0), (0, 0)), dilations=(1, 1)):
    """The definition, one pixel of the result at a time."""
    x = np.pad(x, [(0, 0), *padding, (0, 0)])
    height, width = [(taps - 1) * gap + 1 for taps, gap in zip(filters.shape[:2], dilations, strict=True)]
    pixels = [
        [
            np.tensordot(x[:, i : i + height : dilations[0], j : j + width : dilations[1]], filters, 3)
            for j in range(0, x.shape[2] - width + 1, strides[1])
        ]
        for i in range(0, x.shape[1] - height + 1, strides[0])
    ]
    return np.transpose(pixels, (2, 0, 1, 3))


def in_groups(x, filters, groups, **options):
    parts = zip(np.split(x, groups, -1), np.split(filters, groups, -1), strict=True)
    return np.concatenate([correlate(*part, **options) for part in parts], -1)


def depthwise(x, filters, **options):
    return in_groups(x, filters.reshape(*filters.shape[:2], 1, -1), x.shape[-1], **options)


def conv2d(*arguments, **options):
    return lambda tf, x, filters: tf.nn.conv2d(x, filters, *arguments, **options)


def depthwise_gradients(tf, x, filters, upstream):
    return (
        tf.nn.depthwise_conv2d_backprop_input(tf.shape(x), filters, upstream, [1, 1, 1, 1], "VALID"),
        tf.nn.depthwise_conv2d_backprop_filter(x, tf.shape(filters), upstream, [1, 1, 1, 1], "VALID"),
    )


SAMPLES = [
    Sample("valid", conv2d(1, "VALID"), [IMAGES, FILTERS], correlate),
    Sample("strided", conv2d([3, 2], "SAME"), [IMAGES, FILTERS], correlate(IMAGES, FILTERS, (3, 2), ((0, 1), (1, 1)))),
    Sample(
        "explicit_padding",
        conv2d([1, 2, 1, 1], [[0, 0], [2, 0], [1, 3], [0, 0]], dilations=[1, 2]),
        [IMAGES, FILTERS],
        correlate(IMAGES, FILTERS, (2, 1), ((2, 0), (1, 3)), (1, 2)),
    ),
    Sample(
        "channels_first",
        lambda tf, x, filters: tf.nn.convolution(x, filters, [1, 1, 2, 1], data_format="NCHW"),
        [IMAGES.transpose(0, 3, 1, 2), FILTERS],
        correlate(IMAGES, FILTERS, (2, 1)).transpose(0, 3, 1, 2),
    ),
    Sample("groups", conv2d(1, "VALID"), [normal(1, 3, 3, 4), normal(2, 2, 2, 6)], lambda x, f: in_groups(x, f, 2)),
    Sample(
        "odd_padding_goes_at_the_end",
        lambda tf, x, filters: tf.nn.conv1d(x, filters, 2, "SAME")[0, :, 0],
        [ROW, DIGITS],
        [321, 43],
    ),
    Sample(
        "volumes",
        lambda tf, x, filters: tf.nn.conv3d(x, filters, [1, 1, 1, 1, 1], "VALID"),
        [IMAGES[:, None], FILTERS[None]],
        correlate(IMAGES, FILTERS)[:, None],
    ),
    Sample(
        "two_batch_axes",
        lambda tf, x, filters: tf.nn.convolution(x, filters),
        [IMAGES[:, None], FILTERS],
        correlate(IMAGES, FILTERS)[:, None],
    ),
    Sample(
        "atrous",
        lambda tf, x, filters: tf.nn.atrous_conv2d(x, filters, 2, "SAME"),
        [IMAGES, FILTERS],
        correlate(IMAGES, FILTERS, padding=((1, 1), (2, 2)), dilations=(2, 2)),
    ),
    Sample("integers", conv2d(1, "VALID"), [integers(-9, 9, 1, 3, 3, 2), integers(-9, 9, 2, 2, 2, 1)], correlate),
    Sample("half", conv2d(1, "VALID"), [IMAGES.astype("float16"), FILTERS.astype("float16")], correlate, smooth=False),
    Sample(
        "empty_batch",
        conv2d(1, "VALID"),
        [IMAGES[:0], FILTERS],
        np.zeros((0, 3, 3, 3)),
        differs="TensorFlow's oneDNN kernel gives an empty result the wrong shape",
    ),
    Sample(
        "transpose_to_either_length",
        lambda tf, x, filters: [tf.nn.conv1d_transpose(x, filters, [1, n, 1], 2)[0, :, 0] for n in (4, 3)],
        [ROW[:, :2], DIGITS],
        ([1, 10, 102, 20], [10, 102, 20]),
    ),
    Sample(
        "transpose_of_integers",
        lambda tf, x, filters: tf.nn.conv1d_transpose(x, filters, [1, 4, 1], 2)[0, :, 0],
        [ROW[:, :2].astype("int32"), DIGITS.astype("int32")],
        [1, 10, 102, 20],
    ),
    Sample(
        "transpose_in_groups",
        lambda tf, x, filters: tf.nn.conv_transpose(x, filters, [tf.shape(x)[0], 4, 3, 4], [2, 1], "VALID"),
        [normal(2, 2, 2, 6), normal(2, 2, 2, 6)],
    ),
    Sample(
        "transpose_channels_first",
        lambda tf, x, filters: tf.nn.conv1d_transpose(x, filters, [-1, 1, 4], 2, data_format="NCW"),
        [floats([[[1, 2]]]), DIGITS],
        [[[1, 10, 102, 20]]],
        differs="TensorFlow needs oneDNN for this layout, and for a batch size of -1",
    ),
    Sample(
        "atrous_transpose",
        lambda tf, x, filters: tf.nn.atrous_conv2d_transpose(x, filters, [1, 1, 6, 1], 2, "VALID")[0, 0, :, 0],
        [ROW[None, :, :2], DIGITS[None]],
        [1, 2, 10, 20, 100, 200],
    ),
    Sample(
        "volume_transpose",
        lambda tf, x, filters: tf.nn.conv3d_transpose(x, filters, [1, 4, 1, 1, 1], [2, 1, 1])[0, :, 0, 0, 0],
        [ROW[:, :2, None, None], DIGITS[:, None, None]],
        [1, 10, 102, 20],
    ),
    Sample(
        "depthwise",
        lambda tf, x, filters: tf.nn.depthwise_conv2d(x, filters, [1, 2, 2, 1], "VALID"),
        [IMAGES, FILTERS],
        depthwise(IMAGES, FILTERS, strides=(2, 2)),
    ),
    Sample(
        "separable",
        lambda tf, x, first, second: tf.nn.separable_conv2d(x, first, second, [1, 1, 1, 1], "VALID", dilations=[2, 1]),
        [IMAGES, FILTERS, normal(1, 1, 6, 2)],
        lambda x, first, second: depthwise(x, first, dilations=(2, 1)) @ second[0, 0],
    ),
    Sample(
        "depthwise_gradients",
        depthwise_gradients,
        [floats([[[[1, 2]]]]), floats([[[[3], [4]]]]), floats([[[[5, 6]]]])],
        ([[[[15, 24]]]], [[[[5], [12]]]]),
    ),
    Sample("filter_too_large", conv2d(1, "VALID"), [IMAGES[:, :, :1], FILTERS], raises=INVALID),
    Sample("wrong_channels", conv2d(1, "VALID"), [normal(1, 3, 3, 3), FILTERS], raises=INVALID),
    Sample("uneven_groups", conv2d(1, "VALID"), [normal(1, 3, 3, 4), FILTERS], raises=INVALID),
    Sample("wrong_rank", conv2d(1, "VALID"), [IMAGES[0], FILTERS], raises=INVALID),
    Sample("lower_case_padding", conv2d(1, "same"), [IMAGES, FILTERS], raises=INVALID),
    Sample("three_strides", conv2d([1, 1, 1], "SAME"), [IMAGES, FILTERS], raises="ValueError"),
    Sample("batch_stride", conv2d([2, 1, 1, 1], "SAME"), [IMAGES, FILTERS], raises="UnimplementedError"),
    Sample(
        "strides_with_dilations",
        lambda tf, x, filters: tf.nn.convolution(x, filters, 2, dilations=2),
        [IMAGES, FILTERS],
        raises="ValueError",
    ),
    Sample(
        "impossible_output_shape",
        lambda tf, x, filters: tf.nn.conv1d_transpose(x, filters, [1, 5, 1], 2),
        [ROW, DIGITS],
        raises=INVALID,
        differs="TensorFlow's oneDNN kernel raises AbortedError",
    ),
]
