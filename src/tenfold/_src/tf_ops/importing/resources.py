"""The state that the source nodes of a graph stand for: variables, tables and the like."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.context import graph_scope
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.state.variable import Variable, variable_of
from tenfold._src.tf_ops.applying import apply_entry
from tenfold._src.tf_ops.importing.nodes import Node
from tenfold._src.tf_ops.signatures import Signature

VARIABLE_OPS = frozenset({"VarHandleOp", "Variable", "VariableV2"})
# TensorFlow's name for state that is shared with nothing.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
_LOCK = threading.RLock()


def is_source(signature: Signature) -> bool:
    """Whether such a node gives the handle of state that outlives a run."""
    if "shared_name" not in signature.attributes or len(signature.outputs) != 1:
        return False
    return signature.outputs[0].is_reference or signature.outputs[0].dtype is dtypes.resource


def shared_name(node: Node, attributes: Mapping[str, Any]) -> str:
    name = attributes["shared_name"]
    if name in ("", _ANONYMOUS):
        by_node = node.op in VARIABLE_OPS or attributes.get("use_node_name_sharing")
        name = node.name if node.owner is None or (by_node and not name) else f"{node.owner}/{node.name}"
    return f"{attributes['container']}/{name}" if attributes.get("container") else name


class Resources(dict[str, Any]):
    """By shared name, a `Variable` or the handle of other state. Each is made at its first use, unless it is put here.

    A variable has no value until one is assigned, and is not trainable.
    """

    def state_of(self, node: Node, inputs: Sequence[Tensor], attributes: Mapping[str, Any]) -> Any:
        name = shared_name(node, attributes)
        with _LOCK, graph_scope(None):
            if name not in self:
                if node.op in VARIABLE_OPS:
                    self[name] = _variable(node, name, attributes)
                else:
                    constants = [EagerTensor(each.array, each.dtype) for each in inputs]
                    (self[name],) = apply_entry(node.op, constants, attributes)
            return self[name]

    def handle_of(self, node: Node, inputs: Sequence[Tensor], attributes: Mapping[str, Any]) -> Any:
        state = self.state_of(node, inputs, attributes)
        return state.handle if isinstance(state, Variable) else state


def _variable(node: Node, name: str, attributes: Mapping[str, Any]) -> Variable:
    # The oldest op writes an unknown shape as a scalar's.
    shape = None if node.op == "Variable" and not attributes["shape"] else attributes["shape"]
    return variable_of(VariableStorage(attributes["dtype"], shape, None, f"{name}:0"))
