"""`tf.compat.v1`: TensorFlow 1's API.

Its modules list only what is TensorFlow 1's own, and each such name once. `_compat/former.py` finds the rest: what both
versions share, other paths to the same thing, and the ops that differ only in their signatures.
"""

import typing as _typing

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.core.shapes import Dimension as Dimension
from tenfold._src.lib.test.values import SparseTensorValue as SparseTensorValue
from tenfold._src.v1.collecting import (
    add_check_numerics_ops as add_check_numerics_ops,
    add_to_collection as add_to_collection,
    add_to_collections as add_to_collections,
    assert_variables_initialized as assert_variables_initialized,
    get_collection as get_collection,
    get_collection_ref as get_collection_ref,
    global_variables as global_variables,
    global_variables_initializer as global_variables_initializer,
    is_variable_initialized as is_variable_initialized,
    local_variables as local_variables,
    local_variables_initializer as local_variables_initializer,
    model_variables as model_variables,
    moving_average_variables as moving_average_variables,
    report_uninitialized_variables as report_uninitialized_variables,
    tables_initializer as tables_initializer,
    trainable_variables as trainable_variables,
    variables_initializer as variables_initializer,
)
from tenfold._src.v1.default import (
    control_flow_v2_enabled as control_flow_v2_enabled,
    disable_control_flow_v2 as disable_control_flow_v2,
    disable_eager_execution as disable_eager_execution,
    disable_resource_variables as disable_resource_variables,
    disable_v2_behavior as disable_v2_behavior,
    enable_control_flow_v2 as enable_control_flow_v2,
    enable_eager_execution as enable_eager_execution,
    enable_resource_variables as enable_resource_variables,
    enable_v2_behavior as enable_v2_behavior,
    executing_eagerly_outside_functions as executing_eagerly_outside_functions,
    get_default_graph as get_default_graph,
    get_default_session as get_default_session,
    reset_default_graph as reset_default_graph,
    resource_variables_enabled as resource_variables_enabled,
)
from tenfold._src.v1.draws import get_seed as get_seed
from tenfold._src.v1.functions import wrap_function as wrap_function
from tenfold._src.v1.keys import GraphKeys as GraphKeys
from tenfold._src.v1.old_operators import (
    disable_tensor_equality as disable_tensor_equality,
    disable_v2_tensorshape as disable_v2_tensorshape,
    enable_tensor_equality as enable_tensor_equality,
    enable_v2_tensorshape as enable_v2_tensorshape,
)
from tenfold._src.v1.partitions import (
    fixed_size_partitioner as fixed_size_partitioner,
    min_max_variable_partitioner as min_max_variable_partitioner,
    variable_axis_size_partitioner as variable_axis_size_partitioner,
)
from tenfold._src.v1.placeholders import (
    placeholder as placeholder,
    placeholder_with_default as placeholder_with_default,
    sparse_placeholder as sparse_placeholder,
)
from tenfold._src.v1.scopes import (
    colocate_with as colocate_with,
    container as container,
    device as device,
    name_scope as name_scope,
)
from tenfold._src.v1.session import InteractiveSession as InteractiveSession, Session as Session
from tenfold._src.v1.spelling import initializers as _initializers
from tenfold._src.v1.spelling.arrays import (
    batch_gather as batch_gather,
    clip_by_average_norm as clip_by_average_norm,
    cond as cond,
    constant as constant,
    convert_to_tensor as convert_to_tensor,
    convert_to_tensor_or_indexed_slices as convert_to_tensor_or_indexed_slices,
    convert_to_tensor_or_sparse_tensor as convert_to_tensor_or_sparse_tensor,
    div as div,
    sparse_merge as sparse_merge,
    string_split as string_split,
    where as where,
    while_loop as while_loop,
)
from tenfold._src.v1.spelling.assertions import (
    assert_equal as assert_equal,
    assert_greater as assert_greater,
    assert_greater_equal as assert_greater_equal,
    assert_less as assert_less,
    assert_less_equal as assert_less_equal,
    assert_near as assert_near,
    assert_negative as assert_negative,
    assert_non_negative as assert_non_negative,
    assert_non_positive as assert_non_positive,
    assert_none_equal as assert_none_equal,
    assert_positive as assert_positive,
    assert_rank as assert_rank,
    assert_rank_at_least as assert_rank_at_least,
    assert_rank_in as assert_rank_in,
)
from tenfold._src.v1.spelling.assignments import (
    assign as assign,
    assign_add as assign_add,
    assign_sub as assign_sub,
    batch_scatter_update as batch_scatter_update,
    count_up_to as count_up_to,
    scatter_add as scatter_add,
    scatter_div as scatter_div,
    scatter_max as scatter_max,
    scatter_min as scatter_min,
    scatter_mul as scatter_mul,
    scatter_nd_add as scatter_nd_add,
    scatter_nd_sub as scatter_nd_sub,
    scatter_nd_update as scatter_nd_update,
    scatter_sub as scatter_sub,
    scatter_update as scatter_update,
)
from tenfold._src.v1.templates import make_template as make_template
from tenfold._src.v1.tensor_handles import (
    delete_session_tensor as delete_session_tensor,
    get_session_handle as get_session_handle,
    get_session_tensor as get_session_tensor,
)
from tenfold._src.v1.variable_scopes import (
    VariableScope as VariableScope,
    create_partitioned_variables as create_partitioned_variables,
    get_local_variable as get_local_variable,
    get_variable as get_variable,
    get_variable_scope as get_variable_scope,
    no_regularizer as no_regularizer,
    variable_scope as variable_scope,
)
from tenfold._src.v1.variable_store import AUTO_REUSE as AUTO_REUSE
from tenfold._src.v1.variables import VariableV1 as _Variable
from tenfold._src.wire.config_protos import (
    ConfigProto as ConfigProto,
    GPUOptions as GPUOptions,
    GraphOptions as GraphOptions,
    OptimizerOptions as OptimizerOptions,
    RunOptions as RunOptions,
)
from tenfold._src.wire.graph_protos import (
    AttrValue as AttrValue,
    GraphDef as GraphDef,
    NameAttrList as NameAttrList,
    NodeDef as NodeDef,
    RunMetadata as RunMetadata,
)
from tenfold._src.wire.model_protos import MetaGraphDef as MetaGraphDef, TensorInfo as TensorInfo
from tenfold._src.wire.protos import (
    Event as Event,
    HistogramProto as HistogramProto,
    LogMessage as LogMessage,
    SessionLog as SessionLog,
    Summary as Summary,
    SummaryMetadata as SummaryMetadata,
)
from tenfold.compat.v1 import data as data
from tenfold.version import VERSION as _VERSION

__version__ = _VERSION

Variable = _Variable
all_variables = global_variables
initialize_all_tables = tables_initializer
initialize_all_variables = global_variables_initializer
initialize_local_variables = local_variables_initializer
initialize_variables = variables_initializer
constant_initializer = _initializers.Constant
glorot_normal_initializer = _initializers.GlorotNormal
glorot_uniform_initializer = _initializers.GlorotUniform
ones_initializer = _initializers.Ones
orthogonal_initializer = _initializers.Orthogonal
random_normal_initializer = _initializers.RandomNormal
random_uniform_initializer = _initializers.RandomUniform
truncated_normal_initializer = _initializers.TruncatedNormal
uniform_unit_scaling_initializer = _initializers.UniformUnitScaling
variance_scaling_initializer = _initializers.VarianceScaling
zeros_initializer = _initializers.Zeros

if _typing.TYPE_CHECKING:
    # In a cycle of imports, mypy would not resolve an annotation here.
    def __getattr__(name): ...  # type: ignore[no-untyped-def]


_publish(__name__)
