"""`tfp.vi`: variational inference."""

from tenfold.probability.vi._divergences import (
    amari_alpha,
    jeffreys,
    kl_forward,
    kl_reverse,
    pearson,
    squared_hellinger,
    total_variation,
)
from tenfold.probability.vi._fitting import GradientEstimators, fit_surrogate_posterior, monte_carlo_variational_loss

__all__ = [
    "GradientEstimators",
    "amari_alpha",
    "fit_surrogate_posterior",
    "jeffreys",
    "kl_forward",
    "kl_reverse",
    "monte_carlo_variational_loss",
    "pearson",
    "squared_hellinger",
    "total_variation",
]
