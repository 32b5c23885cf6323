"""Editors suggest the private path of a public name, and programs keep it."""

import tensorflow as tf
from tensorflow.core.framework import summary_pb2, types_pb2
from tensorflow.core.protobuf import rewriter_config_pb2
from tensorflow.python.data import Dataset
from tensorflow.python.framework import dtypes, tensor_util
from tensorflow.python.keras import Sequential, backend
from tensorflow.python.keras.engine.base_layer import Layer
from tensorflow.python.keras.layers.core import Dense
from tensorflow.python.keras.optimizer_v2.adam import Adam
from tensorflow.python.keras.preprocessing.image import load_img
from tensorflow.python.ops import math_ops
from tensorflow.python.ops.lookup_ops import KeyValueTensorInitializer
from tensorflow.python.platform import build_info, tf_logging

assert (Dataset, dtypes.float32, math_ops.rsqrt) == (tf.data.Dataset, tf.float32, tf.math.rsqrt)
assert KeyValueTensorInitializer is tf.lookup.KeyValueTensorInitializer
assert (Sequential, Layer, Dense) == (tf.keras.Sequential, tf.keras.layers.Layer, tf.keras.layers.Dense)
assert (Adam, load_img) == (tf.keras.optimizers.Adam, tf.keras.utils.load_img)
assert backend.epsilon() == 1e-7
assert tensor_util.make_tensor_proto(1.0).dtype == types_pb2.DT_FLOAT == types_pb2.DataType.Value("DT_FLOAT") == 1
assert summary_pb2.DATA_CLASS_TENSOR == 2
assert build_info.build_info["is_tensorrt_build"] is False
assert tf_logging.info is tf.compat.v1.logging.info

config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
config.gpu_options.allow_growth = True
config.graph_options.optimizer_options.global_jit_level = tf.compat.v1.OptimizerOptions.ON_1
config.graph_options.rewrite_options.remapping = rewriter_config_pb2.RewriterConfig.OFF
assert config.SerializeToString().hex() == "0a070a0347505510003202200152081a02280152027002"
