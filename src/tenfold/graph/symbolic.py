"""The tensors of a graph."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tenfold.core import errors, shapes
from tenfold.core.tensor import Operand, Tensor

if TYPE_CHECKING:
    from tenfold.graph.graph import Graph, Node


class SymbolicTensor(Tensor):
    """A node's result or, with no node, one of the graph's parameters. A capture has an `origin` outside."""

    __slots__ = ("graph", "node", "operand", "origin")
    operand: Operand
    # Whether `set_shape` has added to what inference found.
    declared = False

    def __init__(self, graph: Graph, node: Node | None, operand: Operand, origin: Any = None) -> None:
        self.graph = graph
        self.node = node
        self.operand = operand
        self.dtype = operand.dtype
        self.origin = origin

    @property
    def dims(self) -> Any:
        return self.operand.shape

    @property
    def name(self) -> str:
        if self.node is None:
            return "Placeholder:0"
        position = next(index for index, output in enumerate(self.node.outputs) if output is self)
        return f"{self.node.op.name}:{position}"

    def set_shape(self, shape: Any) -> None:
        super().set_shape(shape)
        self.operand = self.operand._replace(shape=shapes.merge(self.dims, shapes.as_shape(shape)))
        self.declared = True

    def out_of_scope(self) -> Exception:
        where = f" It was made here:\n\n{self.node.source}\n\n" if self.node and self.node.source else " "
        return TypeError(
            f"{self!r} is out of scope: it belongs to the trace of `{self.graph.name}`, and has no value here.{where}"
            "Return it from that function, or keep it in a tf.Variable."
        )

    @property
    def array(self) -> Any:
        raise self.out_of_scope()

    def _needs_value(self, use: str) -> str:
        return f"{use} needs the value of {self!r}, which has none while its function is traced."

    def __bool__(self) -> bool:
        raise errors.OperatorNotAllowedInGraphError(
            self._needs_value("Using a tensor as a Python `bool`") + " Use `tf.cond`, or let `tf.function` convert it."
        )

    def __iter__(self) -> Iterator[Tensor]:
        if self.dims is None or self.dims[:1] == (None,):
            raise errors.OperatorNotAllowedInGraphError(self._needs_value("Iterating over a tensor of unknown length"))
        return super().__iter__()

    def __index__(self) -> int:
        if self.operand.value is None:
            raise TypeError(self._needs_value("Using a tensor as a Python integer"))
        return self.operand.value.__index__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise NotImplementedError(self._needs_value("NumPy") + " Use the `tf` function, or `tf.numpy_function`.")

    @property
    def numpy(self) -> Any:
        raise AttributeError(self._needs_value("`.numpy()`") + " Return the tensor, and call `.numpy()` on the result.")

    def __str__(self) -> str:
        shape = "" if self.dims is None else f", shape={self.shape}"
        return f'Tensor("{self.name}"{shape}, dtype={self.dtype.name})'

    def __repr__(self) -> str:
        return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"
