"""The private names for composite tensors and their specs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._compat.keras2.exports import unchanged
from tenfold._src.core.specs import CompositeTensor

_BY_NAME: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def register(name: str) -> Callable[[type], type]:
    def registered(kind: type) -> type:
        _BY_NAME[name], _NAMES[kind] = kind, name
        return kind

    return registered


class VariableSpec(tf.TensorSpec):
    def __init__(self, shape: Any, dtype: Any = tf.float32, trainable: bool = True, alias_id: Any = None) -> None:
        super().__init__(shape, dtype)
        self.trainable = trainable

    def _serialize(self) -> tuple[Any, ...]:
        return self.shape, self.dtype, self.trainable


def convert_variables_to_tensors(values: Any) -> Any:
    def read(value: Any) -> Any:
        if isinstance(value, tf.Variable):
            return tf.convert_to_tensor(value)
        return value._convert_variables_to_tensors() if isinstance(value, CompositeTensor) else value

    return tf.nest.map_structure(read, values)


NAMES: dict[str, dict[str, Any]] = {
    "tf.python.framework.tensor_spec": {"DenseSpec": tf.TensorSpec},
    "tf.python.framework.type_spec": {"BatchableTypeSpec": tf.TypeSpec},
    "tf.python.framework.type_spec_registry": {
        "_NAME_TO_TYPE_SPEC": _BY_NAME,
        "_TYPE_SPEC_TO_NAME": _NAMES,
        "register": register,
    },
    "tf.python.ops.linalg.linear_operator": {"make_composite_tensor": unchanged},
    "tf.python.ops.resource_variable_ops": {"VariableSpec": VariableSpec},
    "tf.python.util.variable_utils": {"convert_variables_to_tensors": convert_variables_to_tensors},
}
