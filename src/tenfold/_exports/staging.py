"""Top-level names."""

from tenfold.staging.function import function, vectorized_map
from tenfold.transforms import branch_gradient as _branch_gradient
from tenfold.transforms import loop_gradient as _loop_gradient
from tenfold.transforms.custom_gradient import custom_gradient, grad_pass_through, recompute_grad
