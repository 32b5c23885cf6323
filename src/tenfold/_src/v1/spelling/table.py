"""The functions of `tf.compat.v1` that are TensorFlow 2's under another signature."""

from __future__ import annotations

import functools
from typing import Any

import tenfold as tf
from tenfold._src.v1.spelling.signatures import with_signature

_REDUCED = "all", "any", "logsumexp", "max", "mean", "min", "prod", "sum"
_REDUCTION = "input_tensor axis=None keepdims=None name=None reduction_indices>axis=None keep_dims>keepdims=None"
_SPARSE_REDUCTION = "sp_input axis=None keepdims=None reduction_axes>axis=None keep_dims>keepdims=None"
_CASTS = {"bfloat16": "BFloat16", "complex64": "Complex64", "complex128": "Complex128"}
_CASTS |= {"double": "Double", "int32": "Int32", "int64": "Int64"}
_POOL = "value>input ksize strides padding data_format='NHWC' name=None input=None"
_CONVOLUTION = "strides padding use_cudnn_on_gpu=True data_format='NHWC' dilations=[1,1,1,1] name=None"
_TRANSPOSED = "filter>filters=None output_shape=None strides=None padding='SAME'"
_RATE = "strides padding rate>dilations=None name=None data_format=None dilations=None"
_DATASETS = """
    Counter CsvDataset RandomDataset choose_from_datasets make_batched_features_dataset make_csv_dataset
    sample_from_datasets
"""
_RESIZE = "images size align_corners=False name=None"

