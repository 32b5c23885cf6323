"""Elementwise functions, reductions, scans and segment operations."""

from tenfold._src.ops.math import arithmetic as _arithmetic, elementary as _elementary
from tenfold._src.ops.math.arithmetic import (
    add as add,
    add_n as add_n,
    divide as divide,
    floordiv as floordiv,
    floormod as floormod,
    log as log,
    maximum as maximum,
    minimum as minimum,
    multiply as multiply,
    negative as negative,
    sign as sign,
    subtract as subtract,
    truediv as truediv,
)
from tenfold._src.ops.math.bessel import (
    bessel_i0 as bessel_i0,
    bessel_i0e as bessel_i0e,
    bessel_i1 as bessel_i1,
    bessel_i1e as bessel_i1e,
)
from tenfold._src.ops.math.casting import conj as conj
from tenfold._src.ops.math.complex import angle as angle, imag as imag, real as real
from tenfold._src.ops.math.counting import (
    bincount as bincount,
    confusion_matrix as confusion_matrix,
    count_nonzero as count_nonzero,
    zero_fraction as zero_fraction,
)
from tenfold._src.ops.math.cumulative import (
    cumprod as cumprod,
    cumsum as cumsum,
    cumulative_logsumexp as cumulative_logsumexp,
)
from tenfold._src.ops.math.elementary import (
    ceil as ceil,
    exp as exp,
    expm1 as expm1,
    floor as floor,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    log1p as log1p,
    log_sigmoid as log_sigmoid,
    nextafter as nextafter,
    reciprocal as reciprocal,
    rint as rint,
    rsqrt as rsqrt,
    sigmoid as sigmoid,
    softplus as softplus,
    softsign as softsign,
    sqrt as sqrt,
    square as square,
    tanh as tanh,
)
from tenfold._src.ops.math.formulas import (
    accumulate_n as accumulate_n,
    l2_normalize as l2_normalize,
    polyval as polyval,
    scalar_mul as scalar_mul,
    squared_difference as squared_difference,
)
from tenfold._src.ops.math.guarded import (
    divide_no_nan as divide_no_nan,
    multiply_no_nan as multiply_no_nan,
    reciprocal_no_nan as reciprocal_no_nan,
    xdivy as xdivy,
    xlog1py as xlog1py,
    xlogy as xlogy,
)
from tenfold._src.ops.math.logic import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    not_equal as not_equal,
)
from tenfold._src.ops.math.reduction import (
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_euclidean_norm as reduce_euclidean_norm,
    reduce_logsumexp as reduce_logsumexp,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_std as reduce_std,
    reduce_sum as reduce_sum,
    reduce_variance as reduce_variance,
)
from tenfold._src.ops.math.searching import (
    in_top_k as in_top_k,
    invert_permutation as invert_permutation,
    is_non_decreasing as is_non_decreasing,
    is_strictly_increasing as is_strictly_increasing,
)
from tenfold._src.ops.math.segments import (
    segment_max as segment_max,
    segment_mean as segment_mean,
    segment_min as segment_min,
    segment_prod as segment_prod,
    segment_sum as segment_sum,
    unsorted_segment_max as unsorted_segment_max,
    unsorted_segment_mean as unsorted_segment_mean,
    unsorted_segment_min as unsorted_segment_min,
    unsorted_segment_prod as unsorted_segment_prod,
    unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
    unsorted_segment_sum as unsorted_segment_sum,
)
from tenfold._src.ops.math.sorting import (
    approx_max_k as approx_max_k,
    approx_min_k as approx_min_k,
    argmax as argmax,
    argmin as argmin,
    top_k as top_k,
)
from tenfold._src.ops.math.special import (
    betainc as betainc,
    digamma as digamma,
    erf as erf,
    erfc as erfc,
    erfcinv as erfcinv,
    erfinv as erfinv,
    igamma as igamma,
    igammac as igammac,
    lbeta as lbeta,
    lgamma as lgamma,
    ndtri as ndtri,
    polygamma as polygamma,
    zeta as zeta,
)
from tenfold._src.ops.math.trigonometry import (
    acos as acos,
    acosh as acosh,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    cos as cos,
    cosh as cosh,
    sin as sin,
    sinh as sinh,
    tan as tan,
)
from tenfold._src.ops.nn.softmax import log_softmax as log_softmax, softmax as softmax
from tenfold._src.ops.random.sobol import sobol_sample as sobol_sample
from tenfold.math import special as special

abs = _arithmetic.abs_
mod = floormod
pow = _arithmetic.pow_
round = _elementary.round_
