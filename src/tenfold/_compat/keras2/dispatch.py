"""`tf.__internal__.dispatch`, through which Keras 2 makes a layer of each op on its symbolic tensors."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._compat.keras2 import exports, op_names, stored_ops
from tenfold._src.core import fallbacks
from tenfold._src.core.interception import Arguments, Keywords
from tenfold._src.ops.operators import METHODS
from tenfold._src.state import held_containers

# The function that each operator is recorded as. Where there are two, the first is for Booleans.
_ARITHMETIC = {
    "add": "__operators__.add",
    "sub": "math.subtract",
    "mul": "math.multiply",
    "truediv": "math.truediv",
    "floordiv": "compat.v1.floor_div",
    "mod": "math.floormod",
    "pow": "math.pow",
    "matmul": "linalg.matmul",
    "and": "math.logical_and bitwise.bitwise_and",
    "or": "math.logical_or bitwise.bitwise_or",
    "xor": "math.logical_xor bitwise.bitwise_xor",
}
_OTHERS = {
    "lt": "math.less",
    "le": "math.less_equal",
    "gt": "math.greater",
    "ge": "math.greater_equal",
    "invert": "math.logical_not bitwise.invert",
    "eq": "__operators__.eq",
    "ne": "__operators__.ne",
    "getitem": "__operators__.getitem",
}
_RAGGED = {"add": "math.add", "radd": "math.add", "mul": "math.multiply", "rmul": "math.multiply"}
_RAGGED["getitem"] = "__operators__.ragged_getitem"
_WITH_VERSION_1 = """
    boolean_mask gather gather_nd norm pad shape size squeeze transpose nn.conv1d nn.conv2d nn.embedding_lookup
    nn.sigmoid_cross_entropy_with_logits nn.sparse_softmax_cross_entropy_with_logits
"""
# TensorFlow writes these as calls of other functions, and it is those that give a layer its name.
_WRITTEN_WITH = {
    **{name: f"compat.v1.{name}" for name in _WITH_VERSION_1.split()},
    "math.divide": "math.truediv",
    "math.floordiv": "compat.v1.floor_div",
    "nn.softmax_cross_entropy_with_logits": "compat.v1.nn.softmax_cross_entropy_with_logits_v2",
}
# An activation is stored by its `__name__`, which programs then give in `custom_objects`. These are TensorFlow's.
_STORED_AS = {"math.abs": "abs", "math.negative": "neg", "math.round": "round", "nn.crelu": "crelu_v2"}


class OpDispatcher:
    """A subclass's `handle(args, kwargs)` answers the failed calls of one function."""

    NOT_SUPPORTED = NotImplemented

    def handle(self, args: Arguments, kwargs: Keywords) -> Any:
        return NotImplemented

    def register(self, op: Any) -> None:
        if hasattr(op, "__func__") and not fallbacks.own_fallbacks(op):
            fallbacks.open_to_fallbacks(op.__func__)
        fallbacks.own_fallbacks(op).append(self.handle)


class GlobalOpDispatcher:
    """A subclass's `handle(op, args, kwargs)` answers the failed calls of every op."""

    NOT_SUPPORTED = NotImplemented

    def handle(self, op: Any, args: Arguments, kwargs: Keywords) -> Any:
        return NotImplemented

    def register(self) -> None:
        fallbacks.GLOBAL_FALLBACKS.append(self.handle)
        stored_ops.load_generated_modules()


def add_dispatch_support(target: Callable[..., Any]) -> Callable[..., Any]:
    return exports.make_decorator(target, fallbacks.with_fallbacks(target))


def sticky_attribute_assignment(trackable: Any, name: str, value: Any) -> Any:
    """Keras calls this as it makes a layer, which it does before it makes a symbolic tensor.

    The ops are opened only now, so a program that just imports Keras, as some libraries do, pays nothing for them.
    """
    _open_the_api()
    return held_containers.assigned(trackable, name, value)


@functools.cache
def _open_the_api() -> None:
    for function, name in op_names.functions().items():
        function.__name__ = _STORED_AS.get(name, function.__name__)
        if name in _WRITTEN_WITH:
            fallbacks.open_to_fallbacks(function, functools.partial(_as_other, function, _WRITTEN_WITH[name]))
        # `map_flat_values` passes what is not ragged straight to its function, which then makes the layer.
        elif not name.startswith(("__operators__.", "ragged.map_flat_values")):
            fallbacks.open_to_fallbacks(function)
    for name, recorded in (_ARITHMETIC | _OTHERS).items():
        fallbacks.open_to_fallbacks(METHODS[name], functools.partial(_as_function, recorded, False))
    for name, recorded in _ARITHMETIC.items():
        fallbacks.open_to_fallbacks(METHODS[f"r{name}"], functools.partial(_as_function, recorded, True))
    for name, recorded in _RAGGED.items():
        method = getattr(tf.RaggedTensor, f"__{name}__")
        fallbacks.open_to_fallbacks(method, functools.partial(_as_function, recorded, name.startswith("r")))


def _as_other(function: Callable[..., Any], name: str, args: Arguments, kwargs: Keywords) -> Any:
    """Offer a failed call to the fallbacks, as one of the function `name`, which takes the same arguments by name."""
    try:
        (_, first), *rest = inspect.signature(function).bind(*args, **kwargs).arguments.items()
    except TypeError:
        return NotImplemented
    named = dict(rest) | ({"partition_strategy": "div"} if name.endswith("embedding_lookup") else {})
    return fallbacks.fall_back(op_names.function_called(name), (first,), named)


def _as_function(names: str, is_reflected: bool, operands: Arguments, kwargs: Keywords) -> Any:
    """Offer a failed operator to the fallbacks, as a call of the function that it stands for."""
    dtype = getattr(operands[0], "dtype", None)
    name = names.split()[0 if dtype == tf.bool else -1]
    if name in ("__operators__.eq", "__operators__.ne") and operands[1] is None:
        return name.endswith("ne")
    if is_reflected:
        own, other = operands
        # A layer would convert its first argument without regard to the second.
        operands = (other if tf.is_tensor(other) else tf.convert_to_tensor(other, dtype_hint=dtype), own)
    is_named = name == "__operators__.add" or not name.startswith("__operators__.")
    return fallbacks.fall_back(op_names.function_called(name), operands, {"name": None} if is_named else {})
