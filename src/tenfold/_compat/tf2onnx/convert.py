"""Staged functions as ONNX models."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from tenfold._compat.tf2onnx.finding import explainer

__getattr__ = explainer("tf2onnx.convert")
# With this, `from tf2onnx.convert import name` goes on to the alias's finder, whose explanation is not dropped.
__path__: list[str] = []


def from_function(
    function: Any,
    input_signature: Sequence[Any] | None = None,
    opset: int | None = None,
    *,
    output_path: str | os.PathLike[str] | None = None,
) -> tuple[Any, None]:
    """The `onnx.ModelProto` of a `tf.function`, and `None`, since no tensor is stored outside it."""
    from tenfold._src.export import frozen

    if input_signature is None:
        raise ValueError("`from_function` needs an `input_signature`.")
    model = frozen.onnx_of(frozen.Frozen(function.get_concrete_function(*input_signature)), opset)
    if output_path:
        frozen.write(output_path, model.SerializeToString())
    return model, None
