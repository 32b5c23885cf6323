"""The private names for composite tensors and their specs."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import spec_registry
from tenfold._src.core.specs import DenseSpec, StackableSpec
from tenfold._src.lib.linalg.addition import add_operators
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.specs import make_composite_tensor
from tenfold._src.state.variable_spec import VariableSpec, convert_variables_to_tensors


def encode_structure(nested_structure: Any) -> Any:
    """The `StructuredValue` message for a nest of specs and plain values."""
    from tenfold._src.export.meta_graph.structures import Structure
    from tenfold._src.export.native.values import NotSavable
    from tenfold._src.wire import model_protos

    try:
        return model_protos.StructuredValue(**Structure.of(nested_structure).fields)
    except NotSavable as error:
        raise ValueError(f"No message can hold {error}.") from None


def decode_proto(proto: Any) -> Any:
    from tenfold._src.export.tensorflow import structures

    return structures.decode(proto, within_spec=True)


NAMES: dict[str, dict[str, Any]] = {
    "tf.__internal__.saved_model": {"decode_proto": decode_proto, "encode_structure": encode_structure},
    "tf.python.framework.tensor_spec": {"DenseSpec": DenseSpec},
    "tf.python.framework.type_spec": {"BatchableTypeSpec": StackableSpec},
    "tf.python.framework.type_spec_registry": {
        "_NAME_TO_TYPE_SPEC": spec_registry.CLASSES,
        "_TYPE_SPEC_TO_NAME": spec_registry.NAMES,
        "get_name": spec_registry.get_name,
        "lookup": spec_registry.lookup,
        "register": spec_registry.register,
    },
    "tf.python.ops.linalg.linear_operator": {
        "LinearOperator": LinearOperator,
        "make_composite_tensor": make_composite_tensor,
    },
    "tf.python.ops.linalg.linear_operator_addition": {"add_operators": add_operators},
    "tf.python.ops.resource_variable_ops": {"VariableSpec": VariableSpec},
    "tf.python.util.variable_utils": {"convert_variables_to_tensors": convert_variables_to_tensors},
}
