"""The storage behind a variable, and the ops that read and write it through a handle."""

from __future__ import annotations

import collections
import contextlib
import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.backend import routing
from tenfold._src.core.buffers import Buffer, Value, can_place
from tenfold._src.core.dispatch import Opaque, apply, apply_many, as_array
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import OPS, Effect, Op, result_dtype, run_in_numpy
from tenfold._src.core.placement import Device
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import EagerTensor, Operand, Tensor
from tenfold._src.ops.rules import Array, Gradients, Namespace, no_results, same_shape

# Held while any variable is written, and while compiled code has taken over a variable's buffer.
WRITE_LOCK = threading.RLock()
_numbers = itertools.count()
# While a compiled call holds the lock: where it puts its variables' new values, and an iterator that stores them.
CALL_IN_PROGRESS: list[Any] = []
# Empty unless a restore waits. It is called before state is used, since that may have just joined a list or dictionary.
# It returns true if it will never have anything for the storage that it is given.
USE_OBSERVERS: list[Callable[[VariableStorage | None], bool]] = []
# Empty unless a call is running that may have to undo its writes.
WRITE_OBSERVERS: list[Callable[[VariableStorage], None]] = []


def report_writes(storages: Sequence[VariableStorage]) -> None:
    """Whatever writes variables calls this beforehand, while it holds `WRITE_LOCK`."""
    for observer in WRITE_OBSERVERS:
        for storage in storages:
            observer(storage)


def report_use() -> None:
    """Whatever uses the state of a table, an iterator or several variables calls this beforehand."""
    for observer in USE_OBSERVERS:
        observer(None)


def next_number() -> int:
    """A number above that of every variable so far, and below that of every later one."""
    return next(_numbers)


def catch_up() -> None:
    """Finish a compiled call's stores. A signal handler, such as one that saves a checkpoint, may run before them."""
    if CALL_IN_PROGRESS and CALL_IN_PROGRESS[0]:
        collections.deque(CALL_IN_PROGRESS[1], 0)


# Empty until a variable has been frozen or unfrozen, so that staged calls need not look at each variable before then.
TRAINABILITY_CHANGED: set[bool] = set()


class VariableStorage(Opaque):
    """What a handle points to. Its value is a NumPy array, a buffer or, after compiled code on a CPU, a JAX array."""

    __slots__ = (
        "__weakref__",
        "device",
        "dtype",
        "exempt_from",
        "initialise",
        "name",
        "number",
        "on_first_use",
        "owner",
        "shape",
        "trainable",
        "value",
    )

    def __init__(self, dtype: DType, shape: Shape, value: Array, name: str, trainable: bool = False) -> None:
        self.dtype = dtype
        # The declared shape, which every value has.
        self.shape = shape
        self.value = value
        self.name = name
        self.trainable = trainable
        # Where it lives, if that is not the default device.
        self.device: Device | None = None
        self.number = next(_numbers)
        # Its `Variable`. Graphs keep the storage alive, so it may outlive that object.
        self.owner: weakref.ref[Any] | None = None
        # For a variable made while tracing: computes its first value if that is needed before the graph has run.
        self.initialise: Callable[[], Array] | None = None
        # Called once, before the value is next read or written. It lets a waiting restore assign the value first.
        self.on_first_use: Callable[[], None] | None = None
        # The one of `USE_OBSERVERS` that has nothing for it, and so need not be called.
        self.exempt_from: object = None

    def set_trainable(self, trainable: bool) -> None:
        if trainable != self.trainable:
            self.trainable = trainable
            TRAINABILITY_CHANGED.add(True)

    def note_use(self) -> None:
        """Whatever uses `value` directly calls this beforehand."""
        if (callback := self.on_first_use) is not None:
            self.on_first_use = None
            callback()
        for observer in USE_OBSERVERS:
            if observer is not self.exempt_from and observer(self):
                self.exempt_from = observer

    def new_handle(self) -> EagerTensor:
        return EagerTensor(self, dtypes.handle_of(self.dtype))

    def read(self) -> Array:
        """The value, in the host's memory."""
        with WRITE_LOCK:
            if CALL_IN_PROGRESS:
                catch_up()
            if USE_OBSERVERS and USE_OBSERVERS[0] is not self.exempt_from:
                self.note_use()
            if (value := self.value) is None:
                if self.initialise is None:
                    raise errors.FailedPreconditionError(None, None, f"The variable {self.name} has no value yet.")
                value = self.value = self.initialise()
            return np.asarray(value)

    def buffer(self) -> Value:
        """The value, as a buffer on the variable's device if it can be one. The caller holds `WRITE_LOCK`."""
        if USE_OBSERVERS and USE_OBSERVERS[0] is not self.exempt_from:
            self.note_use()
        if type(self.value) is not Buffer and can_place(array := self.read()):
            self.value = Buffer.of(array, self.device or routing.router.default_device())
        return self.value

    def read_in_place(self) -> Value:
        """The value, wherever it is."""
        if not routing.is_on:
            return self.read()
        with WRITE_LOCK:
            # A signal handler must not get hold of a buffer that a call is about to donate.
            return self.read() if CALL_IN_PROGRESS else self.buffer()

    def write(self, value: Value) -> None:
        if type(value) is Buffer:
            value = routing.router.move(value, self.device or routing.router.default_device())
        with WRITE_LOCK:
            if USE_OBSERVERS and USE_OBSERVERS[0] is not self.exempt_from:
                self.note_use()
            if WRITE_OBSERVERS:
                report_writes([self])
            self.value = value

    def move_to(self, device: Device) -> None:
        with WRITE_LOCK:
            self.device = device
            if type(self.value) is Buffer:
                self.value = routing.router.move(self.value, device)

    def has_value(self) -> bool:
        """Whether it has a value, or has now been able to compute its first."""
        with contextlib.suppress(errors.FailedPreconditionError):
            self.read_in_place()
        return self.value is not None


