"""The op declaration: everything that the library knows about an op is on its class."""

from __future__ import annotations

import enum
import functools
import inspect
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from tenfold._src.core import effect_log, errors, pieces, shapes
from tenfold._src.core.backend import HostArray
from tenfold._src.core.dtypes import BY_NUMPY, DType
from tenfold._src.core.shapes import Shape
from tenfold._src.core.tensor import Operand, Tensor

# The static arguments of one application of an op.
Attributes: TypeAlias = dict[str, Any]
# Every op, by the stable name under which it is printed and saved.
OPS: dict[str, type[Op]] = {}
# No op is large if its inputs together have fewer elements than this.
FEW_ELEMENTS = 2**12
# Two small inputs whose sizes multiply to this may broadcast to a large result.
_MANY_PAIRS = 2**19


class Effect(enum.IntEnum):
    NONE = 0
    READ = 1  # reads the variable whose handle is its first input
    WRITE = 2  # writes that variable
    HOST = 3  # is seen outside the graph, as printing is, but touches no variable
    ANY = 4  # runs the user's Python


class Record(NamedTuple):
    """One application of an op, as the backward pass sees it."""

    op: type[Op]
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    attrs: Attributes


class Op:
    """Declare an op as `class Tanh(Op, name="Tanh")`, and use it as `apply(Tanh, x)`.

    Its rules are static methods that take tensor inputs by position and attributes by keyword. Attributes are
    plain and hashable: numbers, strings, dtypes, `None`, and tuples of those.

    - `kernel(xp, *arrays, **attrs)` computes, with `xp` being `numpy` or `jax.numpy`. It never writes to an
      input, and its result is cast to the declared dtype.
    - `shape(*operands, **attrs)` gives the result's `Shape`, or raises `errors.invalid`.
    """

    name: ClassVar[str]
    kernel: ClassVar[Callable[..., Any]]
    shape: ClassVar[Callable[..., Any]]
    # `xla_kernel(*arrays, **attrs)`, where the compiled form must differ from `kernel`.
    xla_kernel: ClassVar[Callable[..., Any] | None] = None
    # `dtype(*inputs, **attrs)`, if the result's is not the first input's. It may look only at each `.dtype`.
    dtype: ClassVar[Any] = None
    # `gradient(upstream, result, *inputs, **attrs)` gives, for each input, a function of no arguments
    # that computes its gradient with tenfold ops, or `None`. Inputs at the end that get none may be left out.
    gradient: ClassVar[Any] = None
    # `update(first, *arrays, **attrs)` does what `kernel` does in NumPy, but may overwrite `first`.
    update: ClassVar[Any] = None
    # `large_kernel(*arrays, **attrs)` does what `kernel` does in NumPy, in pieces and on every core: see `pieces`.
    large_kernel: ClassVar[Any] = None
    # It is used if the inputs have this many elements together.
    large_size: ClassVar[int] = 2**15

    # `expand(*inputs, **attrs)` is called in its place when a graph is replayed. It may give other ops' results.
    expand: ClassVar[Any] = None

    # The attributes that those rules do not name, as when they take `**attrs`. See `attributes`.
    extra_attributes: ClassVar[tuple[str, ...]] = ()

    # The dtypes that the first input may have, or `None` for any.
    dtypes: ClassVar[frozenset[DType] | None] = None
    # The inputs that must have the first one's dtype.
    same_dtype: ClassVar[slice | None] = None
    # With several results, `kernel`, `shape` and `dtype` give sequences, and `gradient` takes them.
    multiple_results: ClassVar[bool] = False
    effect: ClassVar[Effect] = Effect.NONE
    # True if its effect on the host does no harm when a call that starts again has it twice.
    is_repeatable: ClassVar[bool] = False
    # The inputs that XLA needs as constants, such as a shape. The kernel gets them as NumPy arrays.
    static_inputs: ClassVar[tuple[int, ...]] = ()
    # True if the op can never be compiled. An op whose result's size depends on the data need not say so.
    host_only: ClassVar[bool] = False
    # True if an eager call is compiled in place of its `large_kernel`, when `work` says that that would take long.
    compiles_when_large: ClassVar[bool] = False
    # True if TensorFlow lets its products round to TensorFloat-32 on a GPU. Those of all other kernels are exact.
    takes_tensor_float_32: ClassVar[bool] = False
    # True if the kernel calls `checks.require`.
    checks: ClassVar[bool] = False
    # True if TensorFlow's GPU kernel makes no such checks, so a staged call on a GPU may report a failure later.
    checks_can_wait: ClassVar[bool] = False
    # True if `can_fail` accepts, as a scalar operand's value, an array of its values over all of a loop's iterations.
    judges_each_value: ClassVar[bool] = False
    # True if the kernel's exceptions reach the user unchanged, rather than as `InvalidArgumentError`.
    raises_own_errors: ClassVar[bool] = False
    # True if `shape` copes with inputs of unknown rank. Otherwise they give results of unknown rank.
    any_rank: ClassVar[bool] = False
    # True if the NumPy kernel raises for every shape that `shape` rejects, so eager calls run that only on failure.
    kernel_checks_shapes: ClassVar[bool] = False
    # True if the kernel only moves elements, so that constant folding can run it on a partly known shape vector.
    rearranges: ClassVar[bool] = False
    # True if `gradient` can take an upstream gradient that is `IndexedSlices` or the like.
    takes_partial_gradient: ClassVar[bool] = False
    # True if the results are just the first inputs, so that the node can be dropped once gradients are taken.
    forwards_inputs: ClassVar[bool] = False
    # True if one result may depend on another, so that gradients can flow between results.
    links_results: ClassVar[bool] = False
    # True if the kernel uses nothing of its inputs but their shapes.
    reads_shapes_only: ClassVar[bool] = False
    # True if `kernel` may be given buffers, so that its inputs need not be fetched from their device.
    takes_buffers: ClassVar[bool] = False
    # True if `kernel` may be given strings in the form that `ops.strings.packed` describes.
    takes_packed: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        if name is not None:
            if name in OPS:
                raise ValueError(f"An op named {name} is declared already.")
            cls.name = name
            OPS[name] = cls
            if cls.effect >= Effect.HOST and not cls.is_repeatable and hasattr(cls, "kernel"):
                cls.kernel = staticmethod(effect_log.logged(cls.kernel, cls.effect_key))

    @classmethod
    def effect_key(cls, *arrays: Any, **attrs: Any) -> Hashable:
        """A call that starts again gets the logged results for this key, in order, and does not run the kernel."""
        return cls.name

    @classmethod
    @functools.cache
    def attributes(cls) -> frozenset[str]:
        """The names of the attributes that a node may have. They are part of the saved-model format."""
        rules = filter(None, [getattr(cls, name, None) for name in ("kernel", "update", "shape", "dtype")])
        parameters = [each for rule in rules for each in inspect.signature(rule).parameters.values()]
        return frozenset([*cls.extra_attributes, *(each.name for each in parameters if each.kind is each.KEYWORD_ONLY)])

    @classmethod
    def can_fail(cls, *operands: Operand, **attrs: object) -> bool:
        """Whether the kernel's checks could fail. Override this where dtypes or constants rule it out."""
        return cls.checks

    @classmethod
    def is_faster_compiled(cls, *arrays: HostArray, **attrs: Any) -> bool:
        """`compiles_when_large`, for an op where that depends on the inputs."""
        return cls.compiles_when_large

    @classmethod
    def constant_inputs(cls, **attrs: object) -> Sequence[int]:
        """`static_inputs`, for an op where they depend on the attributes."""
        return cls.static_inputs

    @staticmethod
    def work(inputs: Sequence[tuple[int, ...]], outputs: Sequence[tuple[int, ...]], /, **attrs: object) -> float:
        """Roughly how many nanoseconds the NumPy kernel takes on these shapes. It helps to choose the tier."""
        return max((shapes.element_count(shape) or 0 for shape in (*inputs, *outputs)), default=0)


