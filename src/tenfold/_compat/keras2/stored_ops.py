"""Running TensorFlow's ops as Keras 2's files hold them: as a `NodeDef`, or as the bytecode of a generated function."""

from __future__ import annotations

import importlib
import itertools
import types
from collections.abc import Sequence
from typing import Any, NoReturn

import tenfold as tf
from tenfold._src.tf_ops import calls
from tenfold._src.tf_ops.flow.applying import apply_to_any
from tenfold._src.tf_ops.importing.decoding import Decoder
from tenfold._src.tf_ops.importing.nodes import Node, damaged
from tenfold._src.tf_ops.signatures import Signature, signature_of
from tenfold._src.tf_ops.table import entries
from tenfold._src.v1 import node_defs


def _signature(op: str) -> Signature:
    if op not in entries():
        raise tf.errors.NotFoundError(None, None, f"A layer of this model is the op {op}, which tenfold does not have.")
    return signature_of(op)


def create_c_op(graph: Any, node_def: Any, inputs: Sequence[Any], control_inputs: Any) -> Any:
    """Apply the node of a `TensorFlowOpLayer`. The result has what that layer asks of an operation."""
    return types.SimpleNamespace(
        op_def=types.SimpleNamespace(name=node_def.op, attr=()),
        inputs=inputs,
        outputs=(node_defs.apply_parts if node_defs.has_parts(node_def) else _apply_node)(node_def, inputs),
        _control_flow_post_processing=tuple,
    )


def _apply_node(node_def: Any, inputs: Sequence[Any]) -> list[Any]:
    def no_function(name: str) -> NoReturn:
        raise ValueError(f"the function {name!r} is not in the model's file.")

    signature, node = _signature(node_def.op), Node(node_def, 0, None)
    attributes = Decoder(no_function).attributes_of(node)
    try:
        groups = signature.grouped(signature.inputs, inputs, attributes)
    except ValueError as error:
        raise damaged(f"The inputs do not fit the {node}: {error}.") from None
    return apply_to_any(node.op, *calls.bound(node.op, groups, attributes))


def _execute(context: Any, op: str, name: str | None, *rest: Any) -> Any:
    """`rest` has the inputs, and then each attribute's name and value."""
    count = len(_signature(op).inputs)
    values = [*rest[:count], *rest[count + 1 :: 2]]
    function = getattr(tf.raw_ops, op)
    names = [*itertools.islice(function.__signature__.parameters, count), *rest[count::2]]
    return function(**dict(zip(names, values, strict=True)))


class _Outputs:
    """A generated function gives several results to such a class, and they are in a named tuple already."""

    _make = staticmethod(lambda results: results)


class _NeverRaised(Exception):
    pass


# The globals that a generated function reads on its eager path, which here also serves traces.
_EAGER = types.SimpleNamespace(_thread_local_data=types.SimpleNamespace(is_eager=True))
_GLOBALS = {
    "_context": types.SimpleNamespace(_context=_EAGER),
    "_core": types.SimpleNamespace(_NotOkStatusException=_NeverRaised, _FallbackException=_NeverRaised),
    "pywrap_tfe": types.SimpleNamespace(TFE_Py_FastPathExecute=_execute),
    **{f"_{op}Output": _Outputs for op in ("DecodeWav", "LogMatrixDeterminant", "Lu", "Qr")},
}
_FAMILIES = "array audio bitwise data_flow image linalg math nn parsing spectral string"
NAMES = {f"tf.python.ops.gen_{family}_ops": _GLOBALS for family in _FAMILIES.split()}


def load_generated_modules() -> None:
    """A `Lambda` layer runs stored bytecode among the globals of its module, if that module has been imported."""
    for path in NAMES:
        vars(importlib.import_module(path.replace("tf", "tensorflow", 1))).update(_GLOBALS)