def storage_of(handle: Tensor) -> VariableStorage | None:
    """The storage behind a handle, if that is known while tracing."""
    while getattr(handle, "origin", None) is not None:
        handle = handle.origin  # type: ignore[attr-defined]
    return handle.buffer if isinstance(handle, EagerTensor) else None


def is_unshared(holder: list[Array], owners: int = 0) -> bool:
    """Whether the only item of `holder` is an array that only its `owners` can see, and so may be overwritten."""
    if sys.getrefcount(holder[0]) != _UNSHARED_COUNT + owners or not _is_writable(holder[0]):
        return False
    if holder[0].flags.owndata:
        return True
    # An aligned array is a view, and may be the only one of its memory.
    memory = [holder[0].base]
    is_sole_view = sys.getrefcount(memory[0]) == _UNSHARED_COUNT + 1 and holder[0].flags.c_contiguous
    return is_sole_view and _is_writable(memory[0]) and memory[0].flags.owndata


def _is_writable(array: Any) -> bool:
    return type(array) is np.ndarray and array.flags.writeable


# The reference count of an unshared array. It is measured, since it depends on Python's version.
_UNSHARED_COUNT = (lambda holder: sys.getrefcount(holder[0]))([np.zeros(1)])


class ReadVariable(Op, name="ReadVariable"):
    effect = Effect.READ
    any_rank = kernel_checks_shapes = takes_partial_gradient = takes_buffers = True
    shape = staticmethod(same_shape)

    @staticmethod
    def kernel(xp: Namespace, storage: VariableStorage) -> Array:
        return storage.read_in_place()

    @staticmethod
    def dtype(handle: Operand) -> Any:
        return handle.dtype.element

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, handle: Tensor) -> Gradients:
        return (lambda: upstream,)

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return 0


class _Write(Op):
    effect = Effect.WRITE
    multiple_results = any_rank = True

    dtype = staticmethod(no_results)


class AssignVariable(_Write, name="AssignVariable"):
    takes_buffers = True

    @staticmethod
    def kernel(xp: Namespace, storage: VariableStorage, value: Array) -> Sequence[Array]:
        storage.write(value)
        return ()

    @staticmethod
    def shape(handle: Operand, value: Operand) -> Sequence[Shape]:
        shapes.merge(handle.shape, value.shape, "The shapes of a variable and of its new value")
        return ()


class UpdateVariable(_Write, name="UpdateVariable"):
    """Replaces a variable's value `v` by `by(v, *operands, **settings)` in one step, in place where that is safe."""

    checks = True

    @staticmethod
    def kernel(xp: Namespace, storage: VariableStorage, *arrays: Array, by: str, settings: Any) -> Sequence[Array]:
        op, attrs = OPS[by], dict(settings)
        with WRITE_LOCK:
            if WRITE_OBSERVERS:
                report_writes([storage])
            held = [storage.read()]
            shape = held[0].shape
            # The storage keeps its value throughout, since a signal handler may read it at any point.
            storage.value = held[0]
            in_place = op.update is not None and is_unshared(held, owners=1)
            found = op.update(held[0], *arrays, **attrs) if in_place else run_in_numpy(op, held[0], *arrays, **attrs)
            shapes.merge(shape, np.shape(found), "The shapes of a variable before and after an update")
            storage.value = as_array(found, storage.dtype)
        return ()

    @staticmethod
    def _inner(handle: Operand) -> Operand:
        return Operand(handle.dtype.element, handle.shape)  # type: ignore[arg-type]

    @classmethod
    def dtype(cls, *operands: Any, **attrs: Any) -> Sequence[DType]:
        value = Operand(operands[0].dtype.element, None)
        result_dtype(OPS[attrs["by"]], [value, *operands[1:]], dict(attrs["settings"]))
        return ()

    @classmethod
    def shape(cls, handle: Operand, *operands: Operand, by: str, settings: Any) -> Sequence[Shape]:
        if all(operand.shape is not None for operand in (handle, *operands)):
            OPS[by].shape(cls._inner(handle), *operands, **dict(settings))
        return ()

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: Any) -> bool:
        return OPS[attrs["by"]].can_fail(cls._inner(operands[0]), *operands[1:], **dict(attrs["settings"]))

    @classmethod
    def constant_inputs(cls, **attrs: Any) -> Sequence[int]:
        return OPS[attrs["by"]].constant_inputs(**dict(attrs["settings"]))

    @staticmethod
    def work(inputs: Any, outputs: Any, /, **attrs: Any) -> float:
        return OPS[attrs["by"]].work(inputs, inputs[:1], **dict(attrs["settings"]))


def read(handle: Tensor) -> Tensor:
    return apply(ReadVariable, handle)


def assign(handle: Tensor, value: Tensor) -> None:
    apply_many(AssignVariable, handle, value)


def update(handle: Tensor, op: type[Op], *operands: Tensor, **attrs: Any) -> None:
    """Replace the variable's value `v` by `apply(op, v, *operands, **attrs)`, which must have the same shape."""
    apply_many(UpdateVariable, handle, *operands, by=op.name, settings=tuple(attrs.items()))
