"""Tensors: the interface that all share, and the eager kind, which holds a NumPy array or a buffer."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike

from tenfold._src.core.backend import Accelerator, DeviceArray, HostArray, routing
from tenfold._src.core.buffers import Buffer, Value, is_resident
from tenfold._src.core.dtypes import COMPILABLE, DType
from tenfold._src.core.placement import HOST, Device
from tenfold._src.core.shapes import Dims, Shape, TensorShape, as_shape, compatible

_BINARY_OPERATORS = "add sub mul div truediv floordiv mod and or xor pow matmul"
_OTHER_OPERATORS = "lt le gt ge ne eq getitem invert neg abs"


class Operand(NamedTuple):
    """All that is known of a tensor before it has a value. Shape rules take these."""

    dtype: DType
    # `Any`, since most rules never see an unknown rank: see `Op.any_rank`.
    shape: Any
    # The contents, if they are known.
    value: Any = None
    # The contents of an integer tensor of which only some are known: an object array with `None` for the rest.
    partial: Any = None

    @property
    def entries(self) -> Any:
        """The `Shape` that this tensor describes, read as a vector of sizes."""
        known = self.partial if self.value is None else self.value
        if known is not None:
            return tuple(None if size is None else int(size) for size in known.reshape(-1))
        if self.shape == ():
            return (None,)
        return None if self.shape is None or self.shape[0] is None else (None,) * self.shape[0]


class TensorLike:
    """Anything that stands for a tensor in arithmetic. `ops.operators` supplies the operators."""

    __slots__ = ()
    # NumPy defers to the tensor in `array + tensor`.
    __array_priority__: ClassVar[int] = 100

    if TYPE_CHECKING:

        def _unary(self) -> Tensor: ...
        def _binary(self, other: object) -> Tensor: ...

        __neg__ = __pos__ = __abs__ = __invert__ = _unary
        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __matmul__ = __rmatmul__ = _binary
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _binary
        __and__ = __rand__ = __or__ = __ror__ = __xor__ = __rxor__ = _binary
        __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = _binary

        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...

    def __hash__(self) -> int:
        raise TypeError("Tensors and variables are unhashable, since `==` compares elements. Use `x.ref()` as the key.")

    def ref(self) -> Reference:
        """A hashable stand-in that compares by identity, for use in sets and as a dictionary key."""
        return Reference(self)

    experimental_ref = ref


class Reference:
    __slots__ = ("_target",)

    def __init__(self, target: Any) -> None:
        self._target = target

    def deref(self) -> Any:
        return self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other._target is self._target

    def __hash__(self) -> int:
        return id(self._target)

    def __lt__(self, other: Reference) -> bool:
        """An arbitrary but fixed order, since nests sort the keys of dictionaries."""
        return id(self._target) < id(other._target) if isinstance(other, Reference) else NotImplemented

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._target!r}>"


class Tensor(TensorLike):
    """An immutable array of one dtype: either a value, or a node's result in a graph being traced."""

    # Libraries hang attributes on tensors, so they keep a `__dict__`.
    __slots__ = ("__dict__", "__weakref__", "dtype")
    dtype: DType
    # True of a buffer that may be padded with zeros while it is still empty. See `ops.control.subgraphs`.
    stretchy = False
    # For a gradient in a trace: whether eager code would have it. See `autodiff.presence`.
    presence: Any = None
    # Libraries give these to their own tensor-like classes.
    OVERLOADABLE_OPERATORS: ClassVar[frozenset[str]] = frozenset(
        [f"__{side}{name}__" for name in _BINARY_OPERATORS.split() for side in ("", "r")]
        + [f"__{name}__" for name in _OTHER_OPERATORS.split()]
    )

    def __bool__(self) -> bool:
        raise TypeError(f"A {type(self).__name__} has no truth value.")

    __nonzero__ = __bool__

    if TYPE_CHECKING:
        # The value, wherever it is.
        buffer: Value

        @property
        def array(self) -> Value:
            """The value in the host's memory: a NumPy array that nothing writes to, or an opaque object."""

        @property
        def device(self) -> str: ...

        @property
        def dims(self) -> Any:
            """The `Shape` as a plain tuple."""

        @property
        def operand(self) -> Operand: ...

    @property
    def shape(self) -> TensorShape:
        return TensorShape.of(self.dims)

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    @property
    def ndim(self) -> Any:
        dims = self.dims
        return None if dims is None else len(dims)

    def set_shape(self, shape: object) -> None:
        """Declare what is known of the shape. It is an error to contradict what is known already."""
        declared: Shape = as_shape(shape)
        if not compatible(self.dims, declared):
            raise ValueError(f"A tensor of shape {self.shape} cannot be given the shape {TensorShape.of(declared)}.")

    def __len__(self) -> int:
        if self.dims == ():
            raise TypeError("A scalar tensor has no `len()`.")
        if self.dims is None or self.dims[0] is None:
            raise TypeError(f"The length of {self} is not known yet. Use `tf.shape(x)[0]`.")
        return int(self.dims[0])

    def __iter__(self) -> Iterator[Tensor]:
        if self.dims == ():
            raise TypeError("Cannot iterate over a scalar tensor.")
        return map(self.__getitem__, range(len(self)))

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return self

    def __copy__(self) -> Tensor:
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Tensor:
        return self


