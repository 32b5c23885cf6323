"""Top-level names."""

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
from tenfold.ops import operators as _operators
from tenfold.ops.arithmetic import abs_ as abs
from tenfold.ops.arithmetic import add, add_n, divide, maximum, minimum, multiply, negative, sign, subtract, truediv
from tenfold.ops.arithmetic import pow_ as pow
from tenfold.ops.casting import cast
from tenfold.ops.creation import constant, fill, ones, ones_like, zeros, zeros_like
from tenfold.ops.creation import range_ as range
from tenfold.ops.identity import ensure_shape, identity, stop_gradient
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
from tenfold.ops.matmul import matmul
from tenfold.ops.reduction import reduce_mean, reduce_prod, reduce_sum
from tenfold.ops.shaping import broadcast_to, reshape, shape
from tenfold.ops.stacking import concat, stack, unstack
from tenfold.transforms.tape import GradientTape, UnconnectedGradients

newaxis = None
