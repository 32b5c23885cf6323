"""The older names of parts of `tf.random`, and `stateless_shuffle`."""

from tenfold._src.ops.random.choices import stateless_shuffle
from tenfold._src.ops.random.streams import Algorithm
from tenfold._src.ops.random.uniform import fold_in as stateless_fold_in
from tenfold._src.ops.random.uniform import split as stateless_split
from tenfold._src.state.random_generator import Generator, create_rng_state, get_global_generator, set_global_generator

__all__ = [
    "Algorithm",
    "Generator",
    "create_rng_state",
    "get_global_generator",
    "set_global_generator",
    "stateless_fold_in",
    "stateless_shuffle",
    "stateless_split",
]
