"""Random numbers: seeded sequences, stateless functions and generators."""

from tenfold._src.ops.random.bounded_normal import (
    stateless_parameterized_truncated_normal as stateless_parameterized_truncated_normal,
)
from tenfold._src.ops.random.candidates import (
    all_candidate_sampler as all_candidate_sampler,
    fixed_unigram_candidate_sampler as fixed_unigram_candidate_sampler,
    log_uniform_candidate_sampler as log_uniform_candidate_sampler,
    uniform_candidate_sampler as uniform_candidate_sampler,
)
from tenfold._src.ops.random.choices import (
    categorical as categorical,
    shuffle as shuffle,
    stateless_categorical as stateless_categorical,
)
from tenfold._src.ops.random.counts import (
    poisson as poisson,
    stateless_binomial as stateless_binomial,
    stateless_poisson as stateless_poisson,
)
from tenfold._src.ops.random.gamma import gamma as gamma, stateless_gamma as stateless_gamma
from tenfold._src.ops.random.normal import (
    normal as normal,
    stateless_normal as stateless_normal,
    stateless_truncated_normal as stateless_truncated_normal,
    truncated_normal as truncated_normal,
)
from tenfold._src.ops.random.streams import Algorithm as Algorithm, set_seed as set_seed
from tenfold._src.ops.random.uniform import (
    fold_in as fold_in,
    split as split,
    stateless_uniform as stateless_uniform,
    uniform as uniform,
)
from tenfold._src.state.random_generator import (
    Generator as Generator,
    create_rng_state as create_rng_state,
    get_global_generator as get_global_generator,
    set_global_generator as set_global_generator,
)
from tenfold.random import experimental as experimental
