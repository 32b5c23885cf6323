import ml_dtypes
import numpy as np
from op_table.sample import Sample, floats, ints, normal

LOWEST = -(2**31)
X, Z = normal(3), normal(3, dtype="complex64")
WILD = floats([np.nan, np.inf, 4e9, -1.9])


def casts(*names):
    return lambda tf, x: [tf.cast(x, name) for name in names]


SAMPLES = [
    Sample("between_floats", casts("float64", "float16", "bfloat16"), [X], [X] * 3, smooth=False),
    Sample("to_complex_and_back", lambda tf, x: tf.cast(tf.cast(x, "complex128") ** 2, "float64"), [X], X**2),
    Sample(
        "to_integers",
        casts("int64", "uint8", "bool"),
        [floats([-1.9, 0, 300.5])],
        [[-1, 0, 300], [255, 0, 44], [1, 0, 1]],
    ),
    Sample("out_of_range", casts("int32"), [WILD], [LOWEST, LOWEST, LOWEST, -1], smooth=False),
    Sample(
        "bfloat16_out_of_range",
        casts("int32"),
        [WILD.astype(ml_dtypes.bfloat16)],
        [LOWEST, LOWEST, LOWEST, -1],
        smooth=False,
    ),
    Sample("large_unsigned", casts("uint64"), [floats([2.0**63 + 2**40, 3.5])], [2**63 + 2**40, 3], smooth=False),
    Sample(
        "python_float_passes_through_float32", lambda tf: tf.cast(0.1, tf.float64), [], 0.10000000149011612, tolerance=0
    ),
    Sample("string", casts("float32"), [np.array(b"1", object)], raises="UnimplementedError"),
    Sample(
        "saturate",
        lambda tf, x: [tf.saturate_cast(x, dtype) for dtype in ("uint8", "int32", "float16")],
        [floats([-4e9, 7.5, 4e9])],
        [[0, 7, 255], [LOWEST, 7, 2147483520], [-65504, 7.5, 65504]],
        smooth=False,
    ),
    Sample("saturate_integers", lambda tf, x: tf.saturate_cast(x, tf.int8), [ints([-300, 5, 300])], [-128, 5, 127]),
    Sample(
        "bitcast",
        lambda tf, x: [tf.bitcast(x, dtype) for dtype in (tf.float32, tf.uint16, tf.int64)],
        [ints([0x3F800000, 0])],
        [[1, 0], [[0, 0x3F80], [0, 0]], 0x3F800000],
    ),
    Sample(
        "bitcast_needs_whole_values",
        lambda tf, x: tf.bitcast(x, tf.int64),
        [ints([1, 2, 3])],
        raises="InvalidArgumentError",
    ),
    Sample(
        "parts",
        lambda tf, z: [tf.math.real(z), tf.math.imag(z), tf.math.angle(z), tf.math.conj(z)],
        [Z],
        [Z.real, Z.imag, np.angle(Z), Z.conj()],
    ),
    Sample(
        "parts_of_reals", lambda tf, x: [tf.math.imag(x), tf.math.angle(x)], [floats([-1, 2])], [[0, 0], [np.pi, 0]]
    ),
    Sample("complex", lambda tf, x, y: tf.complex(x, y) ** 2, [X, floats(2)], (X + 2j) ** 2),
    Sample("complex_of_integers", lambda tf, x: tf.complex(x, x), [ints(1)], raises="TypeError"),
]
