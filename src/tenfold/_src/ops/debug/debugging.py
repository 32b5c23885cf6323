"""Assertions about values. They are checks like any other, so compiled code keeps them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from tenfold._src.core import dtypes, errors
from tenfold._src.core.checks import require
from tenfold._src.core.conversion import convert_like, convert_to_tensor, own_dtype
from tenfold._src.core.dispatch import apply, apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.overloads import elementwise
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.identity import PassThrough
from tenfold._src.ops.control.failing import Check
from tenfold._src.ops.debug.printing import element_text
from tenfold._src.ops.math import arithmetic, casting, logic
from tenfold._src.ops.rules import Array, Gradients, Namespace

# Each element that a message shows is a result of the compiled program, so there it shows only so many.
_MOST_COMPILED_ELEMENTS = 10
# How a message shows a tensor: by its first elements, by the one at which the condition fails, or by that place.
HEAD, CULPRIT, PLACE = "head", "culprit", "place"


class Assert(Check, name="Assert"):
    """Fails unless its first input is true throughout.

    Each of the message's `parts` is text, or a way of showing an input and that input's position. An assertion
    `of_shapes` fails with an error that is a `ValueError` too, as it is when the shapes are known.
    """

    @staticmethod
    def kernel(xp: Namespace, *arrays: Array, parts: Sequence[Any], summarize: int, of_shapes: bool) -> Sequence[Array]:
        ok = arrays[0]
        if ok.size == 0 or (xp is np and ok.all()):
            return ()
        if xp is not np and not 0 <= summarize <= _MOST_COMPILED_ELEMENTS:
            summarize = _MOST_COMPILED_ELEMENTS
        pieces = [_piece(xp, part, arrays, summarize) for part in parts]
        # The message outlives the trace of compiled code, so it must not hold on to the details.
        writers = [piece.write for piece in pieces]

        def message(*values: Any) -> str:
            remaining = iter(values)
            return "".join(write(remaining) for write in writers)

        error = errors.both(errors.InvalidArgumentError, ValueError) if of_shapes else errors.InvalidArgumentError
        require(ok, message, *[detail for piece in pieces for detail in piece.details], error=error)
        return ()


class _Piece(NamedTuple):
    """A part of a message: the details that it needs of a failed check, and how it takes and words their values."""

    details: list[Array]
    write: Callable[[Iterator[Any]], str]


def _piece(xp: Namespace, part: Any, arrays: Sequence[Array], summarize: int) -> _Piece:
    if isinstance(part, str):
        return _Piece([], lambda values: part)
    view, array = part[0], arrays[part[1]]
    shape, size, dtype = array.shape, array.size, dtypes.BY_NUMPY[array.dtype]
    if view == PLACE:
        places = xp.arange(size, dtype=np.int64).reshape(shape)
        return _Piece([places], lambda values: str(list(map(int, np.unravel_index(int(next(values)), shape)))))

    def element(values: Iterator[Any]) -> str:
        value = complex(next(values), next(values)) if dtype.is_complex else next(values)
        return str(bool(value)) if dtype.is_bool else element_text(value, dtype)

    def real_parts(x: Array) -> list[Array]:
        return [x.real, x.imag] if dtype.is_complex else [x]

    if view == CULPRIT or not shape:
        return _Piece(real_parts(array), element)
    count, flat = size if summarize < 0 else min(size, summarize), array.reshape(-1)
    return _Piece(
        [detail for position in range(count) for detail in real_parts(flat[position, ...])],
        lambda values: f"[{' '.join([element(values) for _ in range(count)] + ['...'] * (count < size))}]",
    )


class CheckNumerics(PassThrough, name="CheckNumerics"):
    dtypes = dtypes.FLOATING
    checks = True
    rearranges = takes_buffers = False

    @staticmethod
    def kernel(xp: Namespace, x: Array, *, message: str) -> Array:  # type: ignore[override]
        def explain(infinite: Any, undefined: Any) -> str:
            return f"{message} : Tensor had {' and '.join(['Inf'] * bool(infinite) + ['NaN'] * bool(undefined))} values"

        infinite, undefined = xp.isinf(x).any(), xp.isnan(x).any()
        require(~(infinite | undefined), explain, infinite, undefined)
        return x

    @staticmethod
    def gradient(upstream: Tensor, result: Tensor, x: Tensor, *, message: str) -> Gradients:
        return (lambda: check_numerics(upstream, f"The gradient of '{message}'"),)


def check(ok: Tensor, pieces: Iterable[Any], summarize: int | None = None, of_shapes: bool = False) -> None:
    """Assert `ok`, with a message made of text, of tensors, and of `(view, tensor)` pairs."""
    inputs, parts = [ok], []
    for piece in pieces:
        if not isinstance(piece, str):
            view, tensor = piece if isinstance(piece, tuple) else (HEAD, piece)
            piece = (view, len(inputs))
            inputs.append(tensor)
        parts.append(piece)
    count = 3 if summarize is None else int(summarize)
    apply_many(Assert, *inputs, parts=tuple(parts), summarize=count, of_shapes=of_shapes)


class Lines(tuple[Any, ...]):
    """Several items where a message has room for one."""


class Phrase(tuple[Any, ...]):
    """Text and tensors that make up one line of a message."""


def lines(data: Iterable[Any]) -> list[Any]:
    """The user's part of a message, an item to a line. A known string is text, which keeps it out of the graph."""
    pieces: list[Any] = []
    for item in data:
        if isinstance(item, Lines):
            pieces += lines(item)
        elif isinstance(item, Phrase):
            pieces += [*item, "\n"]
        elif item is not None:
            pieces += [item if isinstance(item, str) else _shown(convert_to_tensor(item)), "\n"]
    return pieces


