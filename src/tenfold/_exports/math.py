"""Top-level names."""

from tenfold import bitwise, math
from tenfold.ops.arithmetic import realdiv, truncatediv, truncatemod
from tenfold.ops.casting import bitcast
from tenfold.ops.clipping import clip_by_global_norm, clip_by_norm, clip_by_value, saturate_cast
from tenfold.ops.complex import complex_ as complex
from tenfold.ops.counting import histogram_fixed_width, histogram_fixed_width_bins
from tenfold.ops.cumulative import cumsum
from tenfold.ops.elementary import exp, floor, sigmoid, sqrt, square, tanh
from tenfold.ops.elementary import round_ as round
from tenfold.ops.formulas import scalar_mul
from tenfold.ops.reduction import reduce_all, reduce_any, reduce_logsumexp, reduce_max, reduce_min
from tenfold.ops.searching import searchsorted
from tenfold.ops.sorting import argmax, argmin, argsort, sort
from tenfold.ops.trigonometry import acos, acosh, asin, asinh, atan, atan2, atanh, cos, cosh, sin, sinh, tan
