from op_table.sample import floats, normal
from tf_ops.call import Call

X = floats([[-2.3, 0.26, 1.5], [0.5, -0.77, 3.1]])
UPSTREAM, LOW, HIGH = normal(2, 3), floats([-1, -0.5, 0]), floats([1, 2, 3])
RANGE = floats(-1), floats(2)

CALLS = [
    Call("FakeQuantWithMinMaxArgs", X, min=-1, max=2, num_bits=3),
    Call("FakeQuantWithMinMaxArgsGradient", UPSTREAM, X, min=-1, max=2),
    Call("FakeQuantWithMinMaxVars", X, *RANGE, num_bits=4, narrow_range=True),
    Call("FakeQuantWithMinMaxVarsGradient", UPSTREAM, X, *RANGE),
    Call("FakeQuantWithMinMaxVarsPerChannel", X, LOW, HIGH, num_bits=3),
    Call("FakeQuantWithMinMaxVarsPerChannelGradient", UPSTREAM, X, LOW, HIGH),
    Call("QuantizeAndDequantizeV2", X, *RANGE, range_given=True, num_bits=3, narrow_range=True),
    Call("QuantizeAndDequantizeV2", X, -4.0, 3.0, range_given=True, num_bits=3, round_mode="HALF_UP"),
    Call("QuantizeAndDequantizeV2", X, LOW, HIGH, num_bits=4, axis=1),
    Call("QuantizeAndDequantizeV2", X * 0, 0.0, 0.0),
    Call("QuantizeAndDequantizeV2", X, *RANGE[::-1], range_given=True).where(raises=True),
    Call("QuantizeAndDequantizeV3", X, LOW[:2], HIGH[:2], 3, axis=0),
    Call("QuantizeAndDequantizeV4", X, *RANGE, range_given=True, num_bits=3),
    Call("QuantizeAndDequantizeV4", X, 0.0, 2.0, range_given=True, signed_input=False, num_bits=2),
    Call("QuantizeAndDequantizeV4Grad", UPSTREAM, X, *RANGE),
    Call("QuantizeAndDequantizeV4Grad", UPSTREAM, X, LOW, HIGH, axis=1),
]


def quantized(values, dtype):
    return lambda tf: tf.bitcast(tf.constant(values, dtype.removeprefix("q")), dtype)


def as_integers(tf, result):
    return tf.bitcast(result[0], result[0].dtype.name.removeprefix("q")), *result[1:]


for mode in "MIN_COMBINED", "MIN_FIRST", "SCALED":
    for dtype, values in {"quint8": [0, 77, 255], "qint8": [-128, 5, 127], "qint16": [-30000, 5, 900]}.items():
        CALLS += [
            Call("Dequantize", quantized(values, dtype), floats(-1.1), floats(2), mode=mode).where(gradient=False),
        ]
        # For this pair oneDNN has a kernel that rounds otherwise than TensorFlow's own.
        if (mode, dtype) != ("MIN_FIRST", "quint8"):
            CALLS.append(Call("QuantizeV2", X, -1.1, 2.0, T=dtype, mode=mode).where(then=as_integers, gradient=False))
BY_COLUMN = {"mode": "SCALED", "narrow_range": True, "axis": 1}
CALLS += [
    Call("Dequantize", quantized([[-127, 5, 100]], "qint8"), LOW, HIGH, **BY_COLUMN).where(gradient=False),
    Call("QuantizeV2", X, LOW, HIGH, T="qint8", **BY_COLUMN).where(then=as_integers, gradient=False),
    Call("QuantizeV2", X, 0.0, 0.0, T="quint8").where(then=as_integers, gradient=False),
    Call("QuantizeV2", X, *RANGE[::-1], T="quint8").where(raises=True),
]