class Elementwise(Op):
    """An op whose inputs have one dtype and broadcast against each other."""

    same_dtype: ClassVar[slice | None] = slice(None)
    kernel_checks_shapes = True
    # `kernel_into(*arrays, out, **attrs)` does what `kernel` does in NumPy, as a ufunc would. It saves a copy.
    kernel_into: ClassVar[Any] = None

    @staticmethod
    def shape(*operands: Operand, **attrs: object) -> Shape:
        return functools.reduce(shapes.broadcast, [operand.shape for operand in operands])

    @classmethod
    def large_kernel(cls, *arrays: HostArray, **attrs: Any) -> Any:
        cost = cls.work([(1,)] * len(arrays), [(1,)], **attrs) * (1 if cls.kernel_into else 2)
        if np.broadcast(*arrays).size * cost <= pieces.PIECE or any(x.dtype.hasobject for x in arrays):
            return cls.kernel(np, *arrays, **attrs)
        dtype = result_dtype(cls, [Operand(BY_NUMPY[x.dtype], x.shape) for x in arrays], attrs)
        compute = functools.partial(cls.kernel_into or cls._copy_into, **attrs)
        return pieces.map_elements(compute, arrays, dtype.numpy, cost)

    @classmethod
    def _copy_into(cls, *arrays: HostArray, out: HostArray, **attrs: Any) -> None:
        out[...] = cls.kernel(np, *arrays, **attrs)


