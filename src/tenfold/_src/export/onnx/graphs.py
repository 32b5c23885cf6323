"""Translating a graph into ONNX's ops.

Most of tenfold's ops get there by way of their rules for TensorFlow's, which are fewer and plainer. A few have a
`shortcut`, where ONNX has the general op that TensorFlow lacks.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import onnx

import tenfold as tf
from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.graph import Graph, current_graph
from tenfold._src.ops.control.failing import Check
from tenfold._src.ops.resource.variables import ReadVariable
from tenfold._src.tf_ops.exporting.table import NoForm, Raw
from tenfold._src.tf_ops.exporting.translating import TranslatedGraph
from tenfold._src.tf_ops.table import Entry, import_all

OPSET = 18
OPSETS = {"": OPSET, "ai.onnx.ml": 3}
Function = TypeVar("Function", bound=Callable[..., Any])
_FORMS: dict[str, Entry] = {}
_SHORTCUTS: dict[str, Callable[..., Any]] = {}


def form(*names: str) -> Callable[[Function], Function]:
    """Declare the form of TensorFlow's ops with these names. The function is called as an `entry` is."""

    def register(function: Function) -> Function:
        _FORMS.update({name: Entry(name, function) for name in names})
        return function

    return register


def shortcut(*names: str) -> Callable[[Function], Function]:
    """Declare the form of tenfold's ops with these names. The function is called as a `rule` is."""

    def register(function: Function) -> Function:
        _SHORTCUTS.update(dict.fromkeys(names, function))
        return function

    return register


class OnnxOp(Op):
    """ONNX's op `of`, in a graph that is to be written."""

    name = "OnnxOp"
    multiple_results = any_rank = True

    @staticmethod
    def dtype(*operands: Operand, of: str, values: Any, types: Sequence[DType]) -> Sequence[DType]:
        return types

    @staticmethod
    def shape(*operands: Operand, of: str, values: Any, types: Sequence[DType]) -> Sequence[Shape]:
        return [None] * len(types)


def element_type(dtype: DType) -> int:
    if not dtype.is_numpy_compatible or dtype.is_complex:
        raise NoForm(f"on {dtype.name}")
    return onnx.helper.np_dtype_to_tensor_dtype(dtype.numpy)


def node(of: str, *inputs: Tensor, gives: DType | Sequence[DType] | None = None, **values: Any) -> Any:
    """Add one of ONNX's ops. Its result has the first input's dtype unless `gives` has another, or a list of them."""
    for position, each in enumerate(inputs):
        if f"tensor({onnx.TensorProto.DataType.Name(element_type(each.dtype)).lower()})" not in _takes(of, position):
            raise NoForm(f"on {each.dtype.name}")
    types = list(gives) if isinstance(gives, Sequence) else [gives or inputs[0].dtype]
    results = apply_many(OnnxOp, *inputs, of=of, values=values, types=types)
    return list(results) if isinstance(gives, Sequence) else results[0]


def domain_of(op: str) -> str:
    return "" if onnx.defs.has(op) else "ai.onnx.ml"


@functools.cache
def _takes(of: str, position: int) -> set[str]:
    inputs = onnx.defs.get_schema(of, OPSETS[domain_of(of)], domain_of(of)).inputs
    return inputs[min(position, len(inputs) - 1)].types


def int64(value: Any) -> Tensor:
    return tf.cast(value, tf.int64) if isinstance(value, Tensor) else tf.convert_to_tensor(value, tf.int64)


def vector(value: Any) -> Tensor:
    """ONNX takes sizes and axes as vectors of int64."""
    found = int64(value)
    if (fixed := found.operand.value) is not None:
        return int64(fixed.reshape(-1))
    return found if found.ndim == 1 else node("Reshape", found, int64([-1]))


class OnnxGraph(TranslatedGraph):
    """A variable's value stands for its handle. Assertions and printing are left out, since ONNX has neither."""

    def add(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        if op is OnnxOp:
            return Graph.add(self, op, inputs, attrs)
        if op is ReadVariable:
            return [inputs[0]]
        if issubclass(op, Check) or op.name == "Print":
            return []
        if op is not Raw:
            return super().add(op, inputs, attrs)
        if attrs["of"] not in _FORMS:
            raise NoForm(f"(it needs TensorFlow's {attrs['of']})")
        return _FORMS[attrs["of"]](inputs, dict(attrs["values"]))

    def local(self, tensor: Tensor) -> Any:
        """A table stays as it is, so that its contents can be read."""
        is_table = isinstance(tensor, EagerTensor) and not tensor.dtype.is_numpy_compatible
        return tensor if is_table else super().local(tensor)

    def rule_for(self, op: type[Op]) -> Callable[..., Any]:
        return _SHORTCUTS.get(op.name) or super().rule_for(op)


def graph_of(name: str, function: Callable[..., Sequence[Tensor]], operands: Sequence[Operand]) -> OnnxGraph:
    """The graph of a function from tensors to a list of them, which may use those of the graphs around it."""
    _declare_rules()
    graph = OnnxGraph(name, current_graph())
    with graph.active():
        graph.set_outputs(function(*[graph.placeholder(each.dtype, each.shape) for each in operands]))
    return graph


@functools.cache
def _declare_rules() -> None:
    import_all(f"{__package__}.rules")
