"""The older names of parts of `tf.random`, and `stateless_shuffle`."""

from tenfold._src.ops.random import uniform as _uniform
from tenfold._src.ops.random.choices import stateless_shuffle as stateless_shuffle
from tenfold._src.ops.random.streams import Algorithm as Algorithm
from tenfold._src.state.random_generator import (
    Generator as Generator,
    create_rng_state as create_rng_state,
    get_global_generator as get_global_generator,
    set_global_generator as set_global_generator,
)

stateless_fold_in = _uniform.fold_in
stateless_split = _uniform.split
