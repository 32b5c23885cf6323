"""Top-level names."""

from tenfold import autodiff, autograph, config
from tenfold.staging.explaining import explain
from tenfold.staging.failure import StagingError, StagingWarning
from tenfold.staging.flow.functional import case, cond, switch_case, while_loop
from tenfold.staging.flow.mapping import foldl, foldr, map_fn, scan, vectorized_map
from tenfold.staging.function import function
from tenfold.transforms import branch_gradient as _branch_gradient
from tenfold.transforms import loop_gradient as _loop_gradient
from tenfold.transforms.custom_gradient import custom_gradient, grad_pass_through, recompute_grad
from tenfold.transforms.host_calls import numpy_function, py_function
from tenfold.transforms.tensor_array import TensorArray, TensorArraySpec
