import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call

X, Y = floats([[0.3, -0.7, 1.5], [-2.5, 0.9, 0.1]]), floats([0.5, -1.25, 2])
UNIT, POSITIVE = floats([0.1, 0.45, 0.8]), floats([1.2, 2.5, 4])
ODD = floats([0, -1.5, np.inf, np.nan, 2.5])
Z = np.array([1 + 2j, -0.5 + 1j, 3 - 1j], np.complex64)
WHOLE, DIVISORS = ints([7, -7, 9, -2]), ints([2, 2, -4, -3])
BESSELS = ("I0", "I1", "I0e", "I1e", "J0", "J1", "K0", "K1", "K0e", "K1e", "Y0", "Y1")
FLAGS = np.array([True, False])
# TensorFlow has lost its kernel, and older models hold it.
IN_GRAPHS = ["AccumulateNV2"]


def each(names, *inputs, **attributes):
    return [Call(name, *inputs, **attributes) for name in names.split()]


CALLS = [
    *each("Add AddV2 Sub Mul Div RealDiv FloorDiv FloorMod Mod TruncateMod TruncateDiv Maximum Minimum Atan2", X, Y),
    *each("SquaredDifference NextAfter Less LessEqual Greater GreaterEqual Equal NotEqual Complex", X, Y),
    *each("Div FloorDiv FloorMod Mod TruncateMod TruncateDiv BitwiseAnd BitwiseOr BitwiseXor", WHOLE, DIVISORS),
    *each("LeftShift RightShift", WHOLE, ints([1, 2, 40, -1])),
    *each("Invert PopulationCount Round", WHOLE),
    Call("PopulationCount", ints([0, 255, 6], "uint8")),
    Call("Div", WHOLE, ints(0)).where(raises=True),
    Call("Add", np.array([b"a", b"b"], object), "c"),
    *each("MulNoNan DivNoNan Xdivy Xlogy Xlog1py", floats([0, 2, 3]), POSITIVE),
    *each("Pow Igamma Igammac IgammaGradA Zeta", POSITIVE, UNIT),
    Call("Polygamma", [1.0, 2.0, 3.0], POSITIVE),
    Call("Betainc", POSITIVE, POSITIVE + 1, UNIT),
    *each("Neg Abs Sign Square Reciprocal Inv Exp Expm1 Tanh Sigmoid Softplus Softsign Floor Ceil Round Rint", X),
    *each("Sin Cos Tan Atan Sinh Cosh Asinh Erf Erfc Dawsn FresnelSin FresnelCos", Y),
    *each("Sqrt Rsqrt Log Log1p Acosh Lgamma Digamma Expint Spence", POSITIVE),
    *[Call(f"Bessel{kind}", POSITIVE) for kind in BESSELS],
    *each("Asin Acos Atanh Erfinv Ndtri", UNIT),
    *each("IsNan IsInf IsFinite", ODD),
    *each("Real Imag Angle Conj ComplexAbs", Z),
    # TensorFlow's gradients of these two are not their derivatives.
    Call("Sign", Z).where(gradient=False),
    Call("SquaredDifference", Z, Z[::-1].copy()).where(gradient=False),
    *each("TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad", Z, Z[::-1].copy()),
    *each("TanhGrad SigmoidGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad SoftplusGrad SoftsignGrad", UNIT, Y),
    *each("LogicalAnd LogicalOr", FLAGS, FLAGS[:, None]),
    Call("LogicalNot", FLAGS),
    Call("AddN", [X, X * 2, X * X]),
    *each("Equal NotEqual", X, normal(2), incompatible_shape_error=False),
    *each("Equal NotEqual", X, X[0], incompatible_shape_error=False),
    Call("Equal", X, normal(2)).where(raises=True),
    Call("ApproximateEqual", floats([1, 2, 3]), floats([1.25, 2.5, 4]), tolerance=0.5),
    Call("Select", FLAGS, X, -X),
    Call("Select", X > 0, X, -X),
    Call("Select", np.array(True), X, -X),
    Call("Select", X > 0, X, Y).where(raises=True),
    Call("SelectV2", FLAGS[:, None], X, Y),
    Call("ClipByValue", X, -0.5, 1.0),
    Call("ClipByValue", X, -abs(X[::-1]), abs(X[::-1])),
    Call("ClipByValue", Y, 1.0, -1.0),
    Call("ClipByValue", Z, np.complex64(0), np.complex64(2 + 1j)),
    Call("Cast", X, DstT="int32"),
    Call("Cast", Z, DstT="float64"),
    Call("Cast", floats([1.00781, -3.999, np.inf, np.nan]), DstT="bfloat16", Truncate=True).where(
        then=lambda tf, y: tf.cast(y, "float32")
    ),
    Call("Cast", floats([1.0009, -3.9999]), DstT="float16", Truncate=True).where(
        then=lambda tf, y: tf.cast(y, "float32")
    ),
    Call("Bitcast", X, type="uint8"),
]
