"""The messages that name the inputs and outputs of a saved model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tenfold as tf
from tenfold._src.tf_ops.attributes import shape_proto
from tenfold._src.v1.default import default_graph
from tenfold._src.wire.model_protos import SignatureDef, TensorInfo

_SPARSE_PARTS = "indices", "values", "dense_shape"


def build_tensor_info(tensor: Any) -> Any:
    """A `TensorInfo` with the name, dtype and shape of a graph's dense or sparse tensor."""
    if tf.executing_eagerly():
        raise RuntimeError("`build_tensor_info` is not supported in eager execution.")
    return _info(tensor)


def _info(tensor: Any) -> Any:
    described = {"dtype": tensor.dtype.as_datatype_enum, "tensor_shape": shape_proto(tensor.shape._dims)}
    if isinstance(tensor, tf.SparseTensor):
        return TensorInfo(coo_sparse={f"{x}_tensor_name": getattr(tensor, x).name for x in _SPARSE_PARTS}, **described)
    if not isinstance(tensor, tf.Tensor | tf.Variable):
        raise NotImplementedError(f"A session's signature takes dense and sparse tensors, but got {tensor!r}.")
    read: Any = getattr(tensor, "snapshot", tensor)
    return TensorInfo(name=read.name, **described)


def get_tensor_from_tensor_info(tensor_info: Any, graph: Any = None, import_scope: str | None = None) -> Any:
    """The dense or sparse tensor of `graph` that `tensor_info` names."""
    graph, prefix = graph or default_graph(), f"{import_scope}/" if import_scope else ""
    if tensor_info.HasField("coo_sparse"):
        names = [getattr(tensor_info.coo_sparse, f"{each}_tensor_name") for each in _SPARSE_PARTS]
        with graph.as_default():
            return tf.SparseTensor(*[graph.get_tensor_by_name(prefix + each) for each in names])
    if not tensor_info.name:
        raise ValueError("This `TensorInfo` names no dense or sparse tensor.")
    return graph.get_tensor_by_name(prefix + tensor_info.name)


def build_signature_def(
    inputs: Mapping[str, Any] | None = None,
    outputs: Mapping[str, Any] | None = None,
    method_name: str | None = None,
    defaults: Mapping[str, Any] | None = None,
) -> Any:
    """A `SignatureDef`. `inputs` and `outputs` have a `TensorInfo` for each key, and `defaults` a constant."""
    protos = {key: tf.make_tensor_proto(tf.get_static_value(each)) for key, each in (defaults or {}).items()}
    return SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name, defaults=protos)


def _signature(inputs: Mapping[str, Any], outputs: Mapping[str, Any], method: str) -> Any:
    infos = [{key: _info(each) for key, each in side.items() if each is not None} for side in (inputs, outputs)]
    if not all(infos):
        raise ValueError(f"A signature to {method} needs at least one input and one output.")
    return build_signature_def(infos[0], infos[1], f"tensorflow/serving/{method}")


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    """The signature for prediction from these tensors to those."""
    return _signature(inputs or {}, outputs or {}, "predict")


def regression_signature_def(examples: Any, predictions: Any) -> Any:
    """The signature from serialised examples to a number for each."""
    return _signature({"inputs": examples}, {"outputs": predictions}, "regress")


def classification_signature_def(examples: Any, classes: Any, scores: Any) -> Any:
    """The signature from serialised examples to their classes, their scores, or both."""
    return _signature({"inputs": examples}, {"classes": classes, "scores": scores}, "classify")


def is_valid_signature(signature_def: Any) -> bool:
    """Whether TensorFlow Serving could use it to predict, regress or classify."""
    if signature_def is None:
        return False
    inputs, outputs = (
        {key: x.dtype for key, x in side.items()} for side in (signature_def.inputs, signature_def.outputs)
    )
    text, number = tf.string.as_datatype_enum, tf.float32.as_datatype_enum
    allowed = {"regress": {"outputs": number}, "classify": {"classes": text, "scores": number}}
    method = signature_def.method_name.removeprefix("tensorflow/serving/")
    if method in allowed:
        return inputs == {"inputs": text} and bool(outputs) and outputs.items() <= allowed[method].items()
    return method == "predict" and bool(inputs and outputs)
