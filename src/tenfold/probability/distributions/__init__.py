"""`tfp.distributions`: probability distributions."""

from tenfold.probability.distributions._bounded import Deterministic, TruncatedNormal, Uniform
from tenfold.probability.distributions._categorical import Categorical, Multinomial, OneHotCategorical
from tenfold.probability.distributions._counts import Bernoulli, Binomial, Geometric, NegativeBinomial, Poisson
from tenfold.probability.distributions._distribution import (
    FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED,
    Distribution,
    ReparameterizationType,
)
from tenfold.probability.distributions._gamma import Chi2, Exponential, Gamma, InverseGamma
from tenfold.probability.distributions._half_line import HalfCauchy, HalfNormal, LogNormal, Weibull
from tenfold.probability.distributions._independent import Independent, Sample
from tenfold.probability.distributions._joint import JointDistribution
from tenfold.probability.distributions._joint_coroutine import (
    JointDistributionCoroutine,
    JointDistributionCoroutineAutoBatched,
)
from tenfold.probability.distributions._joint_models import (
    JointDistributionNamed,
    JointDistributionNamedAutoBatched,
    JointDistributionSequential,
    JointDistributionSequentialAutoBatched,
)
from tenfold.probability.distributions._kl import RegisterKL, kl_divergence
from tenfold.probability.distributions._location_scale import Cauchy, Gumbel, Laplace, Logistic, Normal
from tenfold.probability.distributions._mixture import Mixture, MixtureSameFamily
from tenfold.probability.distributions._multivariate_normal import (
    MultivariateNormalDiag,
    MultivariateNormalFullCovariance,
    MultivariateNormalLinearOperator,
    MultivariateNormalTriL,
)
from tenfold.probability.distributions._proportions import Beta, Dirichlet
from tenfold.probability.distributions._state_space import LinearGaussianStateSpaceModel
from tenfold.probability.distributions._student import StudentT
from tenfold.probability.distributions._transformed import TransformedDistribution

__all__ = [
    "FULLY_REPARAMETERIZED",
    "NOT_REPARAMETERIZED",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Chi2",
    "Deterministic",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "Gamma",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "InverseGamma",
    "JointDistribution",
    "JointDistributionCoroutine",
    "JointDistributionCoroutineAutoBatched",
    "JointDistributionNamed",
    "JointDistributionNamedAutoBatched",
    "JointDistributionSequential",
    "JointDistributionSequentialAutoBatched",
    "Laplace",
    "LinearGaussianStateSpaceModel",
    "LogNormal",
    "Logistic",
    "Mixture",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormalDiag",
    "MultivariateNormalFullCovariance",
    "MultivariateNormalLinearOperator",
    "MultivariateNormalTriL",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "Poisson",
    "RegisterKL",
    "ReparameterizationType",
    "Sample",
    "StudentT",
    "TransformedDistribution",
    "TruncatedNormal",
    "Uniform",
    "Weibull",
    "kl_divergence",
]
