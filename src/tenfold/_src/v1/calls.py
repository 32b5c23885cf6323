"""Making one operation of each call of an op's function in a `tf.Graph`, with the name that the call gives.

Most functions add several nodes, rely on their order, and ignore `name`. So they are wrapped, from the time when a
graph is first built. Programs that build none pay nothing.
"""

from __future__ import annotations

import functools
import inspect
import os
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from tenfold._src.autodiff.host_calls import numpy_function
from tenfold._src.core import conversion, dtypes, nest
from tenfold._src.core.context import context, made_in_trace
from tenfold._src.core.dispatch import apply
from tenfold._src.core.interception import intercept, source_file, watch_published
from tenfold._src.core.source import PACKAGE_FOLDER
from tenfold._src.core.tensor import Tensor
from tenfold._src.ir.graph import Const
from tenfold._src.ir.symbolic import Producer, SymbolicTensor
from tenfold._src.lib.summary.writers import SummaryWriter
from tenfold._src.ops import operators
from tenfold._src.ops.array.identity import Identity
from tenfold._src.staging.concrete import ConcreteFunction
from tenfold._src.staging.function import Function
from tenfold._src.staging.journal.journal import journalling
from tenfold._src.staging.values.structures import take_apart
from tenfold._src.state.variable import Variable, assign_part
from tenfold._src.v1 import gradient_overrides, op_names
from tenfold._src.v1.constant_checks import check_constants_at_once
from tenfold._src.v1.operations import BuiltOperation, Operation
from tenfold._src.v1.run_time_axes import accept_run_time_axes

_FOLDERS = "ops", "state", "lib", "staging/functional", "autodiff/host_calls", "autodiff/queues", "tf_ops"
_OP_FILES = tuple(os.path.join(PACKAGE_FOLDER, "_src", *folder.split("/")) for folder in _FOLDERS)
_CONTROL_FLOW = _OP_FILES[_FOLDERS.index("staging/functional")]
_TESTS = "Equal", "NotEqual", "Less", "Greater", "Logical", "All", "Any"
# Each takes the graph when a branch or a loop's body is first traced, and gives what to call before each retrace.
RETRACE_OBSERVERS: list[Callable[[Any], Callable[[], None]]] = []


class _Kind(NamedTuple):
    default_name: str
    type: str
    # Where `name` is among the positional arguments, if it can be.
    name_position: int | None = None
    has_callbacks: bool = False


@functools.cache
def record_operations() -> None:
    accept_run_time_axes()
    check_constants_at_once()
    watch_published(_record)
    for name, method in operators.METHODS.items():
        if name in op_names.OPERATORS:
            _wrap(method, _Kind(*op_names.OPERATORS[name]))
    for call in (Function.__call__, ConcreteFunction.__call__):
        _wrap(call, _Kind("StatefulPartitionedCall", "StatefulPartitionedCall"))
    _wrap(assign_part, _Kind("strided_slice/_assign", "ResourceStridedSliceAssign", 4))
    for method in (SummaryWriter.init, SummaryWriter.flush, SummaryWriter.close):
        intercept(method, _when_run, only_in_graphs=True)
    intercept(conversion.get_static_value, _static_value)


def _record(value: Any) -> None:
    if isinstance(value, type):
        for base in value.__mro__:
            for name, member in vars(base).items():
                if not name.startswith("_") and not isinstance(member, type):
                    _record(member)
    elif type(value) is types.FunctionType and "_makes_operation" not in vars(value):
        file = source_file(value)
        if not file.startswith(_OP_FILES):
            return
        parameters = inspect.signature(value).parameters
        name = value.__name__.rstrip("_")
        if "name" in parameters or name in op_names.WITHOUT_NAME:
            is_positional = "name" in parameters and parameters["name"].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
            position = list(parameters).index("name") if is_positional else None
            _wrap(value, _Kind(*op_names.name_and_type(name), position, file.startswith(_CONTROL_FLOW)))


