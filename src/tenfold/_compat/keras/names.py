"""Every name that exists only because Keras, Sonnet or TensorFlow Datasets asks for it. None is public API.

Importing this module also gives some classes the names by which Keras recognises them.
"""

from __future__ import annotations

import copyreg
import pkgutil
from typing import Any

import tenfold as tf
from tenfold._compat.keras import internals, sparse_products
from tenfold._compat.pickles import new_instance
from tenfold._compat.refusals import REFUSALS
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.lib.config import execution
from tenfold._src.staging.function_graphs import FunctionGraph
from tenfold._src.state import trackable
from tenfold._src.tf_ops.entries import xla
from tenfold._src.v1.default import v2_enabled
from tenfold.distribute.experimental import partitioners


def _named(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


# By namespace. Those that hold these are made as needed, and each explains the names that it lacks.
NAMES: dict[str, dict[str, Any]] = {
    "tf.__internal__": {
        "CompositeTensor": CompositeTensor,
        "EagerTensor": EagerTensor,
        "FuncGraph": FunctionGraph,
    },
    "tf.__internal__.distribute": {"strategy_supports_no_merge_call": internals.strategy_supports_no_merge_call},
    "tf.__internal__.distribute.interim": {"maybe_merge_call": internals.maybe_merge_call},
    "tf.__internal__.eager_context": {"eager_mode": internals.eager_mode},
    "tf.__internal__.smart_cond": {"smart_cond": internals.smart_cond},
    "tf.__internal__.tf2": {"enabled": v2_enabled},
    "tf.__internal__.tracking": {
        "AutoTrackable": trackable.AutoTrackable,
        "Trackable": trackable.Trackable,
        "no_automatic_dependency_tracking": trackable.no_automatic_dependency_tracking,
    },
    "tf.__internal__.types": {"Tensor": internals.TensorProtocol},
    "tf.compiler.tf2xla.python.xla": {"dynamic_update_slice": xla.dynamic_update_slice},
    "tf.distribute": {
        "TPUStrategy": internals.absent_strategy("TPUStrategy", "TPUs are out of scope for tenfold."),
    },
    "tf.python.data.experimental.ops.distribute": {"compute_batch_size": internals.compute_batch_size},
    "tf.python.distribute.sharded_variable": {
        "ShardedVariable": tf.distribute.ShardedVariable,
        **_named(partitioners, "FixedShardsPartitioner MaxSizePartitioner MinSizePartitioner Partitioner"),
    },
    "tf.python.eager.context": {"async_wait": internals.async_wait, "context": internals.EagerContext},
    "tf.python.framework.config": {"is_op_determinism_enabled": execution.is_op_determinism_enabled},
    "tf.python.ops.linalg.sparse.sparse_csr_matrix_ops": _named(
        sparse_products,
        "csr_sparse_matrix_to_sparse_tensor sparse_matrix_sparse_mat_mul sparse_tensor_to_csr_sparse_matrix",
    ),
    "tf.python.ops.math_ops": {"is_nan": tf.math.is_nan},
    "tf.python.trackable.data_structures": {
        "ListWrapper": internals.ListWrapper,
        "_DictWrapper": internals.DictWrapper,
    },
}
for _namespace, _names in REFUSALS.items():
    NAMES.setdefault(_namespace, {}).update(_names)


def _disguise(public: str, module: str, name: str) -> None:
    """Keras recognises tensors and datasets by the name and module of their class, so these take TensorFlow's."""
    kind = pkgutil.resolve_name(path := f"tenfold:{public}")
    kind.__module__, kind.__name__, kind.__qualname__ = f"tensorflow.python.{module}", name, name
    # The class can be found there, but pickles of its instances keep to the public path, which needs no alias.
    NAMES.setdefault(f"tf.python.{module}", {})[name] = kind
    copyreg.pickle(kind, lambda instance: (new_instance, (path,), vars(instance)))


_disguise("Tensor", "framework.tensor", "Tensor")
_disguise("SparseTensor", "framework.sparse_tensor", "SparseTensor")
_disguise("RaggedTensor", "ops.ragged.ragged_tensor", "RaggedTensor")
_disguise("data.Dataset", "data.ops.dataset_ops", "DatasetV2")
_disguise("distribute.DistributedDataset", "distribute.input_lib", "DistributedDataset")
