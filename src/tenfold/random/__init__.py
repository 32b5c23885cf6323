"""Random numbers: seeded sequences, stateless functions and generators."""

from tenfold._src.ops.random.bounded_normal import stateless_parameterized_truncated_normal
from tenfold._src.ops.random.candidates import (
    all_candidate_sampler,
    fixed_unigram_candidate_sampler,
    log_uniform_candidate_sampler,
    uniform_candidate_sampler,
)
from tenfold._src.ops.random.choices import categorical, shuffle, stateless_categorical
from tenfold._src.ops.random.counts import poisson, stateless_binomial, stateless_poisson
from tenfold._src.ops.random.gamma import gamma, stateless_gamma
from tenfold._src.ops.random.normal import normal, stateless_normal, stateless_truncated_normal, truncated_normal
from tenfold._src.ops.random.streams import Algorithm, set_seed
from tenfold._src.ops.random.uniform import fold_in, split, stateless_uniform, uniform
from tenfold._src.state.random_generator import Generator, create_rng_state, get_global_generator, set_global_generator
from tenfold.random import experimental

__all__ = [
    "Algorithm",
    "Generator",
    "all_candidate_sampler",
    "categorical",
    "create_rng_state",
    "experimental",
    "fixed_unigram_candidate_sampler",
    "fold_in",
    "gamma",
    "get_global_generator",
    "log_uniform_candidate_sampler",
    "normal",
    "poisson",
    "set_global_generator",
    "set_seed",
    "shuffle",
    "split",
    "stateless_binomial",
    "stateless_categorical",
    "stateless_gamma",
    "stateless_normal",
    "stateless_parameterized_truncated_normal",
    "stateless_poisson",
    "stateless_truncated_normal",
    "stateless_uniform",
    "truncated_normal",
    "uniform",
    "uniform_candidate_sampler",
]
