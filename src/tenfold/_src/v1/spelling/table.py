"""The functions of `tf.compat.v1` that are TensorFlow 2's under another signature."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.v1.spelling.signatures import with_signature

_REDUCED = "all", "any", "logsumexp", "max", "mean", "min", "prod", "sum"
_REDUCTION = "input_tensor axis=None keepdims=None name=None reduction_indices>axis=None keep_dims>keepdims=None"
_LOOP = "parallel_iterations=10 back_prop=True swap_memory=False"

# By the path under `tf.compat.v1`: the path under `tf`, and then the signature as `signatures.py` reads it.
_TABLE = {
    **{f"reduce_{how}": f"reduce_{how} {_REDUCTION}" for how in _REDUCED},
    "boolean_mask": "boolean_mask tensor mask name='boolean_mask' axis=None",
    "gather": "gather params indices validate_indices=None name=None axis=None batch_dims=0",
}


def respelled(path: str) -> Callable[..., Any]:
    """The function `tf.compat.v1.<path>`. Raises `AttributeError` if it is not one of these."""
    if path not in _TABLE:
        raise AttributeError(path)
    source, _, written = _TABLE[path].partition(" ")
    target: Any = functools.reduce(getattr, source.split("."), tf)
    namespace, _, name = f"tenfold.compat.v1.{path}".rpartition(".")
    function = with_signature(target, name, written, f"`tf.{source}`, with TensorFlow 1's arguments.")
    function.__module__ = namespace
    return function
