"""Private modules of TensorFlow from which programs import things that are public too.

Only names that take the arguments of their public forms are here. The older forms of others differ, and stay missing.
"""

from __future__ import annotations

from typing import Any

import tenfold as tf

# For each module under `tensorflow.python`: the public namespace, and the names that it shares with it.
_SHARED: dict[str, tuple[Any, str]] = {
    "eager.backprop": (tf, "GradientTape"),
    "eager.context": (tf, "executing_eagerly"),
    "eager.def_function": (tf, "function"),
    "framework.constant_op": (tf, "constant"),
    "framework.dtypes": (
        tf,
        "DType as_dtype bfloat16 bool complex64 complex128 float16 float32 float64 int8 int16 int32 int64 string uint8",
    ),
    "framework.ops": (tf, "init_scope"),
    "framework.tensor_shape": (tf, "TensorShape"),
    "framework.tensor_spec": (tf, "TensorSpec"),
    "ops.array_ops": (tf, "concat fill identity ones one_hot reshape split stop_gradient tile zeros"),
    "ops.clip_ops": (tf, "clip_by_global_norm clip_by_norm clip_by_value"),
    "ops.math_ops": (
        tf,
        "abs add add_n cast equal exp greater less matmul maximum minimum multiply pow reduce_max reduce_mean "
        "reduce_min reduce_sum sigmoid sqrt square subtract tanh",
    ),
    "ops.summary_ops_v2": (
        tf.summary,
        "SummaryWriter create_noop_writer record_if trace_export trace_off trace_on write",
    ),
    "util.nest": (tf.nest, "assert_same_structure flatten is_nested map_structure pack_sequence_as"),
}

SYNONYMS = {
    f"tf.python.{module}": {name: getattr(public, name) for name in names.split()}
    for module, (public, names) in _SHARED.items()
}
