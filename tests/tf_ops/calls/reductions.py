import numpy as np
from op_table.sample import floats, ints, normal
from tf_ops.call import Call

X = normal(2, 3, 2)
Z = (normal(2, 2, 3) + 1j * normal(2, 2, 3)[::-1]).astype(np.complex64)
NO_AXES = np.zeros(0, np.int32)
SCANS = ("Cumsum", "Cumprod", "CumulativeLogsumexp")

CALLS = [
    *[Call(op, X, [0, -1]) for op in ("Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm")],
    *[Call(op, X, NO_AXES) for op in ("Sum", "Max", "EuclideanNorm")],
    Call("Sum", X, ints([1]), keep_dims=True),
    Call("Mean", X, ints(2, "int64")),
    Call("Sum", X, [0, 0]).where(raises=True),
    Call("Sum", X, 3).where(raises=True),
    Call("Mean", ints([[1, 2], [-3, -4]]), 1),
    Call("All", X > 0, 1, keep_dims=True),
    Call("Any", X > 0, [0, 2]),
    *[Call(op, X, 1) for op in SCANS],
    *[Call(op, X, ints(-1), exclusive=True, reverse=True).where(gradient=False) for op in SCANS],
    Call("ArgMax", X, 1),
    Call("ArgMax", X, ints(0), output_type="int16"),
    Call("ArgMin", X, -1, output_type="int32"),
    Call("Range", ints(1), ints(8), 3),
    Call("Range", floats(1), floats(0), -0.3),
    Call("Range", ints(1), ints(8), 0).where(raises=True),
    Call("LinSpace", floats(1), floats(2), 4),
    Call("LinSpace", floats(1), floats(2), ints(1)),
    Call("MatMul", normal(3, 2), normal(4, 3), transpose_a=True, transpose_b=True),
    Call("MatMul", Z[0], Z[1], transpose_b=True),
    Call("MatMul", X, normal(2, 2)).where(raises=True),
    Call("SparseMatMul", normal(2, 3), normal(2, 3), transpose_b=True, a_is_sparse=True),
    Call("BatchMatMul", Z, Z, adj_x=True),
    Call("BatchMatMulV2", X, normal(4, 2), adj_y=True),
    Call("BatchMatMulV3", ints([[[100, 100]]], "int8"), ints([[[100], [-3]]], "int8"), Tout="int32"),
]
