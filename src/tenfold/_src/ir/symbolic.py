"""The tensors of a graph."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from tenfold._src.core import errors, shapes
from tenfold._src.core.backend import HostArray
from tenfold._src.core.buffers import Value
from tenfold._src.core.context import as_preview
from tenfold._src.core.dispatch import NO_FLOAT_WARNINGS, as_array
from tenfold._src.core.op import Effect
from tenfold._src.core.source import PACKAGE_FOLDER, SourceLine
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ir.evaluation import Evaluator

if TYPE_CHECKING:
    from tenfold._src.ir.graph import Graph, Node


# The function that shows a node of a trace as a `tf.Operation`, which a higher layer provides.
NODE_OPERATIONS: list[Callable[[Node], Any]] = []


class Producer(NamedTuple):
    """What libraries ask of `tensor.op`. Keras 2 finds the logits behind probabilities by it."""

    type: str
    inputs: tuple[Tensor, ...]

    @property
    def name(self) -> str:
        return self.type


class SymbolicTensor(Tensor):
    """A node's result or, with no node, one of the graph's parameters. A capture has an `origin` outside."""

    # The same slots as an eager tensor, so that it can become one.
    __slots__ = ("buffer",)
    operand: Operand
    # Whether `set_shape` has added to what inference found.
    declared = False
    made_at: SourceLine | None = None
    # Whether it is the copy, out of a stack, of a tensor that a branch or loop appended to a list.
    is_appended_item = False
    # For an input that a guard supplies: the tensor that it supplied while tracing.
    first_value: Callable[[], Tensor | None] | None = None
    # In a `tf.Graph`: the `tf.Operation` of which it is an output, and which of those it is.
    operation: Any = None
    value_index = 0

    def __init__(self, graph: Graph, node: Node | None, operand: Operand, origin: Any = None) -> None:
        self.graph = graph
        self.node = node
        self.operand = operand
        self.dtype = operand.dtype
        self.origin: Any = origin

    @property
    def dims(self) -> Any:
        return self.operand.shape

    @property
    def device(self) -> str:
        """The device that a scope has chosen for it, or an empty string if that is left to the call."""
        return self.node.device.name if self.node and self.node.device else ""

    @property
    def name(self) -> str:
        if self.operation is not None:
            return f"{self.operation.name}:{self.value_index}"
        if self.node is None:
            return vars(self).get("given_name", "Placeholder:0")
        position = next(index for index, output in enumerate(self.node.outputs) if output is self)
        return f"{self.node.op.name}:{position}"

    @property
    def op(self) -> Any:
        if self.operation is not None:
            return self.operation
        if self.node is None:
            return Producer("Placeholder", ())
        inputs = tuple(each if each.origin is None else each.origin for each in self.node.inputs)
        # TensorFlow's ops work along the last axis, and it transposes around them for any other.
        is_transposed = self.node.op.name == "Softmax" and self.node.attrs["axis"] not in (-1, (self.ndim or 0) - 1)
        return Producer("Transpose" if is_transposed else self.node.op.name, inputs)

    def eval(self, feed_dict: Any = None, session: Any = None) -> Any:
        """Its value in `session`, or else in the default session."""
        if self.graph.named is None:
            raise NotImplementedError(f"`eval` needs a tensor of a `tf.Graph`, but {self!r} is a function's.")
        return self.graph.named.run_in(session, self, feed_dict)

    def consumers(self) -> list[Any]:
        """The operations that take it."""
        is_named = self.graph is self.graph.named
        steps = self.graph.named.get_operations() if is_named else self.graph.nodes
        found = [step for step in steps for tensor in step.inputs if tensor is self]
        return list(dict.fromkeys(found) if is_named else map(NODE_OPERATIONS[0], dict.fromkeys(found)))

    def __hash__(self) -> int:
        return id(self) if self.graph.named else super().__hash__()

    def __eq__(self, other: object) -> Any:
        return self is other if compares_by_identity(self.graph) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return self is not other if compares_by_identity(self.graph) else super().__ne__(other)

    def set_shape(self, shape: object) -> None:
        super().set_shape(shape)
        self.operand = self.operand._replace(shape=shapes.merge(self.dims, shapes.as_shape(shape)))
        self.declared = True

    def become(self, buffer: Value) -> None:
        """Turn into an eager tensor in place, so that every reference that the program has leaked sees the value."""
        self.__dict__ = program_attributes(self)
        self.buffer, self.__class__ = buffer, EagerTensor  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Value:
        if name == "numpy":
            self.refuse(AttributeError, "`.numpy()`", "Return the tensor, and call `.numpy()` on the result.")
        if name not in ("array", "buffer"):
            raise AttributeError(f"A symbolic tensor has no attribute {name!r}.", name=name, obj=self)
        # A tensor that depends on no input and no state has a value even while it is traced.
        value = Evaluator(_run_kernel, given=_known_value, can_run=_is_pure_kernel).value_of(self)
        if value is None:
            source = self.node.source if self.node else self.made_at
            where = "" if source is None else f" It was made here:\n\n{source}\n\n"
            self.refuse(TypeError, "Code outside its trace, or outside its branch or loop,", where)
        return value.array

    def refuse(self, kind: type[Exception], use: str, advice: str = "") -> NoReturn:
        """Raise the error of code that needs this tensor's value. Staging knows it by its `unknown_tensor`."""
        error = kind(
            f"{use} needs the value of {self!r}, which has none while `{self.graph.name}` is traced. {advice}".rstrip()
        )
        error.unknown_tensor = self  # type: ignore[attr-defined]
        raise error

    def __bool__(self) -> bool:
        advice = "Use `tf.cond`, or let `tf.function` convert the code."
        self.refuse(errors.OperatorNotAllowedInGraphError, "Using a tensor as a Python `bool`", advice)

    def __len__(self) -> int:
        if self.dims is None or self.dims[:1] == (None,):
            self.refuse(TypeError, "`len` of a tensor whose length is unknown", "Use `tf.shape(x)[0]`.")
        return super().__len__()

    def __iter__(self) -> Iterator[Tensor]:
        if self.dims is None or self.dims[:1] == (None,):
            self.refuse(errors.OperatorNotAllowedInGraphError, "Iterating over a tensor of unknown length")
        return super().__iter__()

    def _known(self, use: str) -> HostArray:
        if self.operand.value is None:
            self.refuse(TypeError, use)
        return self.operand.value

    def __index__(self) -> int:
        return self._known("Using a tensor as a Python integer").__index__()

    def __int__(self) -> int:
        return int(self._known("`int`").item())

    def __float__(self) -> float:
        return float(self._known("`float`").item())

    def __array__(self, dtype: object = None, copy: bool | None = None) -> NoReturn:
        self.refuse(NotImplementedError, "NumPy", "Use the `tf` function, or `tf.numpy_function`.")

    def __str__(self) -> str:
        shape = "" if self.dims is None else f", shape={self.shape}"
        return as_preview(f'Tensor("{self.name}"{shape}, dtype={self.dtype.name})')

    def __repr__(self) -> str:
        return as_preview(f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>")


def compares_by_identity(graph: Graph) -> bool:
    """For `==` and `!=`. In a session's graph they do so for programs, while tenfold's ops still compare elements."""
    if graph.named is None or graph.named.building_function:
        return False
    return not sys._getframe(2).f_code.co_filename.startswith(PACKAGE_FOLDER)


_OWN_ATTRIBUTES = frozenset({"graph", "node", "operand", "origin", "token", *dir(SymbolicTensor), *dir(EagerTensor)})


def is_program_attribute(name: str) -> bool:
    """Whether an attribute of a tensor with this name would be the program's, as a Keras mask is, and not tenfold's."""
    return name not in _OWN_ATTRIBUTES


def program_attributes(tensor: Tensor) -> dict[str, object]:
    return {name: value for name, value in vars(tensor).items() if name not in _OWN_ATTRIBUTES}


def _known_value(tensor: Tensor) -> Tensor | None:
    return None if tensor.operand.value is None else EagerTensor(tensor.operand.value, tensor.dtype)


def _is_pure_kernel(node: Node) -> bool:
    return node.op.effect is Effect.NONE and not node.subgraphs


def _run_kernel(node: Node, inputs: list[Tensor]) -> list[Tensor]:
    found = NO_FLOAT_WARNINGS.copy().run(node.op.kernel, np, *[tensor.array for tensor in inputs], **node.attrs)
    pairs = zip(found if node.op.multiple_results else [found], node.outputs, strict=True)
    return [EagerTensor(as_array(array, output.dtype), output.dtype) for array, output in pairs]
