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
from tenfold._version import __version__
from tenfold.compat._alias import install, load_ipython_extension
from tenfold.compat._namespaces import publish as _publish
from tenfold.config._device_spec import DeviceSpec
from tenfold.config._environment import get_logger
from tenfold.config._placement import device
from tenfold.core.context import executing_eagerly
from tenfold.core.conversion import convert_to_tensor, get_static_value, is_tensor, register_tensor_conversion_function
from tenfold.core.dtypes import (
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
from tenfold.core.shapes import TensorShape
from tenfold.core.specs import TensorSpec, TypeSpec, type_spec_from_value
from tenfold.core.tensor import Tensor
from tenfold.data._optional import OptionalSpec
from tenfold.data._structure import NoneTensorSpec
from tenfold.linalg import eig, eigvals, einsum, eye, norm, tensordot
from tenfold.ops import operators as _operators  # noqa: F401
from tenfold.ops.arithmetic import abs_ as abs
from tenfold.ops.arithmetic import (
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
from tenfold.ops.arithmetic import pow_ as pow
from tenfold.ops.axes import expand_dims, reverse, reverse_sequence, roll, squeeze, transpose
from tenfold.ops.blocks import batch_to_space, required_space_to_batch_paddings, space_to_batch
from tenfold.ops.blocks import space_to_batch as space_to_batch_nd
from tenfold.ops.casting import bitcast, cast
from tenfold.ops.clipping import clip_by_global_norm, clip_by_norm, clip_by_value, saturate_cast
from tenfold.ops.complex import complex_ as complex
from tenfold.ops.counting import histogram_fixed_width, histogram_fixed_width_bins
from tenfold.ops.creation import constant, fill, ones, ones_like, zeros, zeros_like
from tenfold.ops.creation import range_ as range
from tenfold.ops.cumulative import cumsum
from tenfold.ops.debugging import assert_ as Assert
from tenfold.ops.debugging import assert_equal, assert_greater, assert_less
from tenfold.ops.elementary import exp, floor, sigmoid, sqrt, square, tanh
from tenfold.ops.elementary import round_ as round
from tenfold.ops.encoding import one_hot, sequence_mask
from tenfold.ops.formulas import scalar_mul
from tenfold.ops.gather import gather, gather_nd
from tenfold.ops.grids import linspace, meshgrid, unravel_index
from tenfold.ops.grouping import dynamic_partition, dynamic_stitch, unique, unique_with_counts
from tenfold.ops.identity import ensure_shape, guarantee_const, identity, identity_n, stop_gradient
from tenfold.ops.image.patches import extract_volume_patches
from tenfold.ops.indexed_slices import IndexedSlices, IndexedSlicesSpec
from tenfold.ops.io.tensor_protos import make_ndarray, make_tensor_proto
from tenfold.ops.linalg.square_root import sqrtm as matrix_square_root
from tenfold.ops.logic import (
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
from tenfold.ops.masking import boolean_mask, where
from tenfold.ops.matmul import matmul
from tenfold.ops.printing import print_ as print
from tenfold.ops.printing import timestamp
from tenfold.ops.ragged import functions as _functions  # noqa: F401
from tenfold.ops.ragged import reducing as _reducing  # noqa: F401
from tenfold.ops.ragged.ragged_tensor import RaggedTensor
from tenfold.ops.ragged.spec import RaggedTensorSpec
from tenfold.ops.reduction import (
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from tenfold.ops.scatter import (
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from tenfold.ops.searching import searchsorted
from tenfold.ops.shape_assertions import assert_rank
from tenfold.ops.shaping import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    broadcast_to,
    rank,
    reshape,
    shape,
    shape_n,
    size,
)
from tenfold.ops.slicing import slice_ as slice
from tenfold.ops.slicing import strided_slice
from tenfold.ops.sorting import approx_top_k, argmax, argmin, argsort, sort
from tenfold.ops.sparse.edit_distance import edit_distance
from tenfold.ops.sparse.sparse_tensor import SparseTensor, SparseTensorSpec
from tenfold.ops.stacking import concat, parallel_stack, split, stack, unstack
from tenfold.ops.strings.hashing import fingerprint
from tenfold.ops.strings.numbers import as_string
from tenfold.ops.tiling import pad, repeat, tile
from tenfold.ops.trigonometry import acos, acosh, asin, asinh, atan, atan2, atanh, cos, cosh, sin, sinh, tan
from tenfold.runtime import eager as _eager
from tenfold.staging.explaining import explain
from tenfold.staging.failure import StagingError, StagingWarning
from tenfold.staging.flow.functional import case, cond, switch_case, while_loop
from tenfold.staging.flow.mapping import foldl, foldr, map_fn, scan, vectorized_map
from tenfold.staging.function import function
from tenfold.state.creators import variable_creator_scope
from tenfold.state.module import Module
from tenfold.state.random_initializers import Constant as constant_initializer
from tenfold.state.random_initializers import Ones as ones_initializer
from tenfold.state.random_initializers import RandomNormal as random_normal_initializer
from tenfold.state.random_initializers import RandomUniform as random_uniform_initializer
from tenfold.state.random_initializers import Zeros as zeros_initializer
from tenfold.state.scopes import (
    control_dependencies,
    get_current_name_scope,
    group,
    init_scope,
    inside_function,
    is_symbolic_tensor,
    name_scope,
    no_op,
)
from tenfold.state.scopes import tuple_ as tuple
from tenfold.state.variable import Variable, VariableAggregation, VariableSynchronization
from tenfold.transforms import branch_gradient as _branch_gradient  # noqa: F401
from tenfold.transforms import loop_gradient as _loop_gradient  # noqa: F401
from tenfold.transforms.custom_gradient import custom_gradient, grad_pass_through, recompute_grad
from tenfold.transforms.graph_gradients import AggregationMethod, gradients, hessians
from tenfold.transforms.host_calls import numpy_function, py_function
from tenfold.transforms.sources import UnconnectedGradients
from tenfold.transforms.tape import GradientTape
from tenfold.transforms.tensor_array import TensorArray, TensorArraySpec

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
# This comes last, once every namespace has been imported.
_publish(_sys.modules[__name__])
