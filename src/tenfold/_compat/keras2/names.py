"""Every name that exists only because Keras 2 asks for it. None is public API."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

import tenfold as tf
from tenfold._compat.keras2 import dispatch, exports, internals, op_names, saving, stored_ops, structures
from tenfold._compat.keras2.internals import ignore, unmatched_class
from tenfold._src.core import fallbacks
from tenfold._src.data.structure import NoneTensorSpec
from tenfold._src.state import held_containers, trackable
from tenfold._src.state.moving_average import assign_moving_average
from tenfold._src.v1 import variable_scopes
from tenfold._src.v1.default import v2_enabled
from tenfold._src.v1.feature_columns import base as columns, configs as column_configs
from tenfold._src.v1.graph import SESSION_PROVIDERS
from tenfold._src.v1.training.loss_scales import register_loss_scale_wrapper


def _named(module: Any, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


def _unmatched(names: str) -> dict[str, Any]:
    return {name: unmatched_class(name) for name in names.split()}


_DOC_CONTROLS = "do_not_generate_docs do_not_doc_inheritable doc_in_current_and_subclasses for_subclass_implementers"
# Keras imports these, and uses them only with DTensor, parameter servers or TensorFlow 1's distribution.
_UNUSED_MODULES = """
    core.protobuf.cluster_pb2 python.distribute.input_ops
    python.ops.gen_resource_variable_ops python.ops.init_ops python.trackable.base
    python.framework.test_util
"""

# By namespace.
NAMES: dict[str, dict[str, Any]] = {
    **{f"tf.{module}": {} for module in _UNUSED_MODULES.split()},
    "tf.__internal__": {
        "create_c_op": stored_ops.create_c_op,
        "execute_fn_for_device": internals.execute_fn_for_device,
        "get_name_scope": tf.get_current_name_scope,
        "record_gradient": ignore,
        **{
            f"register_{role}_function": ignore
            for role in ("call_context", "clear_session", "get_session", "load_model")
        },
    },
    "tf.__internal__.autograph": {"control_status_ctx": lambda: None, "tf_convert": internals.tf_convert},
    "tf.__internal__.decorator": _named(exports, "make_decorator unwrap"),
    "tf.__internal__.dispatch": _named(dispatch, "GlobalOpDispatcher OpDispatcher add_dispatch_support"),
    "tf.__internal__.distribute": {
        "ShardedVariable": tf.distribute.ShardedVariable,
        "variable_sync_on_read_context": contextlib.nullcontext,
    },
    "tf.__internal__.feature_column": {
        **_named(columns, "DenseColumn FeatureColumn FeatureTransformationCache SequenceDenseColumn StateManager"),
        **_named(column_configs, "deserialize_feature_column serialize_feature_column"),
    },
    "tf.__internal__.mixed_precision": {"register_loss_scale_wrapper": register_loss_scale_wrapper},
    "tf.__internal__.nest": structures.NAMES,
    "tf.__internal__.ops": {
        "broadcast_weights": internals.broadcast_weights,
        "is_resource_variable": lambda var: isinstance(var, tf.Variable),
    },
    "tf.__internal__.tracking": {
        "DelegatingTrackableMixin": trackable.Delegating,
        "TrackableDataStructure": held_containers.HeldContainer,
        "register_session_provider": SESSION_PROVIDERS.append,
        "streaming_restore": lambda status, session=None: status.run_restore_ops(session),
        "sticky_attribute_assignment": dispatch.sticky_attribute_assignment,
        **_unmatched("CheckpointInitialValueCallable"),
    },
    "tf.__internal__.train": {
        "assign_moving_average": assign_moving_average,
        "is_mixed_precision_graph_rewrite_enabled": lambda: False,
        "set_using_mixed_precision_policy": ignore,
    },
    "tf.compat.v1.distribute": _named(tf.distribute, "MirroredStrategy OneDeviceStrategy"),
    "tf.compat.v1.distribute.experimental": {
        **_named(tf.distribute.experimental, "CentralStorageStrategy MultiWorkerMirroredStrategy"),
        **_unmatched("ParameterServerStrategy TPUStrategy"),
    },
    "tf.__operators__": op_names.OPERATORS,
    "tf.distribute.experimental": _unmatched("PreemptionCheckpointHandler"),
    "tf.distribute.experimental.coordinator": _unmatched("RemoteValue"),
    "tf.python.data.ops.from_generator_op": _unmatched("_GeneratorDataset"),
    "tf.python.data.ops.from_sparse_tensor_slices_op": _unmatched("_SparseTensorSliceDataset"),
    "tf.python.data.ops.from_tensor_slices_op": _unmatched("_TensorSliceDataset"),
    "tf.python.data.ops.from_tensors_op": _unmatched("_TensorDataset"),
    "tf.python.data.ops.range_op": _unmatched("_RangeDataset"),
    "tf.python.data.util.structure": {"NoneTensorSpec": NoneTensorSpec},
    "tf.python.distribute.distribute_utils": {"cache_variable_reads": contextlib.nullcontext},
    "tf.python.eager.context": {
        "get_config": lambda: tf.compat.v1.ConfigProto(),
        "get_device_name": lambda: tf.constant(0).device,
    },
    "tf.python.framework.ops": _named(internals, "convert_to_tensor_or_composite"),
    "tf.python.framework.test_util": {"disable_cudnn_autotune": exports.unchanged},
    "tf.python.framework.type_spec": {"type_spec_from_value": tf.type_spec_from_value},
    "tf.python.ops.control_flow_ops": {"get_enclosing_xla_context": lambda: None},
    "tf.python.ops.ragged.ragged_map_ops": {"map_fn": internals.ragged_map_fn},
    "tf.python.ops.ragged.ragged_util": _named(internals, "assert_splits_match"),
    "tf.python.ops.resource_variable_ops": {"BaseResourceVariable": tf.Variable},
    "tf.python.ops.variable_scope": {
        "_get_default_variable_store": variable_scopes.default_store,
        "with_variable_store": variable_scopes.with_variable_store,
    },
    "tf.python.pywrap_tfe": {"TF_ListPluggablePhysicalDevices": list},
    "tf.python.saved_model.model_utils.mode_keys": _named(internals, "KerasModeKeys"),
    "tf.python.tf2": {"enabled": v2_enabled},
    "tf.python.util.compat": _named(tf.compat, "as_bytes as_str as_text"),
    "tf.python.util.deprecation": _named(exports, "deprecated deprecated_endpoints"),
    "tf.python.util.dispatch": {"dispatch_for_types": fallbacks.for_types, **_named(dispatch, "add_dispatch_support")},
    "tf.python.util.tf_contextlib": _named(exports, "contextmanager"),
    "tf.python.util.tf_export": {
        "keras_export": functools.partial(exports.Export, "keras"),
        "tf_export": functools.partial(exports.Export, "tensorflow"),
        **_named(exports, "get_canonical_name_for_symbol get_symbol_from_name"),
    },
    "tf.tools.docs.doc_controls": dict.fromkeys(_DOC_CONTROLS.split(), exports.unchanged),
}
for _namespace, _names in (saving.NAMES | stored_ops.NAMES).items():
    NAMES.setdefault(_namespace, {}).update(_names)
