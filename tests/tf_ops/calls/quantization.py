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