class EagerTensor(Tensor):
    """A tensor that has a value."""

    __slots__ = ("buffer",)

    def __init__(self, buffer: Value, dtype: DType) -> None:
        self.buffer = buffer
        self.dtype = dtype

    @property
    def array(self) -> Value:
        buffer = self.buffer
        return buffer.fetch() if type(buffer) is Buffer else buffer

    @property
    def dims(self) -> Dims:
        return self.buffer.shape

    @property
    def operand(self) -> Operand:
        array = self.array
        return Operand(self.dtype, array.shape, array if type(array) is np.ndarray else None)

    def _device(self) -> Device:
        if type(self.buffer) is Buffer and self.buffer.device is not None:
            return self.buffer.device
        return routing.router.default_device() if routing.is_on and self.dtype in COMPILABLE else HOST

    @property
    def device(self) -> str:
        """The device that it belongs to. Until an op there needs it, its contents may be in the host's memory."""
        return self._device().name

    @property
    def backing_device(self) -> str:
        """The device in whose memory its contents are now."""
        device = self._device()
        return (HOST if device.is_accelerator and not is_resident(self.buffer) else device).name

    def cpu(self) -> EagerTensor:
        """A copy on the CPU, which tapes do not see."""
        return EagerTensor(routing.router.move(self.buffer, HOST), self.dtype) if routing.is_on else self

    def numpy(self) -> Any:
        """A copy of the value as a NumPy array or, at rank 0, as a NumPy scalar."""
        array = self._contents()
        return np.array(array, order="C") if array.ndim else array[()]

    _numpy = numpy  # `tensorflow_datasets` reads tensors through this name.

    def _contents(self) -> HostArray:
        if not self.dtype.is_numpy_compatible:
            raise TypeError(f"A tensor of dtype {self.dtype.name} has no NumPy value.")
        return self.array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        view = self._contents().view()
        view.flags.writeable = False
        return np.array(view, dtype=dtype, copy=copy)

    def __bool__(self) -> bool:
        array = self.array
        if type(array) is not np.ndarray or array.size == 1:
            return bool(array)
        if array.size:
            raise ValueError(
                f"A tensor of shape {self.shape} has no one truth value. Use `tf.reduce_any` or `tf.reduce_all`."
            )
        return False

    def __int__(self) -> int:
        return int(self._scalar())

    def __float__(self) -> float:
        return float(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __index__(self) -> int:
        return operator.index(self.array)

    def __dlpack__(self, **options: Any) -> object:
        """A GPU's memory is shared, and the host's is copied."""
        shared = self._exported()
        return (np.array(self._contents()) if shared is None else shared).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        shared = self._exported()
        return (self._contents() if shared is None else shared).__dlpack_device__()

    def _exported(self) -> DeviceArray | None:
        """The contents in the memory of the accelerator that it belongs to, if it belongs to one."""
        device = self._device()
        if not device.is_accelerator or not (backend := routing.router.backend_for(device)).device.is_accelerator:
            return None
        if type(self.buffer) is not Buffer:
            self.buffer = Buffer.of(self.buffer, device)
        return self.buffer.exported(cast(Accelerator, backend))

    def _scalar(self) -> Any:
        array = self.array
        if array.size != 1:
            raise TypeError(f"Only a tensor with one element is a Python number, but this has shape {self.shape}.")
        return array.item()

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec) if self.dtype.is_numpy_compatible else str(self)

    def _text(self, render: Callable[[object], str]) -> str:
        text = render(self.numpy()) if self.dtype.is_numpy_compatible else f"<{self.dtype.name}>"
        return "\n" + text if "\n" in text else text

    def __str__(self) -> str:
        return f"tf.Tensor({self._text(str)}, shape={self.shape}, dtype={self.dtype.name})"

    def __repr__(self) -> str:
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={self._text(value_repr)}>"

    def __reduce__(self) -> tuple[object, ...]:
        is_table = self.dtype.name == "variant" and self.dims == () and hasattr(self.array.item(), "__tf_pickled__")
        return restore_tensor, (self.array if is_table else self._contents(), self.dtype)


def restore_tensor(contents: Any, dtype: DType) -> EagerTensor:
    """Pickles name this and not the class, whose own path needs the alias once that is set."""
    return EagerTensor(contents, dtype)


def value_repr(value: object) -> str:
    """How a value appears in the `repr` of a tensor or variable: a scalar has no NumPy wrapper."""
    return repr(value.item() if isinstance(value, np.generic) else value)
