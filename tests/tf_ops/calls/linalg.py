import numpy as np
from op_table.sample import normal
from tf_ops.call import Call

SQUARE, TALL, RHS = normal(2, 3, 3) + 3 * np.eye(3), normal(4, 3), normal(2, 3, 2).astype(np.float64)
POSITIVE, COMPLEX = SQUARE @ SQUARE.swapaxes(1, 2), SQUARE + 1j * normal(3, 3)


def magnitudes(tf, results):
    """Vectors may differ in sign."""
    return [tf.abs(each) for each in results]


# TensorFlow has retired this op, which its old graphs hold.
IN_GRAPHS = ["MatrixExponential"]

CALLS = [
    Call("Einsum", [normal(2, 1, 3), normal(3, 3)], equation="...j,jk->k..."),
    Call("Einsum", [normal(2, 3), normal(3)], equation="ij,j->iji"),
    Call("Einsum", [normal(2, 1, 3)], equation="i...j->jij...i"),
    Call("Cross", normal(2, 3), normal(3, 3)[1:]),
    Call("Diag", normal(2, 2)),
    Call("DiagPart", normal(2, 2, 2, 2)),
    Call("MatrixBandPart", TALL, 1, np.array(0, np.int64)),
    Call("MatrixDiag", normal(2, 2)),
    Call("MatrixDiagPart", TALL),
    Call("MatrixSetDiag", TALL, normal(3)),
    Call("MatrixDiagV2", normal(3, 3), [-1, 1], -1, -1, 9.0).where(gradient=False),
    Call("MatrixDiagV3", normal(3, 3), [-1, 1], 4, 3, 9.0, align="LEFT_RIGHT"),
    Call("MatrixDiagPartV2", TALL, [-2, 1], 9.0).where(gradient=False),
    Call("MatrixDiagPartV3", TALL, np.array([-2, 1], np.int32), 9.0),
    Call("MatrixSetDiagV2", TALL, normal(4, 3), [-2, 1]).where(gradient=False),
    Call("MatrixSetDiagV3", TALL, normal(4, 3), [-2, 1], align="RIGHT_RIGHT"),
    *(Call(op, POSITIVE) for op in ["Cholesky", "MatrixDeterminant", "LogMatrixDeterminant", "MatrixSquareRoot"]),
    Call("MatrixLogarithm", COMPLEX),
    Call("MatrixInverse", COMPLEX, adjoint=True),
    Call("MatrixInverse", np.zeros((2, 2))).where(raises=True),
    Call("MatrixSolve", SQUARE, RHS, adjoint=True),
    Call("MatrixTriangularSolve", SQUARE[0], RHS, lower=False, adjoint=True),
    *(Call("MatrixSolveLs", TALL, normal(4, 2), 0.5, fast=fast) for fast in (True, False)),
    Call("TridiagonalSolve", SQUARE, RHS),
    Call("BandedTriangularSolve", SQUARE, RHS, lower=False, adjoint=True),
    Call("TridiagonalMatMul", *normal(3, 2, 1, 3).astype(np.float64), RHS),
    Call("Lu", normal(2, 3, 3), output_idx_type="int64"),
    Call("Qr", TALL),
    Call("Qr", TALL, full_matrices=True).where(gradient=False),
    Call("Svd", TALL).where(then=magnitudes),
    Call("Svd", COMPLEX, compute_uv=False).where(then=magnitudes, outputs=[0]),
    Call("SelfAdjointEigV2", POSITIVE).where(then=magnitudes),
    Call("SelfAdjointEigV2", POSITIVE, compute_v=False).where(outputs=[0]),
    Call("Eig", SQUARE, Tout="complex128").where(then=magnitudes, gradient=False),
    Call("Eig", SQUARE, Tout="complex128", compute_v=False).where(then=magnitudes, outputs=[0], gradient=False),
]
