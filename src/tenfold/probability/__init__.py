"""TensorFlow Probability's names and signatures, written on tenfold's public API alone.

The alias serves this package as `tensorflow_probability`. Staging treats it as it treats any installed library: its
functions, and the user's functions that they call back, are converted, and what they read of their objects is guarded.
"""

import sys as _sys

from tenfold.probability import bijectors, distributions, math, mcmc, optimizer, random, stats, sts, util, vi
from tenfold.probability._namespaces import VERSION as __version__, publish as _publish

__all__ = [
    "__version__",
    "bijectors",
    "distributions",
    "math",
    "mcmc",
    "optimizer",
    "random",
    "stats",
    "sts",
    "util",
    "vi",
]

# This comes last, once every namespace has been imported.
_publish(_sys.modules[__name__])
