"""`tf.compat.v1.distributions`: the few that TensorFlow 1 had."""

from tenfold._compat.namespaces import publish as _publish
from tenfold._src.v1.distributions.base import (
    FULLY_REPARAMETERIZED as FULLY_REPARAMETERIZED,
    NOT_REPARAMETERIZED as NOT_REPARAMETERIZED,
    Distribution as Distribution,
    RegisterKL as RegisterKL,
    ReparameterizationType as ReparameterizationType,
    kl_divergence as kl_divergence,
)
from tenfold._src.v1.distributions.continuous import (
    Exponential as Exponential,
    Gamma as Gamma,
    Laplace as Laplace,
    Normal as Normal,
    StudentT as StudentT,
    Uniform as Uniform,
)
from tenfold._src.v1.distributions.discrete import (
    Bernoulli as Bernoulli,
    Categorical as Categorical,
    DirichletMultinomial as DirichletMultinomial,
    Multinomial as Multinomial,
)
from tenfold._src.v1.distributions.proportions import Beta as Beta, Dirichlet as Dirichlet

_publish(__name__)
