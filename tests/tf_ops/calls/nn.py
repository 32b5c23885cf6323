import numpy as np
from op_table.sample import normal
from tf_ops.call import Call


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


def near(op, /, *inputs, **attributes):
    return Call(op, *inputs, **attributes).where(tolerance=2e-4)


ONES, HALVES = [1, 1, 1, 1], [1, 2, 2, 1]
IMAGES, FILTERS, VOLUMES, FILTERS_3D = (
    normal(2, 5, 4, 2),
    normal(2, 3, 2, 2),
    normal(1, 3, 4, 3, 2),
    normal(2, 2, 2, 2, 1),
)
SAME = {"strides": HALVES, "padding": "SAME"}
EXPLICIT = {"strides": ONES, "padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 0, 1, 0, 0]}
IN_3D = {"strides": [1, 1, 2, 1, 1], "padding": "VALID"}
POOL, POOL_3D = {"ksize": [1, 3, 2, 1], **SAME}, {"ksize": [1, 2, 2, 2, 1], **IN_3D}
POOLED, POOLED_3D = normal(2, 3, 2, 2), normal(1, 2, 2, 2, 2)
VECTORS = [normal(2), normal(3)[1:], normal(4)[2:], np.array([0.5, 2], np.float32)]
MOMENTS = [IMAGES.mean((0, 1, 2)).tolist(), IMAGES.var((0, 1, 2)).tolist()]
MORPHOLOGY = {"rates": [1, 2, 1, 1], **SAME}
# With a factor of 1 for the running averages, TensorFlow 1 passes no old ones.
NO_MOMENTS = [normal(0)] * 2
LSTM = [normal(2, 2), normal(4, 2)[2:], normal(5, 8), *VECTORS[:3], normal(8)]
LABELS = [ints([[0, 0], [0, 1], [0, 2], [1, 0]], np.int64), ints([1, 1, 0, 2])]
LOGITS = normal(5, 2, 4)


def maxima(tf):
    return tf.raw_ops.MaxPool(input=IMAGES, **POOL)


def maxima_3d(tf):
    return tf.raw_ops.MaxPool3D(input=VOLUMES, **POOL_3D)


def places(in_batch):
    return lambda tf: tf.raw_ops.MaxPoolWithArgmax(input=IMAGES, include_batch_in_index=in_batch, **POOL)[1]


# TensorFlow has kernels for these only on a GPU, or makes them only inside its optimisers, or has retired them.
IN_GRAPHS = [
    *(f"CudnnRNN{part}{version}" for part in ("", "Backprop") for version in ("", "V2", "V3")),
    *[
        "MaxPoolGradGradWithArgmax",
        "CTCLossV2",
        "Conv2DBackpropInputV2",
        "Conv2DBackpropFilterV2",
        "_FusedConv2D",
        "_FusedMatMul",
        "BatchNormWithGlobalNormalization",
    ],
]

CALLS = [
    *(Call(op, normal(2, 3) * 4) for op in ["Relu", "Relu6", "Elu", "Selu", "Softmax", "LogSoftmax", "L2Loss"]),
    *(Call(f"{op}Grad", normal(6), normal(7)[1:] * 5) for op in ["Relu", "Relu6", "Elu", "Selu", "LeakyRelu"]),
    Call("LeakyRelu", normal(5), alpha=1.5),
    Call("BiasAdd", normal(2, 3, 2), normal(3), data_format="NCHW"),
    Call("BiasAdd", normal(2, 3), normal(2)).where(raises=True),
    Call("BiasAddV1", normal(2, 3), normal(3)),
    *(Call("BiasAddGrad", IMAGES, data_format=layout) for layout in ["NHWC", "NCHW"]),
    Call("SoftmaxCrossEntropyWithLogits", normal(2, 3), [[0.25, 0.75, 0.0]]),
    Call("SparseSoftmaxCrossEntropyWithLogits", normal(2, 3), ints([2, 0])),
    Call("SparseSoftmaxCrossEntropyWithLogits", normal(2, 3), ints([3, 0])).where(raises=True),
    Call("InTopK", normal(3, 4), ints([0, 1, 7]), k=2),
    Call("InTopKV2", normal(3, 4), ints([0, 1, 2]), ints(2)),
    near("Conv2D", IMAGES, FILTERS, **EXPLICIT),
    near("Conv2D", IMAGES, FILTERS, **SAME, dilations=[1, 2, 1, 1]),
    near("Conv2D", normal(1, 2, 5, 4), FILTERS, strides=[1, 1, 2, 1], padding="SAME", data_format="NCHW"),
    Call("Conv2D", normal(1, 3, 3, 4), FILTERS, **SAME).where(gradient=False),
    near("Conv3D", VOLUMES, FILTERS_3D, **IN_3D),
    near("Conv", normal(2, 1, 5, 4, 2), FILTERS, **SAME, batch_dims=2),
    near("Conv2DBackpropInput", ints(IMAGES.shape), FILTERS, POOLED, **SAME),
    Call("Conv2DBackpropInput", [5, 4], FILTERS, POOLED, **SAME).where(gradient=False),
    near("Conv2DBackpropInput", [2, 5, 4, 2], FILTERS, normal(2, 5, 3, 2), **EXPLICIT),
    near("Conv2DBackpropFilter", IMAGES, ints(FILTERS.shape), POOLED, **SAME),
    near(
        "Conv2DBackpropFilter",
        normal(1, 2, 5, 4),
        [2, 3, 2, 2],
        normal(1, 2, 4, 2),
        strides=ONES,
        padding="VALID",
        data_format="NCHW",
    ),
    near("Conv3DBackpropInputV2", ints(VOLUMES.shape), FILTERS_3D, normal(1, 2, 2, 2, 1), **IN_3D),
    near("Conv3DBackpropFilterV2", VOLUMES, ints(FILTERS_3D.shape), normal(1, 2, 2, 2, 1), **IN_3D),
    near("DepthwiseConv2dNative", IMAGES, FILTERS, **EXPLICIT),
    near("DepthwiseConv2dNativeBackpropInput", ints(IMAGES.shape), FILTERS, normal(2, 3, 2, 4), **SAME),
    near("DepthwiseConv2dNativeBackpropFilter", IMAGES, ints(FILTERS.shape), normal(2, 3, 2, 4), **SAME),
    # For a larger batch, TensorFlow's kernel repeats the first result.
    near("FusedPadConv2D", IMAGES[:1], [[0, 0], [1, 2], [0, 1], [0, 0]], FILTERS, mode="REFLECT", **SAME),
    *(
        near(
            "FusedResizeAndPadConv2D",
            IMAGES[:1],
            [3, 7],
            [[0, 0], [1, 0], [0, 1], [0, 0]],
            FILTERS,
            mode="SYMMETRIC",
            resize_align_corners=corners,
            **SAME,
        )
        for corners in (False, True)
    ),
    *(Call(op, IMAGES, **POOL) for op in ["MaxPool", "AvgPool", "MaxPoolWithArgmax"]),
    *(Call(op, VOLUMES, **POOL_3D) for op in ["MaxPool3D", "AvgPool3D"]),
    Call("MaxPool", IMAGES, ksize=HALVES, **EXPLICIT),
    Call("MaxPool", IMAGES, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID").where(gradient=False),
    Call("AvgPool", IMAGES, ksize=[1, 1, 3, 2], strides=ONES, padding="SAME", data_format="NCHW"),
    Call("MaxPoolV2", IMAGES, ints(POOL["ksize"]), HALVES, padding="SAME"),
    Call("MaxPoolGrad", IMAGES, maxima, POOLED, **POOL),
    Call("MaxPoolGradV2", IMAGES, maxima, POOLED, POOL["ksize"], HALVES, padding="SAME"),
    Call("MaxPoolGradGrad", IMAGES, maxima, IMAGES[::-1], **POOL),
    Call("MaxPoolGradGradV2", IMAGES, maxima, IMAGES[::-1], POOL["ksize"], HALVES, padding="SAME"),
    Call("MaxPool3DGrad", VOLUMES, maxima_3d, POOLED_3D, **POOL_3D),
    Call("MaxPool3DGradGrad", VOLUMES, maxima_3d, -VOLUMES, **POOL_3D),
    *(
        Call("MaxPoolGradWithArgmax", IMAGES, POOLED, places(b), include_batch_in_index=b, **POOL)
        for b in (False, True)
    ),
    Call("AvgPoolGrad", ints(IMAGES.shape), POOLED, **POOL),
    Call("AvgPool3DGrad", ints(VOLUMES.shape), POOLED_3D, **POOL_3D),
    Call("Dilation2D", IMAGES, normal(2, 2, 2), **MORPHOLOGY),
    *(Call(f"Dilation2DBackprop{of}", IMAGES, normal(2, 2, 2), POOLED, **MORPHOLOGY) for of in ["Input", "Filter"]),
    Call("FusedBatchNorm", IMAGES, *VECTORS[:2], *NO_MOMENTS).where(outputs=[0], tolerance=2e-4),
    Call("FusedBatchNormV2", IMAGES.astype(np.float16), *VECTORS, is_training=False).where(outputs=[0], tolerance=1e-2),
    Call("FusedBatchNormV3", IMAGES, *VECTORS, exponential_avg_factor=0.25).where(outputs=range(5), gradient=False),
    Call("FusedBatchNormV3", IMAGES, *VECTORS, is_training=False).where(outputs=range(3), gradient=False),
    Call("FusedBatchNormV3", normal(2, 2, 3, 1, 2), *VECTORS, data_format="NCDHW").where(outputs=[0], tolerance=2e-4),
    Call("FusedBatchNormV3", normal(3, 2), *VECTORS).where(raises=True),
    *(
        Call(
            f"FusedBatchNormGrad{version}", IMAGES[::-1], IMAGES, normal(2), *MOMENTS, *reserve, is_training=training
        ).where(outputs=range(3), tolerance=2e-4)
        for version, reserve, training in [("", [], True), ("V2", [], False), ("V3", [0.0], True)]
    ),
    near("LRN", normal(1, 2, 1, 5), depth_radius=1, bias=2.0, alpha=0.5, beta=0.75),
    near("LRNGrad", IMAGES[::-1], IMAGES, lambda tf: tf.raw_ops.LRN(input=IMAGES, depth_radius=1), depth_radius=1),
    *(
        Call("LSTMBlockCell", normal(2, 3), *LSTM, **options).where(outputs=outputs, gradient=len(outputs) == 2)
        for options, outputs in [({}, range(7)), ({"use_peephole": True, "cell_clip": 0.3}, [1, 6])]
    ),
    Call("BlockLSTM", ints(3, np.int64), normal(3, 2, 3), *LSTM, use_peephole=True).where(gradient=False),
    Call("BlockLSTMV2", ints(2, np.int64), normal(3, 2, 3), *LSTM).where(outputs=[6], gradient=False),
    Call("GRUBlockCell", normal(2, 3), normal(2, 2), normal(5, 4), normal(5, 2), normal(4), normal(2)),
    Call("CTCLoss", LOGITS, *LABELS, ints([5, 3])).where(outputs=[0], tolerance=2e-4),
    *(
        Call("CTCLoss", LOGITS, *LABELS, ints(frames), **options).where(gradient=False, tolerance=2e-4)
        for frames, options in [
            ([3, 1], {}),
            ([2, 3], {"ignore_longer_outputs_than_inputs": True}),
            ([3, 3], {"preprocess_collapse_repeated": True}),
        ]
    ),
    Call("CTCLoss", LOGITS, *LABELS, ints([2, 3])).where(raises=True),
    Call("CTCGreedyDecoder", LOGITS, ints([5, 3]), blank_index=1).where(gradient=False),
    *(
        Call(
            "CTCBeamSearchDecoder", normal(5, 2, 3), ints([5, 3]), beam_width=100, top_paths=4, merge_repeated=merge
        ).where(gradient=False)
        for merge in (False, True)
    ),
]
