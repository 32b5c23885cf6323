"""`tf.compat.v1`: TensorFlow 1's API.

Its modules list only what is TensorFlow 1's own, and each such name once. `_compat/former.py` finds the rest: what both
versions share, other paths to the same thing, and the ops that differ only in their signatures.
"""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.core.shapes import Dimension as Dimension
from tenfold._src.v1.functions import placeholder as placeholder, wrap_function as wrap_function
from tenfold._src.v1.spelling import initializers as _initializers
from tenfold._src.v1.spelling.arrays import (
    batch_gather as batch_gather,
    clip_by_average_norm as clip_by_average_norm,
    cond as cond,
    constant as constant,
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
from tenfold.version import VERSION as _VERSION

__version__ = _VERSION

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

_publish(__name__)
