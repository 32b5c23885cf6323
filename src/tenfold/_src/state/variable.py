"""`Variable`: the public object around a `VariableStorage`."""

from __future__ import annotations

import abc
import enum
import functools
import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from tenfold._src.core import dtypes, shapes
from tenfold._src.core.backend import routing
from tenfold._src.core.context import context, graph_scope
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.dispatch import NO_FLOAT_WARNINGS
from tenfold._src.core.dtypes import DType
from tenfold._src.core.placement import HOST
from tenfold._src.core.shapes import TensorShape
from tenfold._src.core.tensor import EagerTensor, Tensor, TensorLike, value_repr
from tenfold._src.ir.graph import current_graph, current_named_graph
from tenfold._src.ops import operators
from tenfold._src.ops.array import indexing, shaping
from tenfold._src.ops.resource import assignment, variables
from tenfold._src.ops.resource.variables import WRITE_LOCK, ReadVariable, VariableStorage
from tenfold._src.state import creators
from tenfold._src.state.initialisation import EarlyValue, initialise_in
from tenfold._src.state.rows import RowAccess
from tenfold._src.state.scopes import scoped_name
from tenfold._src.state.trackable import CHANGE_OBSERVERS, Trackable, report_change

# Up to this size, a new array costs less than finding out whether the old one may be overwritten.
_SMALL = 1 << 14


class VariableSynchronization(enum.Enum):
    """When the copies of a variable on several replicas are brought together."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the values from several replicas are combined."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class _ThroughCreators(abc.ABCMeta):
    """Sends `Variable(...)` down the creator stack. A subclass is what a creator returns, so it is built directly."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not Variable:
            return super().__call__(*args, **kwargs)
        if len(args) > len(_REQUEST):
            raise TypeError(f"`Variable` takes at most {len(_REQUEST)} positional arguments, but got {len(args)}.")
        named = current_named_graph()
        make = super().__call__ if named is None or named.building_function else named.new_variable
        return creators.create(make, _REQUEST | dict(**dict(zip(_REQUEST, args, strict=False)), **kwargs))

    @property
    def __signature__(cls) -> inspect.Signature:
        return inspect.signature(functools.partial(cls.__init__, None))  # type: ignore[misc]