def _shown(tensor: Tensor) -> Any:
    known = tensor.operand.value if tensor.dtype is dtypes.string else None
    return tensor if known is None else b" ".join(known.flat).decode(errors="backslashreplace")


def assert_(condition: Any, data: Iterable[Any], summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError`, showing the first `summarize` elements of each of `data`, unless `condition`."""
    if isinstance(data, Tensor) or not isinstance(data, Iterable):
        raise TypeError(f"`data` must be a list of tensors and strings, but got {data!r}.")
    ok = casting.cast(convert_to_tensor(condition), dtypes.bool)
    check(ok, lines(["assertion failed:", *([data] if isinstance(data, str) else data)])[:-1], summarize)


def _operands(x: Any, y: Any) -> list[Tensor]:
    """A plain value takes the dtype of the tensor that it meets, unless that would round it to another kind."""

    def convert(value: Any, dtype: DType | None) -> Tensor:
        if isinstance(value, np.ndarray | np.generic) and dtype and not np.can_cast(value, dtype.numpy, "same_kind"):
            dtype = None
        return convert_to_tensor(value, dtype_hint=dtype)

    first = convert(x, own_dtype(y))
    return [first, convert(y, first.dtype)]


def _report(ok: Tensor, condition: str, operands: dict[str, Tensor], message: Any, summarize: int | None) -> None:
    pieces = [*lines([message]), f"Condition {condition} did not hold" + " element-wise" * ("y" not in operands)]
    pieces += [] if ok.dims == () else [" at index ", (PLACE, ok)]
    for position, (label, tensor) in enumerate(operands.items()):
        pieces += [f"{' and' if position else ':'} {label} is ", (CULPRIT, tensor)]
    pieces.append(".")
    for label, tensor in operands.items():
        pieces += [] if tensor.dims == () or summarize == 0 else [f"\n{label} = ", tensor]
    check(ok, pieces, summarize)


def compare(op: type[Op], condition: str, operands: dict[str, Tensor], message: Any, summarize: int | None) -> None:
    """Assert that `op` holds of `x` and `y` or, if there is no `y`, of `x` and zero."""
    x = operands["x"]
    y = operands["y"] if "y" in operands else convert_like(0, x.dtype)
    _report(apply(op, x, y), condition, operands, message, summarize)


def _compare(op: type[Op], symbol: str, x: Any, y: Any, message: Any, summarize: int | None) -> None:
    compare(op, f"x {symbol} y", dict(zip("xy", _operands(x, y), strict=True)), message, summarize)


def _compare_with_zero(op: type[Op], symbol: str, x: Any, message: Any, summarize: int | None) -> None:
    compare(op, f"x {symbol} 0", {"x": convert_to_tensor(x)}, message, summarize)


def assert_equal(x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` equals that of `y`, with broadcasting."""
    _compare(logic.Equal, "==", x, y, message, summarize)


def assert_none_equal(
    x: Any, y: Any, summarize: int | None = None, message: Any = None, name: str | None = None
) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` differs from that of `y`, with broadcasting."""
    _compare(logic.NotEqual, "!=", x, y, message, summarize)


def assert_less(x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is less than that of `y`, with broadcasting."""
    _compare(logic.Less, "<", x, y, message, summarize)


def assert_less_equal(
    x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is at most that of `y`, with broadcasting."""
    _compare(logic.LessEqual, "<=", x, y, message, summarize)


def assert_greater(x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is greater than that of `y`, with broadcasting."""
    _compare(logic.Greater, ">", x, y, message, summarize)


def assert_greater_equal(
    x: Any, y: Any, message: Any = None, summarize: int | None = None, name: str | None = None
) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is at least that of `y`, with broadcasting."""
    _compare(logic.GreaterEqual, ">=", x, y, message, summarize)


def assert_positive(x: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is above 0."""
    _compare_with_zero(logic.Greater, ">", x, message, summarize)


def assert_non_negative(x: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is at least 0."""
    _compare_with_zero(logic.GreaterEqual, ">=", x, message, summarize)


def assert_negative(x: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is below 0."""
    _compare_with_zero(logic.Less, "<", x, message, summarize)


def assert_non_positive(x: Any, message: Any = None, summarize: int | None = None, name: str | None = None) -> None:
    """Raise `InvalidArgumentError` unless each element of `x` is at most 0."""
    _compare_with_zero(logic.LessEqual, "<=", x, message, summarize)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Raise `InvalidArgumentError` unless `|x - y| < atol + rtol * |y|`. Both default to ten times the epsilon."""
    x, y = _operands(x, y)
    if x.dtype not in dtypes.INEXACT:
        raise ValueError(f"`assert_near` takes floats or complex numbers, not {x.dtype.name}. Use `assert_equal`.")
    real = x.dtype.real_dtype
    default = 10 * float(ml_dtypes.finfo(real.numpy).eps)
    rtol, atol = (convert_to_tensor(default if each is None else each, real) for each in (rtol, atol))
    tolerance = atol + rtol * arithmetic.abs_(y)
    ok = arithmetic.abs_(x - y) < tolerance
    _report(ok, "|x - y| < tolerance", {"x": x, "y": y, "tolerance": tolerance}, message, summarize)


@elementwise("tensor")
def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """`tensor`, after a check that it holds no NaN or infinity. Its gradient is checked too."""
    if not isinstance(message, str | bytes):
        raise TypeError(f"`message` must be a string, but got {message!r}.")
    text = message if isinstance(message, str) else message.decode(errors="backslashreplace")
    return apply(CheckNumerics, convert_to_tensor(tensor), message=text)


@elementwise("x")
def assert_all_finite(x: Any, message: str, name: str | None = None) -> Tensor:
    """`x`, after a check that it holds no NaN or infinity."""
    return check_numerics(x, message)
