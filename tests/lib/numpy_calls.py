"""Calls that are written once, and run on NumPy and on `tf.experimental.numpy`."""

import numpy

ARRAYS = {
    "x": numpy.array([[0.5, -1.5, 0.0], [2.5, 0.25, -0.75]], "float32"),
    "v": numpy.array([0.3, 0.9, 0.6]),
    "i": numpy.array([[2, 0, 1], [1, -1, 2]], "int32"),
    "t": numpy.arange(24.0).reshape(2, 3, 4),
    "b": numpy.array([True, False, True]),
    "z": numpy.array([1 + 2j, 3, -1j]),
}
_UNARY = """
abs negative positive sign square conj real imag isreal iscomplex logical_not exp exp2 expm1 log log2 log10 log1p sqrt
cbrt sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh floor ceil fix fabs reciprocal isnan isinf
isfinite isposinf isneginf signbit deg2rad rad2deg sinc angle around sum prod mean var std max min ptp all any argmax
argmin cumsum cumprod count_nonzero nansum nanprod nanmean average sort argsort ravel transpose flip fliplr flipud rot90
squeeze diff diag diagflat diagonal trace tril triu zeros_like ones_like atleast_3d nonzero copy shape ndim size
isrealobj
"""
_BINARY = """
add subtract multiply divide floor_divide mod divmod power maximum minimum equal not_equal less less_equal greater
greater_equal logical_and logical_or logical_xor arctan2 hypot logaddexp logaddexp2 heaviside float_power isclose
allclose array_equal append dot inner outer kron matmul cross broadcast_arrays
"""
_OTHERS = """
np.array([1, 2.5]); np.array([v, [1, 2, 3]]); np.array(3, ndmin=2); np.asarray(x, int); np.array([]); np.ones(2)
np.zeros((2, 1), np.int8); np.full((2, 3), v); np.full_like(i, 2.5); np.arange(3); np.arange(1, 2, 0.25)
np.arange(3, 1); np.linspace(0, v, 3, axis=1); np.linspace(0, 1, 4, False, True); np.linspace(0, 1, 0)
np.logspace(0, 2, 3); np.geomspace(1, 8, 4); np.eye(2, 3, 1); np.identity(2, int); np.tri(2, 3, -1); np.triu(t, 1)
np.meshgrid(v, v[:2]); np.vander(v, 2); np.add(i, 1); np.add(i, 1.5); np.add(x, 1.5); np.add(x, i); np.add(b, b)
np.add(x, 1j); np.exp(i); np.divide(i, 2); np.bitwise_xor(i, 3); np.bitwise_not(b); np.clip(i, 0.5, None)
np.around(x, 1); np.angle(z, True); np.sum(i, 0); np.sum(b); np.sum(t, (0, 2), keepdims=True); np.mean(i, -1)
np.var(t, 1, ddof=1); np.var(z); np.max(b); np.average(x, 1, v, True); np.cumsum(i, 1); np.diff(t, 2, 1)
np.argmax(x, 1); np.nanmean(np.sqrt(x), 0); np.vdot(z, z); np.reshape(t, (4, -1), "F"); np.moveaxis(t, [0, 1], [-1, 0])
np.swapaxes(t, 0, -1); np.transpose(t, (-1, 0, 1)); np.concatenate([x, i], 1); np.stack([v, b], -1); np.hstack([v, 1])
np.vstack([x, v]); np.dstack([v, v]); np.tile(v, (2, 1)); np.tile(t, 2); np.split(t, [1, 3], 2); np.hsplit(x, 3)
np.repeat(x, 2, 0); np.roll(x, 1); np.roll(x, 1, (0, 1)); np.pad(x, 1, "reflect")
np.pad(v, (1, 2), "constant", constant_values=7); np.rot90(t, 3, (1, 2)); np.take(v, i, mode="wrap")
np.take_along_axis(x, i, 1); np.where(b, x, 0); np.where(x > 0); np.select([x > 1, b], [x, i], 9); np.compress(b, x, 1)
np.diag(v, -1); np.diagonal(t, 1, 1, 2); np.ix_([0, 1], b); np.dot(x, t); np.matmul(v, t); np.tensordot(x, t)
np.polyval(v, x); np.einsum("ij,j", i, v); np.expand_dims(v, 1); np.broadcast_to(v, (2, 3)); np.nextafter(v, 1)
np.atleast_2d(1, v)
"""
FUNCTIONS = [
    *(f"np.{name}(x)" for name in _UNARY.split()),
    *(f"np.{name}(x, v)" for name in _BINARY.split()),
    *(call.strip() for line in _OTHERS.strip().splitlines() for call in line.split(";")),
]
# These need `experimental_enable_numpy_behavior`.
_METHODS = """
x + i; i * 1.5; 2.5 ** i; x / v; v @ v; i == x; i < 0.5; x * numpy.ones(3); numpy.ones(3) - x; i // 2; x.T; x.size
t.reshape(4, -1); t.reshape((24,)); t.transpose(1, 0, 2); x.transpose(); x.astype(int); i.mean(); x.max(0); x.clip(0, 1)
t[[1, 0]]; t[:, b]; t[1, :, [0, -1]]; t[:, i, i]; t[[0, 1], :, [1, 2]]; t[..., None, i]; x[x > 0]; t[x > 0, 1:]
t[1, (0, 2)]; t[None, [0], ..., [1]]; t[:, []]; t[0, 1:, None]
"""
METHODS = [call.strip() for line in _METHODS.strip().splitlines() for call in line.split(";")]


def _leaves(result):
    return list(map(numpy.asarray, result if isinstance(result, list | tuple) else [result]))


def check(tf, call, staged):
    """Asserts that `call` gives what it does on NumPy. Staged, no size is known while tracing."""
    with numpy.errstate(all="ignore"):
        expected = eval(call, {"np": numpy, "numpy": numpy, **ARRAYS})

    def run(arrays):
        return eval(call, {"np": tf.experimental.numpy, "numpy": numpy, **arrays})

    tensors = {name: tf.constant(array) for name, array in ARRAYS.items()}
    if staged:
        specs = {name: tf.TensorSpec([None] * tensor.ndim, tensor.dtype) for name, tensor in tensors.items()}
        run = tf.function(run, input_signature=[specs], strict=True)
    found = run(tensors)
    # Sizes are Python numbers, or int32 tensors.
    is_array = not isinstance(expected, int) and "np.shape" not in call
    pairs = zip(_leaves(found), _leaves(expected), strict=True) if is_array else [(found, expected)]
    for got, want in pairs:
        numpy.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6, strict=is_array, err_msg=call)