def _wrap(function: Any, kind: _Kind) -> None:
    def recording(original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        graph: Any = context.graph
        if graph.named is None or graph.is_scratch:
            return original(*args, **kwargs)
        if kind.has_callbacks and context.journal is None:
            args, kwargs = _with_plain_callbacks(graph.named, (args, kwargs))
        original = gradient_overrides.applied_to(original, kind.type, graph)
        if graph.named is not graph or graph.building is not None:
            return original(*args, **kwargs)
        position = kind.name_position
        name = args[position] if position is not None and position < len(args) else kwargs.get("name")
        result = _as_operation(graph, lambda: original(*args, **kwargs), name, kind.default_name, kind.type)
        return _with_own_names(graph, result, op_names.RESULTS[kind.type]) if kind.type in op_names.RESULTS else result

    if "_makes_operation" not in vars(function):
        function._makes_operation = True
        intercept(function, recording, only_in_graphs=True)


def as_operation(graph: Any, call: Callable[[], Any], name: Any, default_name: str, kind: str) -> Any:
    """What `call` gives, with all that it adds as one operation. If it gives nothing, that operation."""
    if graph.building is not None or graph is not context.graph:
        return call()
    return _as_operation(graph, call, name, default_name, kind)


def _as_operation(graph: Any, call: Callable[[], Any], name: Any, default_name: str, kind: str) -> Any:
    is_named = bool(isinstance(name, str) and name)
    operation = graph.building = graph.new_operation()
    try:
        result = call()
        if isinstance(variable := result, Variable):
            result = variable.read_value()
            for method in ("assign", "assign_add", "assign_sub"):
                setattr(result, method, functools.partial(_after, operation, getattr(variable, method)))
        is_new = functools.partial(_is_new, graph, operation)
        is_needed = operation.has_effects or (is_named and kind not in ("Cast", "Const"))
        if isinstance(result, Tensor) and not is_new(result) and is_needed:
            result = apply(Identity, result)
        outputs = list({id(each): each for each in _tensors_in(result) if is_new(each)}.values())
    except BaseException:
        # The graph stays usable. Nothing can refer to these nodes, except a variable that the call has made.
        graph.steps.append(operation)
        raise
    finally:
        graph.building = None
    if result is not None and not operation.nodes:
        return result
    graph.finish(operation, name if is_named else default_name, kind, outputs)
    for each in outputs:
        # Later ops must not be decided by a value that a feed can replace. Sizes, axes and tests of them stay known.
        is_flag = each.dtype is dtypes.bool and not kind.startswith(_TESTS)
        if each.operand.value is not None and (each.dtype.is_differentiable or is_flag):
            each.operand = each.operand._replace(value=None)
    return operation if result is None else result


def _with_own_names(graph: Any, results: Any, names: tuple[str, ...]) -> Any:
    if results[0].operation is None:
        return results
    scope = results[0].operation.name
    return tuple(
        _as_operation(graph, functools.partial(apply, Identity, each), f"{scope}/{name}/", "", "Identity")
        for each, name in zip(results, names, strict=True)
    )


def _after(operation: BuiltOperation, write: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """What an assignment gives can be assigned to in turn."""
    with operation.graph.control_dependencies([operation]):
        return write(*args, **kwargs)


def _is_new(graph: Any, operation: BuiltOperation, tensor: Any) -> bool:
    return isinstance(tensor, SymbolicTensor) and graph.operation_of.get(tensor.node) is operation


def _tensors_in(result: Any) -> list[Any]:
    return [result] if isinstance(result, Tensor) else nest.flatten(result, expand_composites=True)


def _when_run(method: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """In a session's graph, the call gives an operation that makes it."""
    graph: Any = context.graph
    if graph.named is not graph or graph.building_function:
        return method(*args, **kwargs)

    def add() -> None:
        numpy_function(functools.partial(method, *args, **kwargs), [], [])

    return as_operation(graph, add, None, "summary_writer", "PyFunc")


def _static_value(original: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Code that the value decides could not follow a feed, so one is refused. A constant shows its hidden value."""
    found, tensor = original(*args, **kwargs), args[0] if args else None
    if type(tensor) is not SymbolicTensor or tensor.operation is None:
        return found
    graph: Any = tensor.graph
    if found is not None:
        graph.rely_on_value(tensor)
    elif tensor.node is not None and tensor.node.op is Const and graph.building is None:
        graph.prevent_feeding(tensor)
        return tensor.node.attrs["value"].numpy()
    return found


def _with_plain_callbacks(graph: Any, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_with_plain_callbacks(graph, each) for each in value)
    if type(value) is dict:
        return {key: _with_plain_callbacks(graph, each) for key, each in value.items()}
    return _plain(graph, value) if callable(value) and not isinstance(value, type) else value


def _plain(graph: Any, function: Callable[..., Any]) -> Callable[..., Any]:
    """As in TensorFlow 1, a branch or a loop's body is not converted, and may give operations."""
    resets: list[Callable[[], None]] = []

    def rebuilt(value: Any) -> Any:
        if isinstance(value, Operation | Producer):
            return graph.wait_for([value])
        if nest.is_nested(value):
            layout, items = take_apart(value)
            return made_in_trace(layout.build(list(map(rebuilt, items))))
        return value.read_value() if isinstance(value, Variable) else value

    def plain(*args: Any, **kwargs: Any) -> Any:
        for reset in resets:
            reset()
        resets[:] = resets or [observer(graph) for observer in RETRACE_OBSERVERS]
        with journalling(None):
            result = function(*args, **kwargs)
        return rebuilt(result)

    return plain
