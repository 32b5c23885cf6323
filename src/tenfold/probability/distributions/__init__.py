"""`tfp.distributions`: probability distributions."""

from tenfold.probability.distributions._distribution import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    ReparameterizationType,
)
from tenfold.probability.distributions._independent import Independent, Sample
from tenfold.probability.distributions._kl import RegisterKL, kl_divergence
from tenfold.probability.distributions._location_scale import Cauchy, Gumbel, Laplace, Logistic, Normal
from tenfold.probability.distributions._multivariate_normal import (
    MultivariateNormalDiag,
    MultivariateNormalFullCovariance,
    MultivariateNormalLinearOperator,
    MultivariateNormalTriL,
)
from tenfold.probability.distributions._state_space import LinearGaussianStateSpaceModel
from tenfold.probability.distributions._transformed import TransformedDistribution

__all__ = [
    "FULLY_REPARAMETERIZED",
    "NOT_REPARAMETERIZED",
    "Cauchy",
    "Distribution",
    "Gumbel",
    "Independent",
    "Laplace",
    "LinearGaussianStateSpaceModel",
    "Logistic",
    "MultivariateNormalDiag",
    "MultivariateNormalFullCovariance",
    "MultivariateNormalLinearOperator",
    "MultivariateNormalTriL",
    "Normal",
    "RegisterKL",
    "ReparameterizationType",
    "Sample",
    "TransformedDistribution",
    "kl_divergence",
]
