"""TensorFlow 2's programming model, on JAX and XLA.

The modules that are imported under private names register operators, gradient rules and overloads.
"""

import sys as _sys
import typing as _typing

from tenfold import _launch  # noqa: F401

# isort: split
from tenfold import (
    audio,
    autodiff,
    autograph,
    bitwise,
    compat,
    config,
    data,
    debugging,
    distribute,
    dtypes,
    errors,
    experimental,
    image,
    io,
    linalg,
    lookup,
    math,
    nest,
    nn,
    pickled,  # noqa: F401
    quantization,
    ragged,
    random,
    sets,
    signal,
    sparse,
    strings,
    summary,
    version,
)
from tenfold._compat.alias import install, load_ipython_extension
from tenfold._compat.namespaces import NamespaceFinder as _NamespaceFinder
from tenfold._compat.namespaces import publish as _publish
from tenfold._compat.pickles import PickledModuleFinder as _PickledModuleFinder
from tenfold._src.autodiff import branch_gradient as _branch_gradient  # noqa: F401
from tenfold._src.autodiff import loop_gradient as _loop_gradient  # noqa: F401
from tenfold._src.autodiff.custom_gradient import custom_gradient, grad_pass_through, recompute_grad
from tenfold._src.autodiff.graph_gradients import AggregationMethod, gradients, hessians
from tenfold._src.autodiff.host_calls import numpy_function, py_function
from tenfold._src.autodiff.sources import UnconnectedGradients
from tenfold._src.autodiff.tape import GradientTape
from tenfold._src.core.context import executing_eagerly
from tenfold._src.core.conversion import (
    convert_to_tensor,
    get_static_value,
    is_tensor,
    register_tensor_conversion_function,
)
from tenfold._src.core.dtypes import (
    DType,
    as_dtype,
    bfloat16,
    bool,
    complex64,
    complex128,
    double,
    float16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
    resource,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
    variant,
)
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.specs import TensorSpec, TypeSpec, type_spec_from_value
from tenfold._src.core.tensor import Tensor
from tenfold._src.data.optional import OptionalSpec
from tenfold._src.data.structure import NoneTensorSpec
from tenfold._src.lib.config.device_spec import DeviceSpec
from tenfold._src.lib.config.environment import get_logger
from tenfold._src.lib.config.placement import device
from tenfold._src.ops import operators as _operators  # noqa: F401
from tenfold._src.ops.array.axes import expand_dims, reverse, reverse_sequence, roll, squeeze, transpose
from tenfold._src.ops.array.blocks import batch_to_space, required_space_to_batch_paddings, space_to_batch
from tenfold._src.ops.array.blocks import space_to_batch as space_to_batch_nd
from tenfold._src.ops.array.creation import constant, fill, ones, ones_like, zeros, zeros_like
from tenfold._src.ops.array.creation import range_ as range
from tenfold._src.ops.array.encoding import one_hot, sequence_mask
from tenfold._src.ops.array.gather import gather, gather_nd
from tenfold._src.ops.array.grids import linspace, meshgrid, unravel_index
from tenfold._src.ops.array.grouping import dynamic_partition, dynamic_stitch, unique, unique_with_counts
from tenfold._src.ops.array.identity import ensure_shape, guarantee_const, identity, identity_n, stop_gradient
from tenfold._src.ops.array.indexed_slices import IndexedSlices, IndexedSlicesSpec
from tenfold._src.ops.array.masking import boolean_mask, where
from tenfold._src.ops.array.scatter import (
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from tenfold._src.ops.array.shaping import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    broadcast_to,
    rank,
    reshape,
    shape,
    shape_n,
    size,
)
from tenfold._src.ops.array.slicing import slice_ as slice
from tenfold._src.ops.array.slicing import strided_slice
from tenfold._src.ops.array.stacking import concat, parallel_stack, split, stack, unstack
from tenfold._src.ops.array.tiling import pad, repeat, tile
from tenfold._src.ops.control.tensor_array import TensorArray, TensorArraySpec
from tenfold._src.ops.debug.debugging import assert_ as Assert
from tenfold._src.ops.debug.debugging import assert_equal, assert_greater, assert_less
from tenfold._src.ops.debug.printing import print_ as print
from tenfold._src.ops.debug.printing import timestamp
from tenfold._src.ops.debug.shape_assertions import assert_rank
from tenfold._src.ops.image.patches import extract_volume_patches
from tenfold._src.ops.io.tensor_protos import make_ndarray, make_tensor_proto
from tenfold._src.ops.linalg.square_root import sqrtm as matrix_square_root
from tenfold._src.ops.math.arithmetic import abs_ as abs
from tenfold._src.ops.math.arithmetic import (
    add,
    add_n,
    divide,
    maximum,
    minimum,
    multiply,
    negative,
    realdiv,
    sign,
    subtract,
    truediv,
    truncatediv,
    truncatemod,
)
from tenfold._src.ops.math.arithmetic import pow_ as pow
from tenfold._src.ops.math.casting import bitcast, cast
from tenfold._src.ops.math.clipping import clip_by_global_norm, clip_by_norm, clip_by_value, saturate_cast
from tenfold._src.ops.math.complex import complex_ as complex
from tenfold._src.ops.math.counting import histogram_fixed_width, histogram_fixed_width_bins
from tenfold._src.ops.math.cumulative import cumsum
from tenfold._src.ops.math.elementary import exp, floor, sigmoid, sqrt, square, tanh
from tenfold._src.ops.math.elementary import round_ as round
from tenfold._src.ops.math.formulas import scalar_mul
from tenfold._src.ops.math.logic import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    not_equal,
)
from tenfold._src.ops.math.matmul import matmul
from tenfold._src.ops.math.reduction import (
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from tenfold._src.ops.math.searching import searchsorted
from tenfold._src.ops.math.sorting import approx_top_k, argmax, argmin, argsort, sort
from tenfold._src.ops.math.trigonometry import acos, acosh, asin, asinh, atan, atan2, atanh, cos, cosh, sin, sinh, tan
from tenfold._src.ops.ragged import functions as _functions  # noqa: F401
from tenfold._src.ops.ragged import reducing as _reducing  # noqa: F401
from tenfold._src.ops.ragged.ragged_tensor import RaggedTensor
from tenfold._src.ops.ragged.spec import RaggedTensorSpec
from tenfold._src.ops.sparse.edit_distance import edit_distance
from tenfold._src.ops.sparse.sparse_tensor import SparseTensor, SparseTensorSpec
from tenfold._src.ops.strings.hashing import fingerprint
from tenfold._src.ops.strings.numbers import as_string
from tenfold._src.runtime import eager as _eager
from tenfold._src.staging.explaining import explain
from tenfold._src.staging.failure import StagingError, StagingWarning
from tenfold._src.staging.function import function
from tenfold._src.staging.functional.control_flow import case, cond, switch_case, while_loop
from tenfold._src.staging.functional.mapping import foldl, foldr, map_fn, scan, vectorized_map
from tenfold._src.state.creators import variable_creator_scope
from tenfold._src.state.module import Module
from tenfold._src.state.random_initializers import Constant as constant_initializer
from tenfold._src.state.random_initializers import Ones as ones_initializer
from tenfold._src.state.random_initializers import RandomNormal as random_normal_initializer
from tenfold._src.state.random_initializers import RandomUniform as random_uniform_initializer
from tenfold._src.state.random_initializers import Zeros as zeros_initializer
from tenfold._src.state.scopes import (
    control_dependencies,
    get_current_name_scope,
    group,
    init_scope,
    inside_function,
    is_symbolic_tensor,
    name_scope,
    no_op,
)
from tenfold._src.state.scopes import tuple_ as tuple
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization
from tenfold._version import __version__
from tenfold.linalg import eig, eigvals, einsum, eye, norm, tensordot

if _typing.TYPE_CHECKING:
    # These are loaded at their first use. Editors see them here.
    from tenfold import profiler, queue, sysconfig, train, types  # noqa: F401

newaxis = None

__all__ = [
    "AggregationMethod",
    "Assert",
    "DType",
    "DeviceSpec",
    "GradientTape",
    "IndexedSlices",
    "IndexedSlicesSpec",
    "Module",
    "NoneTensorSpec",
    "OptionalSpec",
    "RaggedTensor",
    "RaggedTensorSpec",
    "SparseTensor",
    "SparseTensorSpec",
    "StagingError",
    "StagingWarning",
    "Tensor",
    "TensorArray",
    "TensorArraySpec",
    "TensorShape",
    "TensorSpec",
    "TypeSpec",
    "UnconnectedGradients",
    "Variable",
    "VariableAggregation",
    "VariableSynchronization",
    "__version__",
    "abs",
    "acos",
    "acosh",
    "add",
    "add_n",
    "approx_top_k",
    "argmax",
    "argmin",
    "argsort",
    "as_dtype",
    "as_string",
    "asin",
    "asinh",
    "assert_equal",
    "assert_greater",
    "assert_less",
    "assert_rank",
    "atan",
    "atan2",
    "atanh",
    "audio",
    "autodiff",
    "autograph",
    "batch_to_space",
    "bfloat16",
    "bitcast",
    "bitwise",
    "bool",
    "boolean_mask",
    "broadcast_dynamic_shape",
    "broadcast_static_shape",
    "broadcast_to",
    "case",
    "cast",
    "clip_by_global_norm",
    "clip_by_norm",
    "clip_by_value",
    "compat",
    "complex",
    "complex64",
    "complex128",
    "concat",
    "cond",
    "config",
    "constant",
    "constant_initializer",
    "control_dependencies",
    "convert_to_tensor",
    "cos",
    "cosh",
    "cumsum",
    "custom_gradient",
    "data",
    "debugging",
    "device",
    "distribute",
    "divide",
    "double",
    "dtypes",
    "dynamic_partition",
    "dynamic_stitch",
    "edit_distance",
    "eig",
    "eigvals",
    "einsum",
    "ensure_shape",
    "equal",
    "errors",
    "executing_eagerly",
    "exp",
    "expand_dims",
    "experimental",
    "explain",
    "extract_volume_patches",
    "eye",
    "fill",
    "fingerprint",
    "float16",
    "float32",
    "float64",
    "floor",
    "foldl",
    "foldr",
    "function",
    "gather",
    "gather_nd",
    "get_current_name_scope",
    "get_logger",
    "get_static_value",
    "grad_pass_through",
    "gradients",
    "greater",
    "greater_equal",
    "group",
    "guarantee_const",
    "half",
    "hessians",
    "histogram_fixed_width",
    "histogram_fixed_width_bins",
    "identity",
    "identity_n",
    "image",
    "init_scope",
    "inside_function",
    "install",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "is_symbolic_tensor",
    "is_tensor",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "load_ipython_extension",
    "logical_and",
    "logical_not",
    "logical_or",
    "lookup",
    "make_ndarray",
    "make_tensor_proto",
    "map_fn",
    "math",
    "matmul",
    "matrix_square_root",
    "maximum",
    "meshgrid",
    "minimum",
    "multiply",
    "name_scope",
    "negative",
    "nest",
    "newaxis",
    "nn",
    "no_op",
    "norm",
    "not_equal",
    "numpy_function",
    "one_hot",
    "ones",
    "ones_initializer",
    "ones_like",
    "pad",
    "parallel_stack",
    "pow",
    "print",
    "py_function",
    "qint8",
    "qint16",
    "qint32",
    "quantization",
    "quint8",
    "quint16",
    "ragged",
    "random",
    "random_normal_initializer",
    "random_uniform_initializer",
    "range",
    "rank",
    "realdiv",
    "recompute_grad",
    "reduce_all",
    "reduce_any",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "register_tensor_conversion_function",
    "repeat",
    "required_space_to_batch_paddings",
    "reshape",
    "resource",
    "reverse",
    "reverse_sequence",
    "roll",
    "round",
    "saturate_cast",
    "scalar_mul",
    "scan",
    "scatter_nd",
    "searchsorted",
    "sequence_mask",
    "sets",
    "shape",
    "shape_n",
    "sigmoid",
    "sign",
    "signal",
    "sin",
    "sinh",
    "size",
    "slice",
    "sort",
    "space_to_batch",
    "space_to_batch_nd",
    "sparse",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "stop_gradient",
    "strided_slice",
    "string",
    "strings",
    "subtract",
    "summary",
    "switch_case",
    "tan",
    "tanh",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_max",
    "tensor_scatter_nd_min",
    "tensor_scatter_nd_sub",
    "tensor_scatter_nd_update",
    "tensordot",
    "tile",
    "timestamp",
    "transpose",
    "truediv",
    "truncatediv",
    "truncatemod",
    "tuple",
    "type_spec_from_value",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unique",
    "unique_with_counts",
    "unravel_index",
    "unstack",
    "variable_creator_scope",
    "variant",
    "vectorized_map",
    "version",
    "where",
    "while_loop",
    "zeros",
    "zeros_initializer",
    "zeros_like",
]

_eager.start()
# Last in line, so that they see only the imports that would otherwise fail.
_sys.meta_path += _PickledModuleFinder(), _NamespaceFinder(__name__)
# This comes last, once every namespace has been imported.
_publish(__name__)
_publish("tenfold.pickled")
