"""`tf.linalg`: dense linear algebra on batches of matrices."""

from tenfold._src.lib.linalg import dispatch as _dispatch  # noqa: F401  (lets functions take operators)
from tenfold._src.lib.linalg.blocks import (
    LinearOperatorBlockDiag as LinearOperatorBlockDiag,
    LinearOperatorBlockLowerTriangular as LinearOperatorBlockLowerTriangular,
)
from tenfold._src.lib.linalg.circulant import (
    LinearOperatorCirculant as LinearOperatorCirculant,
    LinearOperatorCirculant2D as LinearOperatorCirculant2D,
    LinearOperatorCirculant3D as LinearOperatorCirculant3D,
)
from tenfold._src.lib.linalg.constant import (
    LinearOperatorIdentity as LinearOperatorIdentity,
    LinearOperatorZeros as LinearOperatorZeros,
)
from tenfold._src.lib.linalg.dense import (
    LinearOperatorFullMatrix as LinearOperatorFullMatrix,
    LinearOperatorLowerTriangular as LinearOperatorLowerTriangular,
)
from tenfold._src.lib.linalg.derived import (
    LinearOperatorAdjoint as LinearOperatorAdjoint,
    LinearOperatorInversion as LinearOperatorInversion,
    LinearOperatorLowRankUpdate as LinearOperatorLowRankUpdate,
)
from tenfold._src.lib.linalg.diagonal import (
    LinearOperatorDiag as LinearOperatorDiag,
    LinearOperatorScaledIdentity as LinearOperatorScaledIdentity,
)
from tenfold._src.lib.linalg.operator import LinearOperator as LinearOperator
from tenfold._src.lib.linalg.patterned import (
    LinearOperatorHouseholder as LinearOperatorHouseholder,
    LinearOperatorPermutation as LinearOperatorPermutation,
    LinearOperatorToeplitz as LinearOperatorToeplitz,
    LinearOperatorTridiag as LinearOperatorTridiag,
)
from tenfold._src.lib.linalg.products import (
    LinearOperatorComposition as LinearOperatorComposition,
    LinearOperatorKronecker as LinearOperatorKronecker,
)
from tenfold._src.lib.linalg.solvers import eigh_tridiagonal as eigh_tridiagonal
from tenfold._src.ops.linalg.banded import banded_triangular_solve as banded_triangular_solve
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
from tenfold.linalg import experimental as experimental
