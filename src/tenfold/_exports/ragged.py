"""Top-level names."""

from tenfold import ragged, sets, sparse
from tenfold.ops.ragged import functions as _functions
from tenfold.ops.ragged import reducing as _reducing
from tenfold.ops.ragged.ragged_tensor import RaggedTensor
from tenfold.ops.ragged.spec import RaggedTensorSpec
from tenfold.ops.sparse.sparse_tensor import SparseTensor, SparseTensorSpec
