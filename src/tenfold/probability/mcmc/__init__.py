"""`tfp.mcmc`: Markov chain Monte Carlo."""

from tenfold.probability.mcmc import transformed_kernel
from tenfold.probability.mcmc._adaptation import DualAveragingStepSizeAdaptation, SimpleStepSizeAdaptation
from tenfold.probability.mcmc._chain import CheckpointableStatesAndTrace, StatesAndTrace, sample_chain
from tenfold.probability.mcmc._diagnostics import effective_sample_size, potential_scale_reduction
from tenfold.probability.mcmc._hamiltonian import HamiltonianMonteCarlo, UncalibratedHamiltonianMonteCarlo
from tenfold.probability.mcmc._kernel import TransitionKernel
from tenfold.probability.mcmc._metropolis import (
    MetropolisHastings,
    RandomWalkMetropolis,
    UncalibratedRandomWalk,
    random_walk_normal_fn,
    random_walk_uniform_fn,
)
from tenfold.probability.mcmc.transformed_kernel import TransformedTransitionKernel

__all__ = [
    "CheckpointableStatesAndTrace",
    "DualAveragingStepSizeAdaptation",
    "HamiltonianMonteCarlo",
    "MetropolisHastings",
    "RandomWalkMetropolis",
    "SimpleStepSizeAdaptation",
    "StatesAndTrace",
    "TransformedTransitionKernel",
    "TransitionKernel",
    "UncalibratedHamiltonianMonteCarlo",
    "UncalibratedRandomWalk",
    "effective_sample_size",
    "potential_scale_reduction",
    "random_walk_normal_fn",
    "random_walk_uniform_fn",
    "sample_chain",
    "transformed_kernel",
]
