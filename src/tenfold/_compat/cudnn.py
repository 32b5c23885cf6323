"""`tf.raw_ops.CudnnRNNV3` for Keras, which orders the gates for the library that `get_build_info` names."""

from __future__ import annotations

from typing import Any

import tenfold as tf


def cudnn_rnn_of_this_build(*, params: Any, **arguments: Any) -> Any:
    from tenfold._src.tf_ops.entries.nn.cudnn import split_params
    from tenfold._src.tf_ops.raw_functions import RawFunctions

    build, order = tf.sysconfig.get_build_info(), None
    if arguments.get("rnn_mode", "lstm") == "lstm":
        order = [0, 1, 3, 2] if build["is_rocm_build"] else None
    elif not build["is_cuda_build"]:
        order = [1, 0, 2]
    if order:
        features, units = (tf.shape(arguments[name])[2] for name in ("input", "input_h"))
        gates = [tf.split(part, len(order)) for part in split_params(params, len(order), features, units)]
        params = tf.concat([part[gate] for part in gates for gate in order], 0)
    return RawFunctions()["CudnnRNNV3"](params=params, **arguments)
