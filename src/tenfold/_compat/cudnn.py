"""Callers of `tf.raw_ops.CudnnRNNV3` order the gates for the library that `get_build_info` names, as Keras does."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.tf_ops.entries.nn.cudnn import split_params


def _gate_order(mode: str) -> list[int] | None:
    """Where each of cuDNN's gates is in this build's order, if that differs."""
    build = tf.sysconfig.get_build_info()
    if mode == "lstm" and build["is_rocm_build"]:
        return [0, 1, 3, 2]
    return [1, 0, 2] if mode == "gru" and not build["is_cuda_build"] else None


def for_this_build(op: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(op)
    def reordering(*positional: Any, **arguments: Any) -> Any:
        if "params" in arguments and (order := _gate_order(arguments.get("rnn_mode", "lstm"))):
            features, units = (tf.shape(arguments[name])[2] for name in ("input", "input_h"))
            parts = split_params(arguments["params"], len(order), features, units)
            gates = [tf.split(part, len(order)) for part in parts]
            arguments["params"] = tf.concat([part[gate] for part in gates for gate in order], 0)
        return op(*positional, **arguments)

    return reordering
