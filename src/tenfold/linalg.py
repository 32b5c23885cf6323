"""`tf.linalg`: dense linear algebra on batches of matrices."""

from tenfold._src.lib.linalg.compound_operators import (
    LinearOperatorAdjoint as LinearOperatorAdjoint,
    LinearOperatorBlockDiag as LinearOperatorBlockDiag,
    LinearOperatorComposition as LinearOperatorComposition,
    LinearOperatorInversion as LinearOperatorInversion,
    LinearOperatorKronecker as LinearOperatorKronecker,
    LinearOperatorLowRankUpdate as LinearOperatorLowRankUpdate,
)
from tenfold._src.lib.linalg.operator import LinearOperator as LinearOperator
from tenfold._src.lib.linalg.patterned_operators import (
    LinearOperatorHouseholder as LinearOperatorHouseholder,
    LinearOperatorPermutation as LinearOperatorPermutation,
    LinearOperatorToeplitz as LinearOperatorToeplitz,
)
from tenfold._src.lib.linalg.simple_operators import (
    LinearOperatorDiag as LinearOperatorDiag,
    LinearOperatorFullMatrix as LinearOperatorFullMatrix,
    LinearOperatorIdentity as LinearOperatorIdentity,
    LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
    LinearOperatorScaledIdentity as LinearOperatorScaledIdentity,
    LinearOperatorZeros as LinearOperatorZeros,
)
from tenfold._src.ops.linalg.contraction import einsum as einsum, tensordot as tensordot
from tenfold._src.ops.linalg.decompositions import (
    eig as eig,
    eigh as eigh,
    eigvals as eigvals,
    eigvalsh as eigvalsh,
    qr as qr,
    svd as svd,
)
from tenfold._src.ops.linalg.diagonals import (
    diag as diag,
    diag_part as diag_part,
    set_diag as set_diag,
    tensor_diag as tensor_diag,
    tensor_diag_part as tensor_diag_part,
    trace as trace,
)
from tenfold._src.ops.linalg.exponential import expm as expm
from tenfold._src.ops.linalg.from_lu import (
    lu_matrix_inverse as lu_matrix_inverse,
    lu_reconstruct as lu_reconstruct,
    lu_solve as lu_solve,
)
from tenfold._src.ops.linalg.least_squares import lstsq as lstsq, matrix_rank as matrix_rank, pinv as pinv
from tenfold._src.ops.linalg.matrices import (
    adjoint as adjoint,
    band_part as band_part,
    eye as eye,
    matrix_transpose as matrix_transpose,
)
from tenfold._src.ops.linalg.norms import norm as norm, normalize as normalize
from tenfold._src.ops.linalg.products import cross as cross, matvec as matvec
from tenfold._src.ops.linalg.solving import (
    det as det,
    inv as inv,
    logdet as logdet,
    lu as lu,
    slogdet as slogdet,
    solve as solve,
)
from tenfold._src.ops.linalg.square_root import logm as logm, sqrtm as sqrtm
from tenfold._src.ops.linalg.triangular import (
    cholesky as cholesky,
    cholesky_solve as cholesky_solve,
    triangular_solve as triangular_solve,
)
from tenfold._src.ops.linalg.tridiagonal import (
    tridiagonal_matmul as tridiagonal_matmul,
    tridiagonal_solve as tridiagonal_solve,
)
from tenfold._src.ops.math.clipping import global_norm as global_norm
from tenfold._src.ops.math.formulas import l2_normalize as l2_normalize
from tenfold._src.ops.math.matmul import matmul as matmul
