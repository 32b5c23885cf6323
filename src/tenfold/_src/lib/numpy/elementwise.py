"""NumPy's functions of each element. Most are tenfold's own, with their operands promoted first."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import tenfold as tf
from tenfold._src.core.tensor import Tensor
from tenfold._src.lib.numpy.promotion import asarray, inexact, promoted, rank_of, result_type


def _as_given(x: Tensor) -> Tensor:
    return x


def _truth(x: Tensor) -> Tensor:
    return tf.cast(x, tf.bool)


def _unary(name: str, function: Callable[..., Any], prepare: Callable[[Tensor], Tensor]) -> Callable[[Any], Tensor]:
    def ufunc(x: Any) -> Tensor:
        return function(prepare(asarray(x)))

    ufunc.__name__ = ufunc.__qualname__ = name
    ufunc.__doc__ = f"What `numpy.{name}` gives for each element of `x`."
    return ufunc


def _binary(name: str, function: Callable[..., Any], prepare: Callable[[Tensor], Tensor] = _as_given) -> Any:
    def ufunc(x1: Any, x2: Any) -> Tensor:
        return function(*map(prepare, promoted(x1, x2)))

    ufunc.__name__ = ufunc.__qualname__ = name
    ufunc.__doc__ = f"What `numpy.{name}` gives for each pair of elements, with the operands promoted and broadcast."
    return ufunc


def _or_logical(function: Callable[..., Any], logical: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: (logical if operands[0].dtype is tf.bool else function)(*operands)


def _log_add_exp(x: Tensor, y: Tensor) -> Tensor:
    return tf.reduce_logsumexp(tf.stack([x + tf.zeros_like(y), y + tf.zeros_like(x)]), 0)


def _sinc(x: Tensor) -> Tensor:
    angle = math.pi * tf.where(x == 0, tf.ones_like(x), x)
    return tf.where(x == 0, tf.ones_like(x), tf.sin(angle) / angle)


def _hypot(x: Tensor, y: Tensor) -> Tensor:
    wide = x.dtype if x.dtype is tf.float64 else tf.float32
    return tf.cast(tf.abs(tf.complex(tf.cast(x, wide), tf.cast(y, wide))), x.dtype)


def _gcd(x: Tensor, y: Tensor) -> Tensor:
    if not x.dtype.is_integer:
        raise ValueError(f"Only integers have common divisors and multiples, but got {x.dtype.name}.")

    def step(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return tf.where(y == 0, x, y), x % tf.where(y == 0, tf.ones_like(y), y)

    start = x + tf.zeros_like(y), y + tf.zeros_like(x)
    return _magnitude(tf.while_loop(lambda x, y: tf.reduce_any(y != 0), step, start)[0])


def _lcm(x: Tensor, y: Tensor) -> Tensor:
    return _magnitude(x // tf.maximum(_gcd(x, y), 1) * y)


def _magnitude(x: Tensor) -> Tensor:
    return x if x.dtype.is_unsigned else tf.abs(x)


_LOG_2 = math.log(2)

absolute = _unary("absolute", tf.abs, _as_given)
negative = _unary("negative", tf.negative, _as_given)
positive = _unary("positive", tf.identity, _as_given)
sign = _unary("sign", tf.sign, _as_given)
square = _unary("square", tf.square, _as_given)
conjugate = _unary("conjugate", tf.math.conj, _as_given)
real = _unary("real", tf.math.real, _as_given)
imag = _unary("imag", tf.math.imag, _as_given)
isreal = _unary("isreal", lambda x: tf.math.imag(x) == 0, _as_given)
iscomplex = _unary("iscomplex", lambda x: tf.math.imag(x) != 0, _as_given)
bitwise_not = _unary("bitwise_not", operator.invert, _as_given)
logical_not = _unary("logical_not", tf.logical_not, _truth)
exp = _unary("exp", tf.math.exp, inexact)
expm1 = _unary("expm1", tf.math.expm1, inexact)
log = _unary("log", tf.math.log, inexact)
log1p = _unary("log1p", tf.math.log1p, inexact)
sqrt = _unary("sqrt", tf.math.sqrt, inexact)
sin = _unary("sin", tf.math.sin, inexact)
cos = _unary("cos", tf.math.cos, inexact)
tan = _unary("tan", tf.math.tan, inexact)
sinh = _unary("sinh", tf.math.sinh, inexact)
cosh = _unary("cosh", tf.math.cosh, inexact)
tanh = _unary("tanh", tf.math.tanh, inexact)
floor = _unary("floor", tf.math.floor, inexact)
ceil = _unary("ceil", tf.math.ceil, inexact)
reciprocal = _unary("reciprocal", tf.math.reciprocal, inexact)
arcsin = _unary("arcsin", tf.math.asin, inexact)
arccos = _unary("arccos", tf.math.acos, inexact)
arctan = _unary("arctan", tf.math.atan, inexact)
arcsinh = _unary("arcsinh", tf.math.asinh, inexact)
arccosh = _unary("arccosh", tf.math.acosh, inexact)
arctanh = _unary("arctanh", tf.math.atanh, inexact)
fabs = _unary("fabs", tf.abs, inexact)
isnan = _unary("isnan", tf.math.is_nan, inexact)
isinf = _unary("isinf", tf.math.is_inf, inexact)
isfinite = _unary("isfinite", tf.math.is_finite, inexact)
isposinf = _unary("isposinf", lambda x: x == math.inf, inexact)
isneginf = _unary("isneginf", lambda x: x == -math.inf, inexact)
signbit = _unary("signbit", lambda x: (x < 0) | (1 / x < 0), inexact)
exp2 = _unary("exp2", lambda x: 2**x, inexact)
log2 = _unary("log2", lambda x: tf.math.log(x) / _LOG_2, inexact)
log10 = _unary("log10", lambda x: tf.math.log(x) / math.log(10), inexact)
cbrt = _unary("cbrt", lambda x: tf.sign(x) * tf.abs(x) ** (1 / 3), inexact)
fix = _unary("fix", lambda x: tf.where(x < 0, tf.math.ceil(x), tf.floor(x)), inexact)
deg2rad = _unary("deg2rad", lambda x: x * (math.pi / 180), inexact)
rad2deg = _unary("rad2deg", lambda x: x * (180 / math.pi), inexact)
sinc = _unary("sinc", _sinc, inexact)

add = _binary("add", _or_logical(tf.add, tf.logical_or))
multiply = _binary("multiply", _or_logical(tf.multiply, tf.logical_and))
maximum = _binary("maximum", _or_logical(tf.maximum, tf.logical_or))
minimum = _binary("minimum", _or_logical(tf.minimum, tf.logical_and))
subtract = _binary("subtract", tf.subtract)
true_divide = _binary("true_divide", tf.truediv)
floor_divide = _binary("floor_divide", tf.math.floordiv)
gcd = _binary("gcd", _gcd)
lcm = _binary("lcm", _lcm)
remainder = _binary("remainder", tf.math.floormod)
power = _binary("power", tf.pow)
equal = _binary("equal", tf.equal)
not_equal = _binary("not_equal", tf.not_equal)
less = _binary("less", tf.less)
less_equal = _binary("less_equal", tf.less_equal)
greater = _binary("greater", tf.greater)
greater_equal = _binary("greater_equal", tf.greater_equal)
bitwise_and = _binary("bitwise_and", operator.and_)
bitwise_or = _binary("bitwise_or", operator.or_)
bitwise_xor = _binary("bitwise_xor", operator.xor)
logical_and = _binary("logical_and", tf.math.logical_and, _truth)
logical_or = _binary("logical_or", tf.math.logical_or, _truth)
logical_xor = _binary("logical_xor", tf.math.logical_xor, _truth)
arctan2 = _binary("arctan2", tf.atan2, inexact)
float_power = _binary("float_power", tf.pow, inexact)
hypot = _binary("hypot", _hypot, inexact)
nextafter = _binary("nextafter", tf.math.nextafter, inexact)
logaddexp = _binary("logaddexp", _log_add_exp, inexact)
logaddexp2 = _binary("logaddexp2", lambda x, y: _log_add_exp(x * _LOG_2, y * _LOG_2) / _LOG_2, inexact)
heaviside = _binary("heaviside", lambda x, y: tf.where(x == 0, y, (tf.sign(x) + 1) / 2), inexact)


def divmod(x1: Any, x2: Any) -> tuple[Tensor, Tensor]:
    """The floored quotient, and the remainder."""
    return floor_divide(x1, x2), remainder(x1, x2)


def angle(z: Any, deg: bool = False) -> Tensor:
    """The argument of each complex number, in radians or degrees."""
    radians = tf.math.angle(inexact(z))
    return rad2deg(radians) if deg else radians


def clip(a: Any, a_min: Any, a_max: Any) -> Tensor:
    """`a` held between two bounds, of which one may be `None`."""
    if a_min is None and a_max is None:
        raise ValueError("`clip` needs at least one bound.")
    a = a if a_min is None else maximum(a, a_min)
    return a if a_max is None else minimum(a, a_max)


def around(a: Any, decimals: int = 0) -> Tensor:
    """`a` rounded to some decimal places, with halves going to the even neighbour."""
    return round(asarray(a), decimals)  # type: ignore[call-overload]


def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Whether each element of `a` is within `atol + rtol * abs(b)` of that of `b`."""
    a, b = map(inexact, promoted(a, b))
    close = (a == b) | ((tf.abs(a - b) <= atol + rtol * tf.abs(b)) & tf.math.is_finite(tf.abs(b)))
    return close | ((a != a) & (b != b)) if equal_nan else close


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> Tensor:
    """Whether `isclose` holds everywhere."""
    return tf.reduce_all(isclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: Any, a2: Any) -> Tensor:
    """Whether two arrays have the same shape and elements."""
    a, b = promoted(a1, a2)
    if not a.shape.is_compatible_with(b.shape):
        return tf.constant(False)
    return tf.cond(tf.reduce_all(tf.shape(a) == tf.shape(b)), lambda: tf.reduce_all(a == b), lambda: tf.constant(False))


def iscomplexobj(x: Any) -> bool:
    """Whether `x` has a complex dtype."""
    return result_type(x).is_complex


def isrealobj(x: Any) -> bool:
    """Whether `x` has a dtype that is not complex."""
    return not iscomplexobj(x)


def isscalar(num: Any) -> bool:
    """Whether `num` has no axes."""
    return rank_of(asarray(num)) == 0