# By the path under `tf.compat.v1`: the path under `tf`, and then the signature as `signatures.py` reads it.
# Without a signature, TensorFlow 2's object serves as it is.
_TABLE = {
    **{f"reduce_{how}": f"reduce_{how} {_REDUCTION}" for how in _REDUCED},
    **{f"to_{dtype}": f"cast x name='To{name}' +dtype=tf.{dtype}" for dtype, name in _CASTS.items()},
    "to_float": "cast x name='ToFloat' +dtype=tf.float32",
    **{
        f"arg{end}": f"arg{end} input axis=None name=None dimension>axis=None output_type=tf.int64"
        for end in ("max", "min")
    },
    **{f"arg_{end}": f"arg{end} input dimension>axis output_type=tf.int64 name=None" for end in ("max", "min")},
    **{f"{fill}_like": f"{fill}_like tensor>input dtype=None name=None -optimize=True" for fill in ("ones", "zeros")},
    **{name: name for name in ("case", "executing_eagerly", "foldl", "foldr", "map_fn", "scalar_mul", "scan")},
    **{name: name for name in ("VariableAggregation", "debugging.assert_shapes", "variable_creator_scope")},
    "DeviceSpec": "DeviceSpec",
    "assert_integer": "debugging.assert_integer",
    "assert_scalar": "debugging.assert_scalar tensor name=None message=None",
    "assert_type": "debugging.assert_type",
    "batch_to_space": "batch_to_space input crops block_size>block_shape name=None block_shape=None",
    "batch_to_space_nd": "batch_to_space",
    "bincount": "math.bincount arr weights=None minlength=None maxlength=None dtype=tf.int32",
    "boolean_mask": "boolean_mask tensor mask name='boolean_mask' axis=None",
    "confusion_matrix": "math.confusion_matrix labels predictions num_classes=None dtype=tf.int32 name=None "
    "weights=None",
    "count_nonzero": "math.count_nonzero input_tensor>input=None axis=None keepdims=None dtype=tf.int64 name=None "
    "reduction_indices>axis=None keep_dims>keepdims=None input=None",
    "decode_csv": "io.decode_csv records record_defaults field_delim=',' use_quote_delim=True name=None na_value='' "
    "select_cols=None",
    "decode_raw": "io.decode_raw input_bytes=None out_type=None little_endian=True name=None bytes>input_bytes=None",
    "depth_to_space": "nn.depth_to_space input block_size name=None data_format='NHWC'",
    "dimension_at_index": "compat.dimension_at_index",
    "dimension_value": "compat.dimension_value",
    "expand_dims": "expand_dims input axis=None name=None dim>axis=None",
    "extract_image_patches": "image.extract_patches images ksizes>sizes=None strides=None rates=None padding=None "
    "name=None sizes=None",
    "floor_div": "math.floordiv x y name=None",
    "gather": "gather params indices validate_indices=None name=None axis=None batch_dims=0",
    "gather_nd": "gather_nd params indices name=None batch_dims=0 bad_indices_policy=''",
    "gradients": "gradients ys xs grad_ys=None name='gradients' -colocate_gradients_with_ops=False "
    "gate_gradients=False aggregation_method=None stop_gradients=None unconnected_gradients='none'",
    "hessians": "hessians ys xs name='hessians' -colocate_gradients_with_ops=False gate_gradients=False "
    "aggregation_method=None",
    "multinomial": "random.categorical logits num_samples seed=None name=None output_dtype>dtype=None",
    "norm": "norm tensor ord='euclidean' axis=None keepdims=None name=None keep_dims>keepdims=None",
    "pad": "pad tensor paddings mode='CONSTANT' name=None constant_values=0",
    "parse_example": "io.parse_example serialized features name=None example_names=None",
    "parse_single_example": "io.parse_single_example serialized features name=None example_names=None",
    "Print": "raw_ops.Print input_>input data message=None first_n=None summarize=None name=None",
    "py_func": "numpy_function func inp Tout stateful=True name=None",
    "random_poisson": "random.poisson lam shape dtype=tf.float32 seed=None name=None",
    "random.stateless_multinomial": "random.stateless_categorical logits num_samples seed output_dtype>dtype=tf.int64 "
    "name=None",
    "reduce_join": "strings.reduce_join inputs axis=None keep_dims>keepdims=None separator='' name=None "
    "reduction_indices>axis=None keepdims=None",
    "reverse_sequence": "reverse_sequence input seq_lengths seq_axis=None batch_axis=None name=None "
    "seq_dim>seq_axis=None batch_dim>batch_axis=None",
    "serialize_many_sparse": "io.serialize_many_sparse sp_input name=None out_type=tf.string",
    "serialize_sparse": "io.serialize_sparse sp_input name=None out_type=tf.string",
    "set_random_seed": "random.set_seed",
    "setdiff1d": "raw_ops.ListDiff x y index_dtype>out_idx=tf.int32 name=None",
    "shape": "shape input name=None out_type=None",
    "size": "size input name=None out_type=None",
    "space_to_batch": "raw_ops.SpaceToBatch input paddings block_size=None name=None block_shape>block_size=None",
    "space_to_depth": "nn.space_to_depth input block_size name=None data_format='NHWC'",
    "squeeze": "squeeze input axis=None name=None squeeze_dims>axis=None",
    "transpose": "transpose a perm=None name='transpose' conjugate=False",
    "tuple": "tuple tensors name=None control_inputs=None",
    "verify_tensor_all_finite": "debugging.assert_all_finite t>x=None msg>message=None name=None x=None message=None",
    # Sparse tensors and strings.
    **{f"sparse_reduce_{how}": f"sparse.reduce_{how} {_SPARSE_REDUCTION}" for how in ("max", "sum")},
    **{
        f"sparse_reduce_{how}_sparse": f"sparse.reduce_{how} {_SPARSE_REDUCTION} +output_is_sparse=True"
        for how in ("max", "sum")
    },
    **{
        f"sparse_segment_{how}": f"sparse.segment_{how} data indices segment_ids name=None num_segments=None "
        "sparse_gradient=False"
        for how in ("mean", "sqrt_n", "sum")
    },
    "sparse_add": "sparse.add a b threshold=None thresh>threshold=None",
    "sparse_concat": "sparse.concat axis sp_inputs name=None expand_nonconcat_dim>expand_nonconcat_dims=False "
    "concat_dim>axis=None expand_nonconcat_dims=None",
    "sparse_matmul": "raw_ops.SparseMatMul a b transpose_a=False transpose_b=False a_is_sparse=False b_is_sparse=False "
    "name=None",
    "sparse_split": "sparse.split -keyword_required=None sp_input=None num_split=None axis=None name=None "
    "split_dim>axis=None",
    "sparse_to_dense": "raw_ops.SparseToDense sparse_indices output_shape sparse_values default_value=0 "
    "validate_indices=True name=None",
    "string_to_hash_bucket": "strings.to_hash_bucket string_tensor>input=None num_buckets=None name=None input=None",
    "string_to_number": "strings.to_number string_tensor>input=None out_type=tf.float32 name=None input=None",
    "strings.length": "strings.length input name=None unit='BYTE'",
    **dict.fromkeys(("substr", "strings.substr"), "strings.substr input pos len name=None unit='BYTE'"),
    # Images.
    "image.crop_and_resize": "image.crop_and_resize image boxes box_ind>box_indices=None crop_size=None "
    "method='bilinear' extrapolation_value=0 name=None box_indices=None",
    "image.draw_bounding_boxes": "image.draw_bounding_boxes images boxes name=None colors=None",
    "image.extract_glimpse": "raw_ops.ExtractGlimpse input size offsets centered=True normalized=True "
    "uniform_noise=True name=None",
    "image.resize_area": f"raw_ops.ResizeArea {_RESIZE}",
    "image.resize_bicubic": f"raw_ops.ResizeBicubic {_RESIZE} half_pixel_centers=False",
    "image.resize_bilinear": f"raw_ops.ResizeBilinear {_RESIZE} half_pixel_centers=False",
    "image.resize_nearest_neighbor": f"raw_ops.ResizeNearestNeighbor {_RESIZE} half_pixel_centers=False",
    "image.sample_distorted_bounding_box": "raw_ops.SampleDistortedBoundingBoxV2 image_size bounding_boxes seed=None "
    "seed2=None min_object_covered=0.1 aspect_ratio_range=None area_range=None max_attempts=None "
    "use_image_if_no_bounding_boxes=None name=None",
    # Networks.
    "nn.avg_pool": f"nn.avg_pool2d {_POOL}",
    "nn.batch_norm_with_global_normalization": "nn.batch_norm_with_global_normalization t>input=None m>mean=None "
    "v>variance=None beta=None gamma=None variance_epsilon=None scale_after_normalization=None name=None input=None "
    "mean=None variance=None",
    "nn.conv1d": "nn.conv1d value>input=None filters=None stride=None padding=None -use_cudnn_on_gpu=None "
    "data_format=None name=None input=None dilations=None",
    "nn.conv2d": "nn.conv2d input filter>filters=None strides=None padding=None -use_cudnn_on_gpu=True "
    "data_format='NHWC' dilations=[1,1,1,1] name=None filters=None",
    "nn.conv2d_backprop_filter": f"raw_ops.Conv2DBackpropFilter input filter_sizes out_backprop {_CONVOLUTION}",
    "nn.conv2d_backprop_input": "raw_ops.Conv2DBackpropInput input_sizes filter=None out_backprop=None strides=None "
    "padding=None use_cudnn_on_gpu=True data_format='NHWC' dilations=[1,1,1,1] name=None filters>filter=None",
    "nn.conv2d_transpose": f"nn.conv2d_transpose value>input=None {_TRANSPOSED} data_format='NHWC' name=None "
    "input=None filters=None dilations=None",
    "nn.conv3d": "nn.conv3d input filter>filters=None strides=None padding=None data_format='NDHWC' "
    "dilations=[1,1,1,1,1] name=None filters=None",
    "nn.conv3d_backprop_filter": "raw_ops.Conv3DBackpropFilterV2 input filter_sizes out_backprop strides padding "
    "data_format='NDHWC' dilations=[1,1,1,1,1] name=None",
    "nn.conv3d_transpose": f"nn.conv3d_transpose value>input {_TRANSPOSED} data_format='NDHWC' name=None input=None "
    "filters=None dilations=None",
    "nn.convolution": "nn.convolution input filter>filters padding strides=None dilation_rate>dilations=None name=None "
    "data_format=None filters=None dilations=None",
    "nn.crelu": "nn.crelu features name=None axis=-1",
    "nn.ctc_loss_v2": "nn.ctc_loss",
    "nn.depthwise_conv2d": f"nn.depthwise_conv2d input filter {_RATE}",
    "nn.depthwise_conv2d_native": "raw_ops.DepthwiseConv2dNative input filter strides padding data_format='NHWC' "
    "dilations=[1,1,1,1] name=None",
    "nn.dilation2d": "nn.dilation2d input filter>filters=None strides=None rates>dilations=None padding=None name=None "
    "filters=None dilations=None +data_format='NHWC'",
    "nn.erosion2d": "nn.erosion2d value kernel>filters strides rates>dilations padding name=None +data_format='NHWC'",
    "nn.in_top_k": "nn.in_top_k predictions targets k name=None",
    "nn.log_softmax": "nn.log_softmax logits axis=None name=None dim>axis=None",
    "nn.max_pool": f"nn.max_pool2d {_POOL}",
    "nn.max_pool_with_argmax": "nn.max_pool_with_argmax input ksize strides padding data_format='NHWC' "
    "Targmax>output_dtype=None name=None output_dtype=None include_batch_in_index=False",
    "nn.moments": "nn.moments x axes shift=None name=None keep_dims>keepdims=None keepdims=None",
    "nn.pool": "nn.pool input window_shape pooling_type padding dilation_rate>dilations=None strides=None name=None "
    "data_format=None dilations=None",
    "nn.separable_conv2d": f"nn.separable_conv2d input depthwise_filter pointwise_filter {_RATE}",
    "nn.sigmoid_cross_entropy_with_logits": "nn.sigmoid_cross_entropy_with_logits labels=None logits=None name=None",
    "nn.softmax": "nn.softmax logits axis=None name=None dim>axis=None",
    "nn.softmax_cross_entropy_with_logits_v2": "nn.softmax_cross_entropy_with_logits labels logits axis=None name=None "
    "dim>axis=None",
    "nn.sparse_softmax_cross_entropy_with_logits": "nn.sparse_softmax_cross_entropy_with_logits labels=None "
    "logits=None name=None",
    "nn.sufficient_statistics": "nn.sufficient_statistics x axes shift=None keep_dims>keepdims=None name=None "
    "keepdims=None",
    "nn.weighted_cross_entropy_with_logits": "nn.weighted_cross_entropy_with_logits labels=None logits=None "
    "pos_weight=None name=None targets>labels=None",
    "nn.weighted_moments": "nn.weighted_moments x axes frequency_weights name=None keep_dims>keepdims=None "
    "keepdims=None",
    # The rest.
    **{
        f"autograph.{name}": f"autograph.{name} entity recursive=True -arg_values=None -arg_types=None {more}"
        "experimental_optional_features=None"
        for name, more in (("to_code", "-indentation='' "), ("to_graph", ""))
    },
    "variable_op_scope": "compat.v1.variable_scope values name_or_scope default_name=None initializer=None "
    "regularizer=None caching_device=None partitioner=None custom_getter=None reuse=None dtype=None use_resource=None "
    "constraint=None",
    "op_scope": "compat.v1.name_scope values name default_name=None",
    **{f"data.experimental.{name}": f"data.experimental.{name}" for name in _DATASETS.split()},
    "data.experimental.TensorStructure": "TensorSpec dtype shape",
    "data.experimental.SparseTensorStructure": "SparseTensorSpec dtype shape",
    "data.experimental.RaggedTensorStructure": "RaggedTensorSpec dtype shape ragged_rank",
    "data.experimental.TensorArrayStructure": "TensorArraySpec dtype element_shape dynamic_size infer_shape",
}


def respelled(path: str) -> Any:
    """The function `tf.compat.v1.<path>`. Raises `AttributeError` if it is not one of these."""
    if path not in _TABLE:
        raise AttributeError(path)
    source, _, written = _TABLE[path].partition(" ")
    target: Any = functools.reduce(getattr, source.split("."), tf)
    if not written:
        return target
    namespace, _, name = f"tenfold.compat.v1.{path}".rpartition(".")
    function = with_signature(target, name, written, f"`tf.{source}`, with TensorFlow 1's arguments.")
    function.__module__ = namespace
    return function
