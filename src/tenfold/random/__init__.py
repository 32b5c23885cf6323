"""Random numbers: seeded sequences, stateless functions and generators."""

from tenfold.ops.random.normal import normal, stateless_normal, stateless_truncated_normal, truncated_normal
from tenfold.ops.random.streams import Algorithm, set_seed
from tenfold.ops.random.uniform import fold_in, split, stateless_uniform, uniform

__all__ = [
    "Algorithm",
    "fold_in",
    "normal",
    "set_seed",
    "split",
    "stateless_normal",
    "stateless_truncated_normal",
    "stateless_uniform",
    "truncated_normal",
    "uniform",
]
