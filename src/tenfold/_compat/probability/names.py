"""Every name that exists only because TensorFlow Probability, or a library on it, asks for it. None is public API."""

from __future__ import annotations

import contextlib
from typing import Any

import tenfold as tf
from tenfold._compat.keras2 import exports, structures
from tenfold._compat.probability import inspection, internals, specs
from tenfold._compat.refusals import refusing_classes, refusing_functions
from tenfold._src.core.tensor import Reference
from tenfold._src.data.iterator import Iterator
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.state import held_containers
from tenfold._src.v1 import default

# Only the experimental `auto_batching` uses these, to rewrite Python. Each name in them explains its absence.
_AUTOGRAPH_MODULES = """
    converters.break_statements converters.continue_statements converters.return_statements core.converter pyct.anno
    pyct.common_transformers.anf pyct.inspect_utils pyct.loader pyct.naming pyct.parser pyct.qual_names
    pyct.static_analysis.activity pyct.templates
"""


def _refused(namespace: str, functions: str = "", classes: str = "") -> dict[str, dict[str, Any]]:
    return {namespace: refusing_functions(namespace, functions) | refusing_classes(namespace, classes)}


# By namespace.
NAMES: dict[str, dict[str, Any]] = {
    **{f"tf.python.autograph.{module}": {} for module in _AUTOGRAPH_MODULES.split()},
    **_refused("tf.python.autograph.pyct.transformer", classes="Base"),
    **specs.NAMES,
    "tf.__internal__": {"SymbolicTensor": SymbolicTensor},
    "tf.python.data.ops.iterator_ops": {"OwnedIterator": Iterator},
    "tf.python.eager.context": {"eager_mode": default.eager_mode, "graph_mode": internals.graph_mode},
    "tf.python.framework.tensor_shape": {"as_shape": tf.TensorShape},
    "tf.python.framework.tensor_util": {
        "constant_value_as_shape": internals.constant_value_as_shape,
        "try_evaluate_constant": tf.get_static_value,
    },
    "tf.python.framework.test_util": {"InstallStackTraceHandler": lambda: None},
    "tf.python.ops.array_ops": {"prevent_gradient": internals.prevent_gradient},
    "tf.python.ops.control_flow_case": {"_case_helper": internals.case_helper},
    # Code that is to be compiled needs no other form here.
    "tf.python.ops.control_flow_util": {
        "ENABLE_CONTROL_FLOW_V2": True,
        "GraphOrParentsInXlaContext": lambda graph: False,
    },
    "tf.python.ops.nn_ops": {"Convolution": internals.Convolution},
    "tf.python.ops.parallel_for.control_flow_ops": {"pfor": internals.pfor},
    "tf.python.ops.random_ops": {"parameterized_truncated_normal": internals.parameterized_truncated_normal},
    "tf.python.trackable.data_structures": {"sticky_attribute_assignment": held_containers.assigned},
    "tf.python.util.deprecation": {
        "deprecated_alias": lambda deprecated_name, name, func_or_class, warn_once=True: func_or_class,
        "deprecated_arg_values": lambda *args, **kwargs: exports.unchanged,
        "deprecated_args": lambda *args, **kwargs: exports.unchanged,
        "silence": contextlib.nullcontext,
    },
    "tf.python.util.nest": structures.NAMES,
    "tf.python.util.object_identity": {"Reference": Reference},
    "tf.python.util.tf_inspect": inspection.NAMES,
}