def is_large(op: type[Op], values: Sequence[Any]) -> bool:
    """Whether to call the `large_kernel` of an op that has one."""
    total = 0
    for value in values:
        if type(value) is not np.ndarray:
            return False
        total += value.size
    if total < FEW_ELEMENTS:
        return False
    # A column and a row are small, though what they broadcast to may not be.
    return total >= op.large_size or (
        len(values) > 1 and values[0].size * values[1].size >= _MANY_PAIRS and values[0].shape != values[1].shape
    )


def run_in_numpy(op: type[Op], /, *values: Any, **attrs: Any) -> Any:
    """The result of whichever of the op's NumPy kernels suits `values`."""
    if op.large_kernel is not None and is_large(op, values):
        return op.large_kernel(*values, **attrs)
    return op.kernel(np, *values, **attrs)


def may_be_large(op: type[Op], inputs: Sequence[Shape]) -> bool:
    """Whether `run_in_numpy` could choose `large_kernel` for inputs of these shapes."""
    sizes = [math.inf if (size := shapes.element_count(shape)) is None else size for shape in inputs]
    return op.large_kernel is not None and (sum(sizes) >= op.large_size or math.prod(sizes[:2]) >= _MANY_PAIRS)


def result_dtype(op: type[Op], inputs: Sequence[Tensor | Operand], attrs: Attributes) -> Any:
    """The dtype of the result (or a sequence of them), once those of the inputs have been checked."""
    if not inputs:
        return op.dtype(**attrs)
    first = inputs[0].dtype
    if op.same_dtype is not None:
        for other in inputs[op.same_dtype]:
            if other.dtype is not first:
                raise _mixed_dtypes(op, first, other.dtype)
    if op.dtypes is not None and first not in op.dtypes:
        names = ", ".join(sorted(dtype.name for dtype in op.dtypes))
        raise errors.invalid(f"{op.name} does not take {first.name}.\n\nUse `tf.cast` to get one of: {names}.")
    return first if op.dtype is None else op.dtype(*inputs, **attrs)


def _mixed_dtypes(op: type[Op], first: DType, other: DType) -> errors.OpError:
    wanted = other if other.is_differentiable and not first.is_differentiable else first
    return errors.invalid(
        f"{op.name} needs tensors of one dtype, but got {first.name} and {other.name}.\n\n"
        f"Tensors are not promoted implicitly. Convert one of them, as in `tf.cast(x, {wanted!r})`."
    )
