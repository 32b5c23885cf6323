"""`tf.compat.v1.distributions`: the few that TensorFlow 1 had, from `tenfold.probability`."""

from tenfold._compat.former_distributions import (
    Beta as Beta,
    Categorical as Categorical,
    Dirichlet as Dirichlet,
    Exponential as Exponential,
    Gamma as Gamma,
    Laplace as Laplace,
    Normal as Normal,
)
from tenfold._compat.namespaces import publish as _publish
from tenfold.probability.distributions import (
    FULLY_REPARAMETERIZED as FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED as NOT_REPARAMETERIZED,
    Bernoulli as Bernoulli,
    Distribution as Distribution,
    Multinomial as Multinomial,
    RegisterKL as RegisterKL,
    StudentT as StudentT,
    Uniform as Uniform,
    kl_divergence as kl_divergence,
)

_publish(__name__)
