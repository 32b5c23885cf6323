"""`tf.linalg`: dense linear algebra on batches of matrices."""

from tenfold._src.lib.linalg.compound_operators import (
    LinearOperatorAdjoint,
    LinearOperatorBlockDiag,
    LinearOperatorComposition,
    LinearOperatorInversion,
    LinearOperatorKronecker,
    LinearOperatorLowRankUpdate,
)
from tenfold._src.lib.linalg.operator import LinearOperator
from tenfold._src.lib.linalg.patterned_operators import (
    LinearOperatorHouseholder,
    LinearOperatorPermutation,
    LinearOperatorToeplitz,
)
from tenfold._src.lib.linalg.simple_operators import (
    LinearOperatorDiag,
    LinearOperatorFullMatrix,
    LinearOperatorIdentity,
    LinearOperatorLowerTriangular,
    LinearOperatorScaledIdentity,
    LinearOperatorZeros,
)
from tenfold._src.ops.linalg.contraction import einsum, tensordot
from tenfold._src.ops.linalg.decompositions import eig, eigh, eigvals, eigvalsh, qr, svd
from tenfold._src.ops.linalg.diagonals import diag, diag_part, set_diag, tensor_diag, tensor_diag_part, trace
from tenfold._src.ops.linalg.exponential import expm
from tenfold._src.ops.linalg.from_lu import lu_matrix_inverse, lu_reconstruct, lu_solve
from tenfold._src.ops.linalg.least_squares import lstsq, matrix_rank, pinv
from tenfold._src.ops.linalg.matrices import adjoint, band_part, eye, matrix_transpose
from tenfold._src.ops.linalg.norms import norm, normalize
from tenfold._src.ops.linalg.products import cross, matvec
from tenfold._src.ops.linalg.solving import det, inv, logdet, lu, slogdet, solve
from tenfold._src.ops.linalg.square_root import logm, sqrtm
from tenfold._src.ops.linalg.triangular import cholesky, cholesky_solve, triangular_solve
from tenfold._src.ops.linalg.tridiagonal import tridiagonal_matmul, tridiagonal_solve
from tenfold._src.ops.math.clipping import global_norm
from tenfold._src.ops.math.formulas import l2_normalize
from tenfold._src.ops.math.matmul import matmul

__all__ = [
    "LinearOperator",
    "LinearOperatorAdjoint",
    "LinearOperatorBlockDiag",
    "LinearOperatorComposition",
    "LinearOperatorDiag",
    "LinearOperatorFullMatrix",
    "LinearOperatorHouseholder",
    "LinearOperatorIdentity",
    "LinearOperatorInversion",
    "LinearOperatorKronecker",
    "LinearOperatorLowRankUpdate",
    "LinearOperatorLowerTriangular",
    "LinearOperatorPermutation",
    "LinearOperatorScaledIdentity",
    "LinearOperatorToeplitz",
    "LinearOperatorZeros",
    "adjoint",
    "band_part",
    "cholesky",
    "cholesky_solve",
    "cross",
    "det",
    "diag",
    "diag_part",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "einsum",
    "expm",
    "eye",
    "global_norm",
    "inv",
    "l2_normalize",
    "logdet",
    "logm",
    "lstsq",
    "lu",
    "lu_matrix_inverse",
    "lu_reconstruct",
    "lu_solve",
    "matmul",
    "matrix_rank",
    "matrix_transpose",
    "matvec",
    "norm",
    "normalize",
    "pinv",
    "qr",
    "set_diag",
    "slogdet",
    "solve",
    "sqrtm",
    "svd",
    "tensor_diag",
    "tensor_diag_part",
    "tensordot",
    "trace",
    "triangular_solve",
    "tridiagonal_matmul",
    "tridiagonal_solve",
]
