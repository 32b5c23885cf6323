"""The name that an operation gets if its call gives none, and its type, as TensorFlow has them."""

from __future__ import annotations

# The functions and methods that make an operation, though they have no parameter `name`.
WITHOUT_NAME = frozenset({"print", "apply", "reset_from_seed", "reset", "skip", "make_seeds"})

# Each is `function:name`, or `function:name:type`. Any other function's is its own name in camel case, for both.
_IRREGULAR = """
    add:Add:AddV2 argmax:ArgMax argmin:ArgMin assign:Assign assign_add:AssignAdd assign_sub:AssignSub avg_pool2d:AvgPool
    batch_normalization:batchnorm:AddV2 clip_by_norm:clip_by_norm:Identity clip_by_value:clip_by_value:Maximum
    concat:concat:ConcatV2 cond:cond:If constant:Const conv1d:conv1d:Squeeze conv2d:Conv2D
    conv2d_transpose:conv2d_transpose:Conv2DBackpropInput conv3d:Conv3D divide:truediv:RealDiv dropout:dropout:SelectV2
    embedding_lookup:embedding_lookup:GatherV2 gather:GatherV2 group:group_deps:NoOp l2_loss:L2Loss
    l2_normalize:l2_normalize:Mul local_response_normalization:LRN map_fn:map:While matmul:MatMul max_pool2d:MaxPool
    moments:moments multiply:Mul negative:Neg normal:random_normal:AddV2 numpy_function:PyFunc one_hot:one_hot:OneHot
    ones:ones:Fill ones_like:ones_like:Fill print:PrintV2 py_function:EagerPyFunc range:range:Range realdiv:RealDiv
    reduce_all:All reduce_any:Any reduce_max:Max reduce_mean:Mean reduce_min:Min reduce_prod:Prod reduce_sum:Sum
    scan:scan:While sigmoid_cross_entropy_with_logits:logistic_loss:AddV2 split:split:Split stack:stack:Pack
    subtract:Sub top_k:TopKV2 transpose:transpose:Transpose truediv:truediv:RealDiv
    truncated_normal:truncated_normal:AddV2 tuple:tuple:IdentityN uniform:random_uniform:AddV2 unstack:unstack:Unpack
    where:SelectV2 while_loop:while:While zeros:zeros:Fill zeros_like:zeros_like:ZerosLike
"""
# By type: results that are operations of their own. Their moving averages have these names in checkpoints.
RESULTS = {"moments": ("Squeeze", "Squeeze_1")}
_OPERATORS = """
    add:add:AddV2 sub:sub:Sub mul:mul:Mul truediv:truediv:RealDiv floordiv:floordiv:FloorDiv mod:mod:FloorMod
    pow:pow:Pow matmul:matmul:MatMul and:and:LogicalAnd or:or:LogicalOr xor:xor:LogicalAnd
"""
_UNREFLECTED = "lt:Less le:LessEqual gt:Greater ge:GreaterEqual invert:LogicalNot getitem:strided_slice:StridedSlice"


def _table(text: str) -> dict[str, tuple[str, str]]:
    return {fields[0]: (fields[1], fields[-1]) for fields in (each.split(":") for each in text.split())}


_FUNCTIONS = _table(_IRREGULAR)
OPERATORS = {prefix + name: pair for name, pair in _table(_OPERATORS).items() for prefix in ("", "r")}
OPERATORS |= _table(_UNREFLECTED)


def name_and_type(function: str) -> tuple[str, str]:
    regular = "".join(word[:1].upper() + word[1:] for word in function.split("_"))
    return _FUNCTIONS.get(function, (regular, regular))
