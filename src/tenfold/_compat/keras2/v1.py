"""The TensorFlow 1 names that Keras 2 needs, until `tf.compat.v1` has them."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold._compat.keras2 import internals


def _variable(*args: Any, use_resource: Any = None, collections: Any = None, **kwargs: Any) -> Any:
    return tf.Variable(*args, **kwargs)


_CLASSES = "SparseTensorValue Session"
NAMES: dict[str, dict[str, Any]] = {
    "tf": {"Operation": internals.unmatched_class("Operation"), "Graph": internals.unmatched_class("Graph")},
    "tf.compat.v1": {
        **{name: internals.unmatched_class(name) for name in _CLASSES.split()},
        "Variable": _variable,
        "executing_eagerly_outside_functions": lambda: True,
        "name_scope": lambda name: tf.name_scope(name),
        "placeholder_with_default": lambda input, shape, name=None: tf.convert_to_tensor(input),
        "get_default_graph": internals.get_default_graph,
    },
    "tf.compat.v1.data": {"Dataset": internals.unmatched_class("D"), "Iterator": internals.unmatched_class("I")},
    "tf.compat.v1.losses": {"sparse_softmax_cross_entropy": lambda: None},
    "tf.compat.v1.ragged": {"RaggedTensorValue": internals.unmatched_class("RaggedTensorValue")},
    "tf.compat.v1.train": {"Optimizer": internals.unmatched_class("Optimizer")},
}