class Variable(TensorLike, RowAccess, Trackable, metaclass=_ThroughCreators):
    """A tensor whose value can be changed, and which tapes watch if it is `trainable`.

    `initial_value` is anything that converts to a tensor, or a function that gives that. It fixes the dtype, and
    the shape too unless `shape` leaves dimensions unknown. The call passes through the creators that are in
    scope, and keywords that none of them takes are dropped.
    """

    _should_act_as_resource_variable = True
    # As in TensorFlow's eager mode, a variable has no initialising op.
    initializer = None
    _in_graph_mode = False
    _constraint: Any = None
    _synchronization = VariableSynchronization.AUTO
    _aggregation = VariableAggregation.NONE

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: Any = None,
        constraint: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool = True,
        **for_creators: Any,
    ) -> None:
        if variable_def is not None or import_scope is not None:
            raise ValueError("`variable_def` and `import_scope` belong to TensorFlow 1 graphs. Pass `initial_value`.")
        if initial_value is None:
            raise ValueError("A variable needs an `initial_value`: a tensor, or a function that gives one.")
        if constraint is not None and not callable(constraint):
            raise ValueError(f"`constraint` must be a function or None, but got {constraint!r}.")
        if name is not None and not isinstance(name, str):
            raise ValueError(f"The name of a variable must be a string, but got {name!r}.")
        self._constraint = constraint
        self._synchronization = VariableSynchronization(synchronization or 0)
        self._aggregation = VariableAggregation(aggregation or 0)
        if trainable is None:
            trainable = self._synchronization is not VariableSynchronization.ON_READ
        graph = current_graph()
        with graph_scope(graph):
            value = creators.initial_tensor(initial_value, dtype)
        declared = value.dims if shape is None else shapes.as_shape(shape)
        if not shapes.compatible(declared, value.dims):
            raise ValueError(f"An initial value of shape {value.shape} does not fit `shape={TensorShape(shape)}`.")
        full_name = scoped_name("Variable" if name is None else name) + ":0"
        self._adopt(VariableStorage(value.dtype, declared, None, full_name, trainable))
        self._storage.device = context.device
        if graph is None:
            self._storage.write(value.buffer)
            if context.journal is not None:
                context.journal.init_scope.variables.append(self._storage)
        else:
            initialise_in(graph, self._handle, value)
        if CHANGE_OBSERVERS:
            self._storage.on_first_use = report_change

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Make the operators of a subclass that overrides `value` read the variable through that method."""
        super().__init_subclass__(**kwargs)
        if "value" in vars(cls):
            for name, operator in operators.METHODS.items():
                if name != "getitem" and getattr(cls, f"__{name}__") is operator:
                    setattr(cls, f"__{name}__", _on_value(operator))

    def _adopt(self, storage: VariableStorage) -> None:
        self._storage = storage
        self._handle: Tensor = storage.new_handle()
        storage.owner = weakref.ref(self)

    @property
    def handle(self) -> Tensor:
        """The tensor through which ops and tapes know this variable."""
        return self._handle

    @property
    def op(self) -> Any:
        """What `v.assign(x).op` is: nothing to wait for, like the result of `tf.group`."""
        return None

    @property
    def device(self) -> str:
        """The device that it lives on: that of the scope in which it was made, or else the default one."""
        if not routing.is_on or self.dtype not in dtypes.COMPILABLE:
            return HOST.name
        return (self._storage.device or routing.router.default_device()).name

    @property
    def dtype(self) -> DType:
        return self._storage.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self._storage.shape)

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def set_shape(self, shape: Any) -> None:
        """Declare more of the shape than the variable was made with."""
        merged = self.shape.merge_with(shape)
        if self._storage.value is not None:
            merged.assert_is_compatible_with(self._storage.value.shape)
        self._storage.shape = merged._dims

    @property
    def name(self) -> str:
        return self._storage.name

    @property
    def _handle_name(self) -> str:
        """Keras 2 sets this to give a variable the name that it was saved with."""
        return self.name

    @_handle_name.setter
    def _handle_name(self, name: str) -> None:
        self._storage.name = name

    @property
    def _shared_name(self) -> str:
        return self.name.removesuffix(":0")

    @property
    def _unique_id(self) -> str:
        return f"{self._shared_name}_{self._storage.number}"

    @property
    def _trainable(self) -> bool:
        """Setting this is how programs freeze a variable in TensorFlow, which has no public way."""
        own = vars(self).get("_trainable")
        return self.trainable if own is None else own

    @_trainable.setter
    def _trainable(self, trainable: bool) -> None:
        for copy in self._copies():
            if hasattr(copy, "_storage"):
                copy._storage.set_trainable(bool(trainable))
            else:
                vars(copy)["_trainable"] = trainable  # a subclass that keeps its own state

    def _copies(self) -> Sequence[Variable]:
        return [self]

    @property
    def trainable(self) -> bool:
        return self._storage.trainable

    @property
    def constraint(self) -> Any:
        """The function that an optimiser applies to the value after each step, or `None`."""
        return self._constraint

    @property
    def synchronization(self) -> VariableSynchronization:
        return self._synchronization

    @property
    def aggregation(self) -> VariableAggregation:
        return self._aggregation

    @property
    def initial_value(self) -> Tensor:
        """The tensor from which the variable starts. It is kept only during the trace that makes the variable."""
        graph, early = current_graph(), self._storage.initialise
        if graph is None or not isinstance(early, EarlyValue) or not graph.is_within(early.tensor.graph):
            raise RuntimeError("A variable does not keep its initial value. Keep `v.read_value()` before changing it.")
        return early.tensor

    def is_initialized(self, name: str | None = None) -> Tensor:
        """True, since a program cannot reach a variable before the point at which it gets its value."""
        return convert_to_tensor(True)

    def read_value(self) -> Tensor:
        """The present value, which later writes do not change."""
        handle = self._handle
        if context.graph is not None:
            return variables.read(handle)
        # Every use of a variable comes through here, and a read needs none of the checks in `apply`.
        storage = handle.buffer
        result = EagerTensor(storage.read_in_place() if routing.is_on else storage.read(), storage.dtype)
        for recorder in context.recorders:
            recorder.record(ReadVariable, (handle,), [result], {})
        return result

    def value(self) -> Tensor:
        """The present value."""
        return self.read_value()

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return self.read_value()

    def numpy(self) -> Any:
        """A copy of the value as a NumPy array or, at rank 0, as a NumPy scalar."""
        if context.graph is not None:
            self.read_value().refuse(NotImplementedError, f"`.numpy()` of {self.name}")  # type: ignore[attr-defined]
        return self._snapshot().numpy()

    def _snapshot(self) -> EagerTensor:
        """The value outside any graph, unseen by tapes."""
        return EagerTensor(self._handle.buffer.read_in_place(), self._storage.dtype)

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {"VARIABLE_VALUE": self.read_value()}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        return self.assign(restored_tensors["VARIABLE_VALUE"])

    def assign(self, value: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Replace the value. Like every other write, this is atomic and returns the variable."""
        tensor = convert_to_tensor(value, self._storage.dtype)
        if tensor.dims != self._storage.shape and not shapes.compatible(tensor.dims, self._storage.shape):
            raise ValueError(
                f"Shape mismatch. Cannot assign a value of shape {tensor.shape} to the variable {self.name} "
                f"of shape {self.shape}. "
                "A variable can change its shape only where its `shape=` has None."
            )
        variables.assign(self._handle, tensor)
        return self if read_value else None

    def assign_add(self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Add `delta`, which has exactly the variable's shape."""
        self._step(assignment.Increment, delta)
        return self if read_value else None

    def assign_sub(self, delta: Any, use_locking: Any = None, name: str | None = None, read_value: bool = True) -> Any:
        """Subtract `delta`, which has exactly the variable's shape."""
        self._step(assignment.Decrement, delta)
        return self if read_value else None

    def _step(self, op: type[assignment.Step], delta: Any) -> None:
        storage = self._storage
        if type(delta) is not EagerTensor or delta.dtype is not storage.dtype:
            delta = convert_to_tensor(delta, storage.dtype)
        is_plain = context.graph is None and not routing.is_on and storage.dtype.is_numeric
        if is_plain and delta.dims == storage.shape and delta.buffer.size < _SMALL:
            with WRITE_LOCK:
                if variables.WRITE_OBSERVERS:
                    variables.report_writes([storage])
                storage.value = np.asarray(
                    NO_FLOAT_WARNINGS.copy().run(op.ufunc, self._handle.buffer.read(), delta.buffer)
                )
        else:
            variables.update(self._handle, op, delta)

    def __getitem__(self, subscript: Any) -> Tensor:
        part = super().__getitem__(subscript)
        # Not a bound method: a graph keeps its tensors, and they must not keep a local variable alive.
        part.assign = functools.partial(assign_part, self._handle, subscript, part.dims)  # type: ignore[attr-defined]
        return part

    def _not_in_place(self, other: Any) -> NoReturn:
        raise RuntimeError(
            "An augmented assignment such as `v += x` would not change the variable. "
            "Write `v.assign_add(x)` or `v.assign(v + x)` to change it, or `v = v + x` for a new tensor."
        )

    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ipow__ = _not_in_place

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.read_value())

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __int__(self) -> int:
        return int(self.read_value())  # type: ignore[call-overload]

    def __float__(self) -> float:
        return float(self.read_value())  # type: ignore[arg-type]

    def __complex__(self) -> complex:
        return complex(self.read_value())  # type: ignore[call-overload]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.numpy(), object if dtype is None and self.dtype is dtypes.string else dtype)

    def __repr__(self) -> str:
        text = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        if context.graph is not None or self._storage.value is None:
            return text + ">"
        return f"{text}, numpy={self._snapshot()._text(value_repr)}>"

    def __copy__(self) -> Self:
        """Another object for the same storage."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        storage = self._storage
        attributes = {name: value for name, value in vars(self).items() if name not in ("_storage", "_handle")}
        # Once the alias is set, the path of `Variable` needs it.
        kind = None if type(self) is Variable else type(self)
        arguments = kind, self._snapshot(), storage.shape, storage.name, storage.trainable
        return restore_variable, arguments, attributes


# The default arguments that a variable creator gets, in positional order.
_REQUEST = {
    name: parameter.default
    for name, parameter in inspect.signature(Variable).parameters.items()
    if parameter.kind is not parameter.VAR_KEYWORD
}


def _on_value(operator: Callable[..., Any]) -> Callable[..., Any]:
    return lambda variable, *operands: operator(variable.value(), *operands)


def assign_part(handle: Tensor, subscript: Any, sizes: shapes.Shape, val: Any, name: str | None = None) -> Variable:
    """`v[subscript].assign(val)`, where that part of the variable has the shape `sizes`."""
    variable = variable_behind(handle)
    key, indices = indexing.parse_subscript(subscript)
    values = convert_to_tensor(val, variable.dtype)
    if not shapes.is_static(sizes):
        values = shaping.broadcast_to(values, shaping.shape(variable[subscript]))
    elif values.dims != sizes:
        values = shaping.broadcast_to(values, sizes)
    variables.update(handle, indexing.IndexSet, values, *indices, key=key)
    return variable


def restore_variable(
    kind: type[Variable] | None, value: Tensor, shape: shapes.Shape, name: str, trainable: bool
) -> Variable:
    variable = object.__new__(kind or Variable)
    variable._adopt(VariableStorage(value.dtype, shape, None, name, trainable))
    variable._storage.device = context.device
    variable._storage.write(value.buffer)
    return variable


def variable_of(storage: VariableStorage) -> Variable:
    """The variable that `storage` belongs to, or a new one for it if that has been collected."""
    variable = None if storage.owner is None else storage.owner()
    if variable is None:
        variable = object.__new__(Variable)
        variable._adopt(storage)
    return variable


def variable_behind(handle: Tensor) -> Variable:
    """The variable that `handle` points to. If a branch or a loop chooses that at run time, a stand-in for it."""
    storage = variables.storage_of(handle)
    if storage is not None:
        return variable_of(storage)
    assert handle.dtype.element is not None
    variable = variable_of(VariableStorage(handle.dtype.element, handle.dims, None, "Variable:0"))
    variable._handle = handle
    return variable
