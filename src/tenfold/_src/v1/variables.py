"""The variables of a session's graph. One has no value itself: each session keeps its own."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterable, Mapping
from typing import Any

from tenfold._src.core import shapes
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import apply
from tenfold._src.core.op import Effect
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.evaluation import Evaluator
from tenfold._src.ir.symbolic import SymbolicTensor, compares_by_identity
from tenfold._src.ops.control.branch import branch
from tenfold._src.ops.control.replay import replay_node
from tenfold._src.ops.resource import variables
from tenfold._src.ops.resource.assignment import HasValue
from tenfold._src.state import creators
from tenfold._src.state.scopes import name_scope
from tenfold._src.state.variable import Variable, VariableAggregation, VariableSynchronization, variable_behind
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.operations import Operation
from tenfold._src.v1.settings import SETTINGS


class GraphVariable(Variable):
    """A variable of a `tf.Graph`. It has a value in a session once its `initializer` has run there.

    Each use reads it afresh. Fetched along with its update, a resource variable gives its old value, and any other
    its new one.
    """

    op: Any = None
    _in_graph_mode = True
    _save_slice_info: Any = None
    _caching_device = None

    def __init__(self, graph: Any, handle: Tensor, op: Any, is_resource: bool) -> None:
        self.graph, self.op, self.is_resource = graph, op, is_resource
        self._adopt(handle.buffer)
        self._handle = handle
        # The tensor that reads it, with no control inputs.
        self.snapshot: Any = None
        self._initial_value: Any = None
        graph.variables[op] = self

    @property
    def initial_value(self) -> Tensor:
        """The tensor that `initializer` assigns."""
        return self._initial_value

    @property
    def _initializer_op(self) -> Any:
        return self.initializer

    @_initializer_op.setter
    def _initializer_op(self, operation: Any) -> None:
        self.initializer = operation

    @property
    def _graph_key(self) -> str:
        return self.graph._graph_key

    @property
    def _unique_id(self) -> str:
        return self._shared_name

    @property
    def device(self) -> str:
        return self.op.device

    def _as_graph_element(self) -> Any:
        return self.snapshot if self.is_resource else self.op.outputs[0]

    def value(self) -> Tensor:
        """A read. For gradients and feeds, that of a reference variable stands for the variable."""
        read: Any = self.read_value()
        if not self.is_resource and self.graph.building is None and getattr(read, "graph", None) is self.graph:
            read.graph.aliases[id(read)] = self
        return read

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> Tensor:
        return self.value()

    def eval(self, session: Any = None) -> Any:
        """Its value in `session`, or else in the default session."""
        return self.graph.run_in(session, self, None)

    def load(self, value: Any, session: Any = None) -> None:
        """Give it `value` in `session`, or else in the default session. This adds nothing to the graph."""
        self.graph.run_in(session, self.initializer, {self._initial_value: value})

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"VARIABLE_VALUE": convert_to_tensor(self.eval(self.graph.current_session()), self.dtype)}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        """The value is kept for `run_restore_ops`, which may be given another session."""
        value = self.graph.kept.setdefault("restored", {})[self] = restored_tensors["VARIABLE_VALUE"].array
        if (session := self.graph.current_session()) is not None:
            self.load(value, session)

    def is_initialized(self, name: str | None = None) -> Tensor:
        """A tensor that says whether the session has given it a value."""
        kind = "VarIsInitializedOp"
        return as_operation(self.graph, lambda: apply(HasValue, self._handle), name, kind, kind)

    def initialized_value(self) -> Tensor:
        """Its value or, while it has none, its initial value. Another variable can start from this."""

        def choose() -> Tensor:
            return branch(self.is_initialized(), [lambda: [self._initial_value], lambda: [self.read_value()]])[0]

        with self.graph.top_level():
            return as_operation(self.graph, choose, None, "cond", "If")

    def count_up_to(self, limit: int) -> Tensor:
        """Add 1, and give the value from before. At `limit` this raises `OutOfRangeError`."""
        import tenfold as tf

        return tf.compat.v1.count_up_to(self, limit)

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> Any:
        is_identity = isinstance(other, Variable) or compares_by_identity(self.graph)
        return self is other if is_identity else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        is_identity = isinstance(other, Variable) or compares_by_identity(self.graph)
        return self is not other if is_identity else super().__ne__(other)

    def _as_tensor(self, operator: str, other: Any) -> Any:
        return getattr(self, operator)(other)

    # As in TensorFlow 1, `v += x` makes `v` a tensor, and leaves the variable alone.
    __iadd__ = functools.partialmethod(_as_tensor, "__add__")
    __isub__ = functools.partialmethod(_as_tensor, "__sub__")
    __imul__ = functools.partialmethod(_as_tensor, "__mul__")
    __itruediv__ = functools.partialmethod(_as_tensor, "__truediv__")


def new_variable(
    graph: Any,
    initial_value: Any = None,
    trainable: bool | None = None,
    collections: Iterable[Any] | None = None,
    validate_shape: bool = True,
    name: str | None = None,
    dtype: Any = None,
    constraint: Any = None,
    use_resource: bool | None = None,
    synchronization: Any = None,
    aggregation: Any = None,
    shape: Any = None,
    **unused: Any,
) -> GraphVariable:
    if initial_value is None:
        raise ValueError("A variable needs an `initial_value`: a tensor, or a function that gives one.")
    if not isinstance(collections, list | tuple | set | None):
        raise ValueError(f"`collections` must be a list, a tuple or a set of keys, but got {collections!r}.")
    if constraint is not None and not callable(constraint):
        raise ValueError(f"`constraint` must be a function or None, but got {constraint!r}.")
    synchronization = VariableSynchronization(synchronization or 0)
    trainable = synchronization is not VariableSynchronization.ON_READ if trainable is None else trainable
    with graph.top_level(), name_scope(name or "Variable") as scope:
        with name_scope("Initializer") if callable(initial_value) else contextlib.nullcontext():
            value = _starting_point(graph, creators.initial_tensor(initial_value, dtype), scope[:-1])
        declared = shapes.as_shape(shape) if shape is not None else value.dims if validate_shape else None
        if not shapes.compatible(declared, value.dims):
            raise ValueError(f"An initial value of shape {value.shape} does not fit `shape={shape}`.")
        storage = variables.VariableStorage(value.dtype, declared, None, f"{scope[:-1]}:0", trainable)
        storage.device = context.device
        variable = _with_operations(graph, storage.new_handle(), scope, value, use_resource is not False)
    variable._constraint, variable._synchronization = constraint, synchronization
    variable._aggregation = VariableAggregation(aggregation or 0)
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
    graph.add_to_collections([*keys, *([GraphKeys.TRAINABLE_VARIABLES] if trainable else [])], variable)
    return variable


def _with_operations(graph: Any, handle: Tensor, scope: str, value: Tensor, is_resource: bool) -> GraphVariable:
    read = functools.partial(variables.read, handle)
    if is_resource:
        graph.finish(op := graph.new_operation(), scope, "VarHandleOp", [graph.local(handle)])
    else:
        op = as_operation(graph, read, scope, "", "VariableV2").op
    variable = GraphVariable(graph, handle, op, is_resource)
    variable._initial_value = value
    variable.initializer = as_operation(graph, lambda: variables.assign(handle, value), "Assign", "", "Assign")
    name = "Read/ReadVariableOp" if is_resource else "read"
    variable.snapshot = as_operation(graph, read, name, "", "ReadVariableOp" if is_resource else "Identity")
    if not is_resource:
        graph.aliases |= dict.fromkeys(map(id, [op.outputs[0], variable.snapshot]), variable)
    return variable


def variable_of(given: Any) -> Any:
    """The variable that an operation or its output is, also an imported one. Anything else is returned as it is."""
    op: Any = given.operation if isinstance(given, SymbolicTensor) else given
    if not isinstance(op, Operation) or op.type not in ("Variable", "VariableV2", "VarHandleOp"):
        return given
    if op not in op.graph.variables and hasattr(op, "part") and not op.inputs:
        handle = op.part.imported.resource_of(op._node.name).handle  # type: ignore[attr-defined]
        GraphVariable(op.graph, handle, op, op.type == "VarHandleOp")._storage.name = f"{op.name}:0"
    return op.graph.variables.get(op, given)


def _starting_point(graph: Any, value: Any, name: str) -> Tensor:
    """`value` at the top of the graph, with `initialized_value()` for each variable that it reads."""
    copies: dict[int, Tensor] = {}

    def copy(tensor: Any) -> Tensor:
        if not isinstance(tensor, SymbolicTensor) or id(tensor) in copies:
            return copies.get(id(tensor), tensor)
        if tensor.origin is not None:
            return tensor if tensor.graph is graph else copy(tensor.origin)
        if (node := tensor.node) is None:
            if tensor.graph is not graph:
                raise ValueError(f"The initial value of {name} depends on a loop's state. Give it a function instead.")
            return tensor
        inputs, owner = list(map(copy, node.inputs)), graph.operation_of.get(node)
        is_finished = owner is not None and bool(owner.name)
        source = variable_behind(inputs[0]) if node.op is variables.ReadVariable else None
        if isinstance(source, GraphVariable) and source.initial_value is not None:
            results = [source.initialized_value()]
        elif is_finished and (node.subgraphs or node.effect > Effect.READ or _are_same(inputs, node.inputs)):
            results = list(node.outputs)
        else:
            results = replay_node(node, inputs)
        copies.update(zip(map(id, node.outputs), results, strict=True))
        return copies[id(tensor)]

    # Inputs first, since a deep graph would exhaust the stack.
    for tensor, _ in Evaluator(replay_node, given=lambda x: None if _has_source(x) else x).plan(value) or ():
        copy(tensor)
    found = copy(value)
    return found if isinstance(found, SymbolicTensor) else graph.constant(found)


def _has_source(tensor: Tensor) -> bool:
    return isinstance(tensor, SymbolicTensor) and (tensor.node is not None or tensor.origin is not None)


def _are_same(tensors: Iterable[Tensor], others: Iterable[Tensor]) -> bool:
    return list(map(id, tensors)) == list(map(id, others))


class _OfAnyVariable(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Variable)


class VariableV1(metaclass=_OfAnyVariable):
    """`tf.Variable`, with TensorFlow 1's arguments. In a graph it joins `collections`, by default the global one."""

    def __new__(
        cls,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        expected_shape: Any = None,
        import_scope: Any = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
        **for_creators: Any,
    ) -> Any:
        if variable_def is not None:
            raise NotImplementedError("`variable_def` is not supported. Use `tf.compat.v1.train.import_meta_graph`.")
        return Variable(
            initial_value,
            trainable,
            validate_shape,
            caching_device,
            name,
            dtype=dtype,
            constraint=constraint,
            synchronization=synchronization,
            aggregation=aggregation,
            shape=shape,
            collections=collections,
            use_resource=SETTINGS.use_resource if use_resource is None else use_resource,
            **for_creators,
        )
