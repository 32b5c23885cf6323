"""`tfp.math`: gradients, minimisation, and functions for working in log space."""

from tenfold.probability.math._gradient import value_and_gradient
from tenfold.probability.math._helpers import (
    clip_by_value_preserve_gradient,
    fill_triangular,
    fill_triangular_inverse,
    log1mexp,
    log_add_exp,
    log_cosh,
    log_sub_exp,
    reduce_logmeanexp,
    softplus_inverse,
)
from tenfold.probability.math._minimize import MinimizeTraceableQuantities, minimize

__all__ = [
    "MinimizeTraceableQuantities",
    "clip_by_value_preserve_gradient",
    "fill_triangular",
    "fill_triangular_inverse",
    "log1mexp",
    "log_add_exp",
    "log_cosh",
    "log_sub_exp",
    "minimize",
    "reduce_logmeanexp",
    "softplus_inverse",
    "value_and_gradient",
]
