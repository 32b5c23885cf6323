"""`tf.Graph`: a graph whose nodes are grouped into named operations, of which any part can be run."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.op import Op
from tenfold._src.core.specs import CompositeTensor
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.ir.graph import Graph, Node
from tenfold._src.ir.symbolic import Producer, SymbolicTensor
from tenfold._src.staging.function_graphs import GraphView
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.state import scopes
from tenfold._src.v1 import calls, draws, gradient_overrides, slots
from tenfold._src.v1.keys import Collections, GraphKeys
from tenfold._src.v1.operations import BuiltOperation, Operation
from tenfold._src.v1.variables import new_variable


class _Sessions(threading.local):
    def __init__(self) -> None:
        self.stack: list[Any] = []


SESSIONS = _Sessions()
# Keras 2 adds what gives its own session, for checkpoints to use if there is no default one.
SESSION_PROVIDERS: list[Callable[[], Any]] = []


class NamedGraph(Graph, GraphView, Collections):
    """Operations, which a `tf.compat.v1.Session` runs. Inside `as_default`, each op adds one and computes nothing."""

    # Whether it is that of `wrap_function`, where variables are eager ones and effects keep program order.
    building_function = False

    def __init__(self) -> None:
        super().__init__("graph")
        Collections.__init__(self)
        self.named = self
        self.seed: int | None = None
        # The operations that were built and the parts that were imported, each after those that it needs.
        self.steps: list[Any] = []
        self.operation_of: dict[Node, BuiltOperation] = {}
        # The operation that takes the nodes which are being added, during a call that makes one.
        self.building: BuiltOperation | None = None
        # By the identity of some state that needs no initialiser: what makes a session's own, and gives its handle.
        self.starters: dict[int, Callable[[Any], Tensor]] = {}
        # By the operation that stands for each.
        self.variables: dict[Operation, Any] = {}
        # By the identity of a tensor that stands for all the reads of a reference variable: that variable.
        self.aliases: dict[int, Any] = {}
        self.gradient_overrides: dict[str, str] = {}
        self.draws = draws.Draws(self)
        # What other modules keep for each graph, such as programs and variable scopes.
        self.kept: dict[Any, Any] = {}
        self.open_scopes = 0
        self._operations: dict[str, Operation] = {}
        self._name_counts: dict[str, int] = {}
        self._control_inputs: list[Operation] = []
        self._unfeedable: set[int] = set()
        self._unfetchable: set[Operation] = set()

    @property
    def version(self) -> int:
        """A number that grows with each operation."""
        return len(self._operations)

    @property
    def _graph_key(self) -> str:
        return str(id(self))

    @contextlib.contextmanager
    def as_default(self) -> Iterator[NamedGraph]:
        """A scope in which this thread's ops are added to this graph."""
        calls.record_operations()
        with contextlib.ExitStack() as stack:
            if getattr(context.graph, "named", None) is not self:
                for scope in (graph_scope(self), journalling(None), scopes.name_scope("")):
                    stack.enter_context(scope)
            self.open_scopes += 1
            try:
                yield self
            finally:
                self.open_scopes -= 1

    @contextlib.contextmanager
    def top_level(self) -> Iterator[None]:
        """A scope whose ops are outside any branch, loop or call, and have no control dependencies."""
        before = self.building, self._control_inputs
        self.building, self._control_inputs = None, []
        try:
            with graph_scope(self), journalling(None):
                yield
        finally:
            self.building, self._control_inputs = before

    def name_scope(self, name: str | None) -> scopes.name_scope:
        """A scope that prefixes the names of ops."""
        return scopes.name_scope(name or "")

    def get_name_scope(self) -> str:
        """The names of the open name scopes, joined by slashes."""
        return scopes.get_current_name_scope()

    def unique_name(self, name: str, mark_as_used: bool = True) -> str:
        """`name` under the present name scope, with a number if that is taken."""
        stem = found = scopes.scoped_name(name)
        counts, count = self._name_counts, self._name_counts.get(stem.lower(), 0)
        while found.lower() in counts:
            found, count = f"{stem}_{count}", count + 1
        if mark_as_used:
            counts[stem.lower()] = max(count, 1)
            counts.setdefault(found.lower(), 1)
        return found

    @contextlib.contextmanager
    def control_dependencies(self, control_inputs: Iterable[Any] | None) -> Iterator[None]:
        """A scope whose ops run after `control_inputs`, and make those run. `None` clears the dependencies."""
        before = self._control_inputs
        self._control_inputs = [] if control_inputs is None else [*before, *self.operations_behind(control_inputs)]
        if self.building is not None:
            self.wait_for(self._control_inputs)
        try:
            yield
        finally:
            self._control_inputs = before

    def wait_for(self, values: Iterable[Any]) -> None:
        """Have the operation that is being built run after `values`."""
        if (building := self.building) is not None:
            building.control_inputs = list(dict.fromkeys([*building.control_inputs, *self.operations_behind(values)]))

    def operations_behind(self, values: Iterable[Any]) -> list[Operation]:
        """What is inside an unfinished call is left out, since that keeps program order."""
        found = []
        for value in nest.flatten([each for each in values if not isinstance(each, Producer)]):
            for each in nest.flatten(value, isinstance(value, CompositeTensor)):
                is_inner = isinstance(each, SymbolicTensor) and each.graph is not self and each.graph.named is self
                if each is None or is_inner or isinstance(each, EagerTensor):
                    continue
                element = self.as_graph_element(each)
                operation = element if isinstance(element, Operation) else self.producer_of(element)
                if operation is not None and operation.name:
                    found.append(operation)
        return found

    def producer_of(self, tensor: Any) -> Any:
        return tensor.operation or self.operation_of.get(tensor.node)

    def add(self, op: type[Op], inputs: Sequence[Tensor], attrs: dict[str, Any]) -> list[Tensor]:
        self._check_not_finalized()
        outputs = super().add(op, inputs, attrs)
        self._claim(node := self.nodes[-1])
        if node.subgraphs:
            for tensor in node.inputs[len(node.inputs) - len(node.subgraphs[0].captured) :]:
                self.rely_on_value(tensor)
        return outputs

    def constant(self, tensor: EagerTensor) -> Tensor:
        self._check_not_finalized()
        output = super().constant(tensor)
        self._claim(self.nodes[-1])
        return output

    def absorb(self, inner: Graph) -> None:
        super().absorb(inner)
        for node in inner.nodes:
            self._claim(node)

    def local(self, tensor: Tensor) -> SymbolicTensor:
        if isinstance(tensor, SymbolicTensor) and tensor.graph.named not in (None, self):
            raise ValueError(f"{tensor!r} must be from the same graph as the op that takes it, but is from another.")
        return super().local(tensor)

    def _claim(self, node: Node) -> None:
        operation = self.operation_of[node] = self.building or self.new_operation()
        operation.nodes.append(node)
        if operation is not self.building:
            self.finish(operation, node.op.name, node.op.name, node.outputs)

    def new_operation(self) -> BuiltOperation:
        return BuiltOperation(self, list(dict.fromkeys(self._control_inputs)))

    def finish(self, operation: BuiltOperation, name: str, kind: str, outputs: Sequence[SymbolicTensor]) -> None:
        """Give it its name, and make it part of the graph."""
        self._check_not_finalized()
        operation.name = name[:-1] if name.endswith("/") and name[:-1] not in self._operations else ""
        operation.name = operation.name or self.unique_name(name)
        operation.type, operation.outputs = kind, list(outputs)
        operation.device = context.device.name if context.device else ""
        for index, output in enumerate(outputs):
            output.operation, output.value_index = operation, index
        self.include(operation, [operation])

    def include(self, step: Any, operations: Iterable[Operation]) -> None:
        self.steps.append(step)
        self._operations.update((each.name, each) for each in operations)

    def new_variable(self, **request: Any) -> Any:
        return new_variable(self, **request)

    def new_slot(self, primary: Any, initial_value: Any, name: str) -> Any:
        return slots.new_slot(primary, initial_value, name)

    def add_resource(self, handle: Tensor, name: str, kind: str) -> Any:
        """The operation that stands for a table or an iterator."""
        with self.top_level():
            self.finish(operation := self.new_operation(), name, kind, [self.local(handle)])
        return operation

    def add_table(self, table: Any, is_saved: bool) -> None:
        """A table has its contents from the start. Its initialiser is for a `GraphDef`."""
        operation = self.add_resource(table.resource_handle, table.name or "hash_table", "HashTableV2")
        table._name = operation.name
        if is_saved:
            self.add_to_collection(GraphKeys.SAVEABLE_OBJECTS, table)
        elif hasattr(table, "initializer"):
            with self.top_level(), self.control_dependencies([operation]):
                self.finish(fill := self.new_operation(), f"{operation.name}/init/", "LookupTableImportV2", [])
            table.initializer = fill
            self.add_to_collection(GraphKeys.TABLE_INITIALIZERS, fill)

    def differentiable_nodes(self, targets: Sequence[Tensor], sources: Sequence[Tensor]) -> tuple[list[Any], bool]:
        if all(isinstance(each, BuiltOperation) for each in self.steps):
            return self.nodes, False
        from tenfold._src.v1 import imported_gradients  # which loads `protobuf`

        return imported_gradients.records(self, targets, sources)

    def random_source(self, seed: Any) -> Any:
        return None if self.building_function else self.draws.source(seed)

    def get_operations(self) -> list[Any]:
        """All of them, in the order in which they were made."""
        return list(self._operations.values())

    def as_graph_element(self, obj: Any, allow_tensor: bool = True, allow_operation: bool = True) -> Any:
        """The tensor called "node:0" or the operation called "node". One of those stands for itself."""
        obj = obj._as_graph_element() if hasattr(obj, "_as_graph_element") else obj
        if not isinstance(obj, str | bytes | Tensor | Operation):
            raise TypeError(f"A tensor, an operation or the name of one was expected, but got {obj!r}.")
        name = obj.decode() if isinstance(obj, bytes) else obj
        is_tensor = ":" in name if isinstance(name, str) else isinstance(obj, Tensor)
        if not (allow_tensor if is_tensor else allow_operation):
            wanted = 'an operation, such as "node"' if is_tensor else 'a tensor, such as "node:0"'
            raise (ValueError if isinstance(name, str) else TypeError)(f"{name!r} is not {wanted}.")
        if not isinstance(name, str):
            if getattr(obj, "graph", None) is not self:
                raise ValueError(f"{obj!r} is not an element of this graph.")
            return obj
        if (parts := re.fullmatch(r"([^:]*)(?::(\d{1,9}))?", name)) is None:
            raise ValueError(f'{name!r} is not the name of a tensor, such as "node:0".')
        if (operation := self._operations.get(parts[1])) is None:
            raise KeyError(f"The name {name!r} refers to nothing: the graph has no operation {parts[1]!r}.")
        if is_tensor and int(parts[2]) >= len(operation.outputs):
            operation.check_known()
            raise KeyError(f"The name {name!r} refers to nothing: {operation!r} has {len(operation.outputs)} outputs.")
        return operation.outputs[int(parts[2])] if is_tensor else operation

    def get_tensor_by_name(self, name: str) -> Any:
        """The tensor called "node:0"."""
        return self.as_graph_element(name, allow_operation=False)

    def get_operation_by_name(self, name: str) -> Any:
        """The operation with this name."""
        return self.as_graph_element(name, allow_tensor=False)

    def prevent_feeding(self, tensor: Tensor) -> None:
        """Have sessions refuse a value for `tensor`."""
        self._unfeedable.add(id(tensor))

    def rely_on_value(self, tensor: Any) -> None:
        """What is built from a known value could not follow a feed. So refuse one for it and for its sources."""
        waiting = [tensor]
        while waiting:
            if (each := waiting.pop()).operand.value is not None and id(each) not in self._unfeedable:
                self.prevent_feeding(each)
                waiting += each.node.inputs if each.node and not each.node.op.reads_shapes_only else ()

    def is_feedable(self, tensor: Tensor) -> bool:
        return id(tensor) not in self._unfeedable

    def prevent_fetching(self, op: Operation) -> None:
        """Have sessions refuse to fetch `op` or its outputs."""
        self._unfetchable.add(op)

    def is_fetchable(self, tensor_or_op: Any) -> bool:
        return getattr(tensor_or_op, "op", tensor_or_op) not in self._unfetchable

    def current_session(self) -> Any:
        """The session whose values checkpoints save and restore, or `None`."""
        if SESSIONS.stack or not SESSION_PROVIDERS:
            return SESSIONS.stack[-1] if SESSIONS.stack else None
        with self.as_default():
            return SESSION_PROVIDERS[-1]()

    def run_in(self, session: Any, fetch: Any, feed_dict: Any) -> Any:
        if session is None and not SESSIONS.stack:
            raise ValueError(
                f"Cannot evaluate {fetch!r}: no default session is registered. "
                "Use `with session.as_default():`, or pass `session=`."
            )
        return (session or SESSIONS.stack[-1]).run(fetch, feed_dict)

    def as_graph_def(self, from_version: int | None = None, add_shapes: bool = False) -> Any:
        """A `GraphDef` that TensorFlow can run."""
        return super().as_graph_def()

    def gradient_override_map(self, op_type_map: dict[str, str]) -> contextlib.AbstractContextManager[None]:
        """A scope in which each op of one of these types gets the gradient that is registered under the other name."""
        return gradient_overrides.overriding(self, op_type_map)

    def device(self, device_name_or_function: Any) -> contextlib.AbstractContextManager[Any]:
        """As `tf.device`. A function, which would spread the ops over servers, leaves them where they are."""
        import tenfold as tf

        return contextlib.nullcontext() if callable(device_name_or_function) else tf.device(device_name_or_function)

    def colocate_with(self, op: Any, ignore_existing: bool = False) -> contextlib.AbstractContextManager[None]:
        """A hint that has no effect: a program's ops run where their variables are."""
        return contextlib.nullcontext()

    def __repr__(self) -> str:
        return f"<tf.Graph with {self.version} operations>"
