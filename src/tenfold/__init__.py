"""TensorFlow 2's programming model, on JAX and XLA.

The modules that are imported under private names register operators, gradient rules and overloads.
"""

import sys as _sys
import typing as _typing

from tenfold import _launch  # noqa: F401

# isort: split
from tenfold import (
    audio as audio,
    autodiff as autodiff,
    autograph as autograph,
    bitwise as bitwise,
    compat as compat,
    config as config,
    data as data,
    debugging as debugging,
    distribute as distribute,
    dtypes as dtypes,
    errors as errors,
    experimental as experimental,
    graph_util as graph_util,
    image as image,
    io as io,
    linalg as linalg,
    lookup as lookup,
    math as math,
    nest as nest,
    nn as nn,
    pickled as pickled,
    quantization as quantization,
    ragged as ragged,
    random as random,
    sets as sets,
    signal as signal,
    sparse as sparse,
    strings as strings,
    summary as summary,
    version as version,
)
from tenfold._compat.alias import (
    advise_on_missing_packages as _advise_on_missing_packages,
    install as install,
    load_ipython_extension as load_ipython_extension,
)
from tenfold._compat.namespaces import NamespaceFinder as _NamespaceFinder, publish as _publish
from tenfold._compat.native import load_library as load_library, load_op_library as load_op_library
from tenfold._compat.pickles import PickledModuleFinder as _PickledModuleFinder
from tenfold._src.autodiff import (
    branch_gradient as _branch_gradient,  # noqa: F401
    loop_gradient as _loop_gradient,  # noqa: F401
)
from tenfold._src.autodiff.custom_gradient import (
    custom_gradient as custom_gradient,
    grad_pass_through as grad_pass_through,
    recompute_grad as recompute_grad,
)
from tenfold._src.autodiff.graph_gradients import (
    AggregationMethod as AggregationMethod,
    gradients as gradients,
    hessians as hessians,
)
from tenfold._src.autodiff.host_calls import numpy_function as numpy_function, py_function as py_function
from tenfold._src.autodiff.sources import UnconnectedGradients as UnconnectedGradients
from tenfold._src.autodiff.tape import GradientTape as GradientTape
from tenfold._src.core.context import executing_eagerly as executing_eagerly
from tenfold._src.core.conversion import (
    convert_to_tensor as convert_to_tensor,
    get_static_value as get_static_value,
    is_tensor as is_tensor,
    register_tensor_conversion_function as register_tensor_conversion_function,
)
from tenfold._src.core.dtypes import (
    DType as DType,
    as_dtype as as_dtype,
    bfloat16 as bfloat16,
    bool as bool,
    complex64 as complex64,
    complex128 as complex128,
    double as double,
    float16 as float16,
    float32 as float32,
    float64 as float64,
    half as half,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    qint8 as qint8,
    qint16 as qint16,
    qint32 as qint32,
    quint8 as quint8,
    quint16 as quint16,
    resource as resource,
    string as string,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
    variant as variant,
)
from tenfold._src.core.shapes import TensorShape as TensorShape
from tenfold._src.core.specs import (
    TensorSpec as TensorSpec,
    TypeSpec as TypeSpec,
    type_spec_from_value as type_spec_from_value,
)
from tenfold._src.core.tensor import Tensor as Tensor
from tenfold._src.data.optional import OptionalSpec as OptionalSpec
from tenfold._src.data.structure import NoneTensorSpec as NoneTensorSpec
from tenfold._src.lib.config.device_spec import DeviceSpec as DeviceSpec
from tenfold._src.lib.config.environment import get_logger as get_logger
from tenfold._src.lib.config.placement import device as device
from tenfold._src.ops import operators as _operators  # noqa: F401
from tenfold._src.ops.array import creation as _creation, slicing as _slicing
from tenfold._src.ops.array.axes import (
    expand_dims as expand_dims,
    reverse as reverse,
    reverse_sequence as reverse_sequence,
    roll as roll,
    squeeze as squeeze,
    transpose as transpose,
)
from tenfold._src.ops.array.blocks import (
    batch_to_space as batch_to_space,
    required_space_to_batch_paddings as required_space_to_batch_paddings,
    space_to_batch as space_to_batch,
)
from tenfold._src.ops.array.creation import (
    constant as constant,
    fill as fill,
    ones as ones,
    ones_like as ones_like,
    zeros as zeros,
    zeros_like as zeros_like,
)
from tenfold._src.ops.array.encoding import one_hot as one_hot, sequence_mask as sequence_mask
from tenfold._src.ops.array.gather import gather as gather, gather_nd as gather_nd
from tenfold._src.ops.array.grids import linspace as linspace, meshgrid as meshgrid, unravel_index as unravel_index
from tenfold._src.ops.array.grouping import (
    dynamic_partition as dynamic_partition,
    dynamic_stitch as dynamic_stitch,
    unique as unique,
    unique_with_counts as unique_with_counts,
)
from tenfold._src.ops.array.identity import (
    ensure_shape as ensure_shape,
    guarantee_const as guarantee_const,
    identity as identity,
    identity_n as identity_n,
    stop_gradient as stop_gradient,
)
from tenfold._src.ops.array.indexed_slices import IndexedSlices as IndexedSlices, IndexedSlicesSpec as IndexedSlicesSpec
from tenfold._src.ops.array.masking import boolean_mask as boolean_mask, where as where
from tenfold._src.ops.array.scatter import (
    scatter_nd as scatter_nd,
    tensor_scatter_nd_add as tensor_scatter_nd_add,
    tensor_scatter_nd_max as tensor_scatter_nd_max,
    tensor_scatter_nd_min as tensor_scatter_nd_min,
    tensor_scatter_nd_sub as tensor_scatter_nd_sub,
    tensor_scatter_nd_update as tensor_scatter_nd_update,
)
from tenfold._src.ops.array.shaping import (
    broadcast_dynamic_shape as broadcast_dynamic_shape,
    broadcast_static_shape as broadcast_static_shape,
    broadcast_to as broadcast_to,
    rank as rank,
    reshape as reshape,
    shape as shape,
    shape_n as shape_n,
    size as size,
)
from tenfold._src.ops.array.slicing import strided_slice as strided_slice
from tenfold._src.ops.array.stacking import (
    concat as concat,
    parallel_stack as parallel_stack,
    split as split,
    stack as stack,
    unstack as unstack,
)
from tenfold._src.ops.array.tiling import pad as pad, repeat as repeat, tile as tile
from tenfold._src.ops.control.tensor_array import TensorArray as TensorArray, TensorArraySpec as TensorArraySpec
from tenfold._src.ops.debug import debugging as _debugging, printing as _printing
from tenfold._src.ops.debug.debugging import (
    assert_equal as assert_equal,
    assert_greater as assert_greater,
    assert_less as assert_less,
)
from tenfold._src.ops.debug.printing import timestamp as timestamp
from tenfold._src.ops.debug.shape_assertions import assert_rank as assert_rank
from tenfold._src.ops.image.patches import extract_volume_patches as extract_volume_patches
from tenfold._src.ops.io.tensor_protos import make_ndarray as make_ndarray, make_tensor_proto as make_tensor_proto
from tenfold._src.ops.linalg import square_root as _square_root
from tenfold._src.ops.math import arithmetic as _arithmetic, complex as _complex, elementary as _elementary
from tenfold._src.ops.math.arithmetic import (
    add as add,
    add_n as add_n,
    divide as divide,
    maximum as maximum,
    minimum as minimum,
    multiply as multiply,
    negative as negative,
    realdiv as realdiv,
    sign as sign,
    subtract as subtract,
    truediv as truediv,
    truncatediv as truncatediv,
    truncatemod as truncatemod,
)
from tenfold._src.ops.math.casting import bitcast as bitcast, cast as cast
from tenfold._src.ops.math.clipping import (
    clip_by_global_norm as clip_by_global_norm,
    clip_by_norm as clip_by_norm,
    clip_by_value as clip_by_value,
    saturate_cast as saturate_cast,
)
from tenfold._src.ops.math.counting import (
    histogram_fixed_width as histogram_fixed_width,
    histogram_fixed_width_bins as histogram_fixed_width_bins,
)
from tenfold._src.ops.math.cumulative import cumsum as cumsum
from tenfold._src.ops.math.elementary import (
    exp as exp,
    floor as floor,
    sigmoid as sigmoid,
    sqrt as sqrt,
    square as square,
    tanh as tanh,
)
from tenfold._src.ops.math.formulas import scalar_mul as scalar_mul
from tenfold._src.ops.math.logic import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    not_equal as not_equal,
)
from tenfold._src.ops.math.matmul import matmul as matmul
from tenfold._src.ops.math.reduction import (
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_logsumexp as reduce_logsumexp,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from tenfold._src.ops.math.searching import searchsorted as searchsorted
from tenfold._src.ops.math.sorting import (
    approx_top_k as approx_top_k,
    argmax as argmax,
    argmin as argmin,
    argsort as argsort,
    sort as sort,
)
from tenfold._src.ops.math.trigonometry import (
    acos as acos,
    acosh as acosh,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    cos as cos,
    cosh as cosh,
    sin as sin,
    sinh as sinh,
    tan as tan,
)
from tenfold._src.ops.ragged import (
    functions as _functions,  # noqa: F401
    reducing as _reducing,  # noqa: F401
)
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor as RaggedTensor
from tenfold._src.ops.ragged.spec import RaggedTensorSpec as RaggedTensorSpec
from tenfold._src.ops.sparse.edit_distance import edit_distance as edit_distance
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor as SparseTensor, SparseTensorSpec as SparseTensorSpec
from tenfold._src.ops.strings.hashing import fingerprint as fingerprint
from tenfold._src.ops.strings.numbers import as_string as as_string
from tenfold._src.runtime import eager as _eager
from tenfold._src.staging.explaining import explain as explain
from tenfold._src.staging.failure import StagingError as StagingError, StagingWarning as StagingWarning
from tenfold._src.staging.function import function as function
from tenfold._src.staging.functional.control_flow import (
    case as case,
    cond as cond,
    switch_case as switch_case,
    while_loop as while_loop,
)
from tenfold._src.staging.functional.mapping import (
    foldl as foldl,
    foldr as foldr,
    map_fn as map_fn,
    scan as scan,
    vectorized_map as vectorized_map,
)
from tenfold._src.state import random_initializers as _random_initializers, scopes as _scopes
from tenfold._src.state.creators import variable_creator_scope as variable_creator_scope
from tenfold._src.state.module import Module as Module
from tenfold._src.state.scopes import (
    control_dependencies as control_dependencies,
    get_current_name_scope as get_current_name_scope,
    group as group,
    init_scope as init_scope,
    inside_function as inside_function,
    is_symbolic_tensor as is_symbolic_tensor,
    name_scope as name_scope,
    no_op as no_op,
)
from tenfold._src.state.variable import (
    Variable as Variable,
    VariableAggregation as VariableAggregation,
    VariableSynchronization as VariableSynchronization,
)
from tenfold._src.v1.functions import import_graph_def as import_graph_def
from tenfold._src.v1.gradient_overrides import RegisterGradient as RegisterGradient
from tenfold._src.v1.graph import NamedGraph as _NamedGraph
from tenfold._src.v1.operations import Operation as Operation
from tenfold._version import __version__ as __version__
from tenfold.linalg import (
    eig as eig,
    eigvals as eigvals,
    einsum as einsum,
    eye as eye,
    norm as norm,
    tensordot as tensordot,
)

Assert = _debugging.assert_
abs = _arithmetic.abs_
complex = _complex.complex_
constant_initializer = _random_initializers.Constant
matrix_square_root = _square_root.sqrtm
ones_initializer = _random_initializers.Ones
pow = _arithmetic.pow_
print = _printing.print_
random_normal_initializer = _random_initializers.RandomNormal
random_uniform_initializer = _random_initializers.RandomUniform
range = _creation.range_
round = _elementary.round_
slice = _slicing.slice_
space_to_batch_nd = space_to_batch
Graph = _NamedGraph
tuple = _scopes.tuple_
zeros_initializer = _random_initializers.Zeros

if _typing.TYPE_CHECKING:
    # These are loaded at their first use. Editors see them here.
    from tenfold import (
        feature_column as feature_column,
        profiler as profiler,
        queue as queue,
        raw_ops as raw_ops,
        sysconfig as sysconfig,
        train as train,
        types as types,
        xla as xla,
    )

newaxis = None


_eager.start()
# Last in line, so that they see only the imports that would otherwise fail.
_sys.meta_path += _PickledModuleFinder(), _NamespaceFinder(__name__)
_advise_on_missing_packages()
# This comes last, once every namespace has been imported.
_publish(__name__)
_publish("tenfold.pickled")
