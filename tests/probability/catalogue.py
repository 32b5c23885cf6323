"""Every distribution and bijector, with arguments to try it on. It imports neither tenfold nor TensorFlow."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.stats as st
from scipy.special import expit, softmax


class Row(NamedTuple):
    """A distribution. `make(tfp, **parameters)` builds it, and `reference(**parameters)` is SciPy's.

    Each parameter has one leading batch axis of 2 or none, and SciPy is given one member of the batch at a time.
    """

    name: str
    parameters: dict
    reference: Callable
    make: Callable | None = None
    batched: tuple = ()

    def build(self, tfp, parameters):
        return self.make(tfp, **parameters) if self.make else getattr(tfp.distributions, self.kind)(**parameters)

    @property
    def kind(self):
        return self.name.partition("/")[0]

    def arrays(self, dtype=np.float64):
        return {key: np.array(value, dtype) for key, value in self.parameters.items()}

    def member(self, index):
        batched = self.batched or list(self.parameters)[:1]
        return self.reference(**{key: x[index] if key in batched else x for key, x in self.arrays().items()})

    def points(self, count=3):
        """Values in the support, of shape `[count, 2, *event]`."""
        return np.stack([self.member(index).rvs(size=count, random_state=index) for index in range(2)], 1).astype(float)


def table(probs):
    return st.rv_discrete(values=(range(len(probs)), probs))


def normal_mixture(weights, loc, scale):
    class Mixture(st.rv_continuous):
        def _pdf(self, x):
            return st.norm.pdf(np.expand_dims(x, -1), loc, scale) @ weights

        def _cdf(self, x):
            return st.norm.cdf(np.expand_dims(x, -1), loc, scale) @ weights

        def _rvs(self, size, random_state):
            chosen = random_state.choice(len(weights), size, p=weights)
            return random_state.normal(loc[chosen], scale[chosen])

        def _stats(self):
            return weights @ loc, weights @ (scale**2 + loc**2) - (weights @ loc) ** 2, None, None

    return Mixture()()


def gaussian(loc, factor):
    return st.multivariate_normal(loc, factor @ factor.T)


LOC_SCALE = {"loc": [-1.0, 2.0], "scale": 1.5}
PROBS = [[0.2, 0.5, 0.3], [0.7, 0.2, 0.1]]
LOGITS = [[0.0, 1.0, -1.0], [2.0, 0.5, 1.0]]
MEANS = [[0.0, 1.0, -1.0], [2.0, 0.5, 3.0]]
TRIANGLE = [[1.0, 0.0, 0.0], [0.5, 2.0, 0.0], [-1.0, 0.3, 0.7]]
SHAPES = [0.6, 4.5]
MIXED = {"weights": PROBS, "loc": [-2.0, 0.0, 3.0], "scale": [1.0, 0.5, 2.0]}

DISTRIBUTIONS = [
    Row("Normal", LOC_SCALE, st.norm),
    Row("Cauchy", LOC_SCALE, st.cauchy),
    Row("HalfCauchy", LOC_SCALE, st.halfcauchy),
    Row("Laplace", LOC_SCALE, st.laplace),
    Row("Logistic", LOC_SCALE, st.logistic),
    Row("Gumbel", LOC_SCALE, st.gumbel_r),
    Row("HalfNormal", {"scale": [0.5, 2.0]}, st.halfnorm),
    Row("LogNormal", {"loc": [-1.0, 2.0], "scale": 0.5}, lambda loc, scale: st.lognorm(scale, scale=np.exp(loc))),
    Row(
        "TruncatedNormal",
        {"loc": [0.0, -9.0], "scale": 1.5, "low": -1.0, "high": 2.0},
        lambda loc, scale, low, high: st.truncnorm((low - loc) / scale, (high - loc) / scale, loc, scale),
    ),
    Row("StudentT", {"df": [2.5, 9.0], "loc": 1.0, "scale": 2.0}, st.t),
    Row("Uniform", {"low": [-1.0, 2.0], "high": 3.0}, lambda low, high: st.uniform(low, high - low)),
    Row("Exponential", {"rate": [0.5, 3.0]}, lambda rate: st.expon(scale=1 / rate)),
    Row(
        "Gamma",
        {"concentration": SHAPES, "rate": 2.0},
        lambda concentration, rate: st.gamma(concentration, 0, 1 / rate),
    ),
    Row(
        "Gamma/log_rate",
        {"concentration": SHAPES, "log_rate": -1.0},
        lambda concentration, log_rate: st.gamma(concentration, 0, np.exp(-log_rate)),
    ),
    Row("Chi2", {"df": [1.0, 6.0]}, st.chi2),
    Row(
        "InverseGamma",
        {"concentration": [2.5, 6.0], "scale": 2.0},
        lambda concentration, scale: st.invgamma(concentration, 0, scale),
    ),
    Row(
        "Weibull",
        {"concentration": [1.2, 4.5], "scale": 2.0},
        lambda concentration, scale: st.weibull_min(concentration, 0, scale),
    ),
    Row(
        "Beta",
        {"concentration1": SHAPES, "concentration0": 2.0},
        lambda concentration1, concentration0: st.beta(concentration1, concentration0),
    ),
    Row("Dirichlet", {"concentration": [[0.7, 2, 3], [5, 2, 1.5]]}, lambda concentration: st.dirichlet(concentration)),
    Row("Deterministic", {"loc": [1.0, 3.0]}, lambda loc: st.binom(int(loc), 1.0)),
    Row("Bernoulli", {"probs": [0.2, 0.7]}, lambda probs: st.bernoulli(probs)),
    Row("Bernoulli/logits", {"logits": [-1.0, 2.0]}, lambda logits: st.bernoulli(expit(logits))),
    Row(
        "Binomial", {"total_count": [4, 90], "probs": 0.3}, lambda total_count, probs: st.binom(int(total_count), probs)
    ),
    Row(
        "Binomial/logits",
        {"logits": [-1.0, 2.0], "total_count": 7},
        lambda total_count, logits: st.binom(int(total_count), expit(logits)),
    ),
    Row(
        "NegativeBinomial",
        {"total_count": [2, 9], "probs": 0.35},
        lambda total_count, probs: st.nbinom(total_count, 1 - probs),
    ),
    Row("Geometric", {"probs": [0.2, 0.7]}, lambda probs: st.geom(probs, -1)),
    Row("Poisson", {"rate": [0.7, 40.5]}, lambda rate: st.poisson(rate)),
    Row("Poisson/log_rate", {"log_rate": [-0.5, 2.0]}, lambda log_rate: st.poisson(np.exp(log_rate))),
    Row("Categorical", {"probs": PROBS}, lambda probs: table(probs)()),
    Row("Categorical/logits", {"logits": LOGITS}, lambda logits: table(softmax(logits))()),
    Row("OneHotCategorical", {"logits": LOGITS}, lambda logits: st.multinomial(1, softmax(logits))),
    Row(
        "Multinomial", {"probs": PROBS, "total_count": 8}, lambda total_count, probs: st.multinomial(total_count, probs)
    ),
    Row(
        "MultivariateNormalDiag",
        {"loc": MEANS, "scale_diag": [1.0, 2.0, 0.5]},
        lambda loc, scale_diag: gaussian(loc, np.diag(scale_diag)),
    ),
    Row(
        "MultivariateNormalTriL",
        {"loc": MEANS, "scale_tril": TRIANGLE},
        lambda loc, scale_tril: gaussian(loc, scale_tril),
    ),
    Row(
        "MultivariateNormalTriL/batched_scale",
        {"scale_tril": [TRIANGLE, np.eye(3)]},
        lambda scale_tril: gaussian(None, scale_tril),
    ),
    Row(
        "MultivariateNormalFullCovariance",
        {"loc": MEANS, "root": TRIANGLE},
        lambda loc, root: gaussian(loc, root),
        lambda tfp, loc, root: tfp.distributions.MultivariateNormalFullCovariance(loc, root @ transposed(root)),
    ),
    Row(
        "Independent",
        {"loc": MEANS, "scale": 2.0},
        lambda loc, scale: gaussian(loc, scale * np.eye(3)),
        lambda tfp, loc, scale: tfp.distributions.Independent(tfp.distributions.Normal(loc, scale), 1),
    ),
    Row(
        "Sample",
        LOC_SCALE,
        lambda loc, scale: gaussian([loc] * 3, scale * np.eye(3)),
        lambda tfp, loc, scale: tfp.distributions.Sample(tfp.distributions.Normal(loc, scale), 3),
    ),
    Row(
        "MixtureSameFamily",
        MIXED,
        normal_mixture,
        lambda tfp, weights, loc, scale: tfp.distributions.MixtureSameFamily(
            tfp.distributions.Categorical(probs=weights), tfp.distributions.Normal(loc, scale)
        ),
    ),
    Row(
        "Mixture",
        MIXED,
        normal_mixture,
        lambda tfp, weights, loc, scale: tfp.distributions.Mixture(
            tfp.distributions.Categorical(probs=weights),
            [tfp.distributions.Normal(loc[k] + [0.0, 0.0], scale[k]) for k in range(3)],
        ),
    ),
    Row(
        "TransformedDistribution",
        {"loc": [-1.0, 2.0], "scale": 0.5},
        lambda loc, scale: st.lognorm(scale, scale=np.exp(loc)),
        lambda tfp, loc, scale: tfp.bijectors.Exp()(tfp.distributions.Normal(loc, scale)),
    ),
    Row(
        "TransformedDistribution/falling",
        {"scale": [-2.0, -0.5], "loc": 1.0},
        lambda loc, scale: st.gumbel_l(scale * loc, -scale),
        lambda tfp, loc, scale: tfp.bijectors.Scale(scale)(tfp.distributions.Gumbel(loc, 1.0)),
    ),
    Row(
        "TransformedDistribution/affine",
        {"loc": MEANS, "factor": TRIANGLE},
        lambda loc, factor: gaussian(loc, factor),
        lambda tfp, loc, factor: tfp.bijectors.Shift(loc)(tfp.bijectors.ScaleMatvecTriL(factor))(
            tfp.distributions.MultivariateNormalDiag(0 * factor[0])
        ),
    ),
]


def transposed(matrix):
    """Of a 3 by 3 array or tensor, by arithmetic alone."""
    return sum(np.eye(3, dtype=np.float32)[i].tolist() * matrix[i][:, None] for i in range(3))


VECTORS = [[0.3, -1.2, 0.8], [1.5, 0.1, -0.4]]
POSITIVE = np.abs(VECTORS)
SIXES = [[0.3, -1.2, 0.8, 2.0, -0.5, 1.1], [1.5, 0.1, -0.4, 0.6, 0.9, -2.0]]

# For each name, how to make it from `tfp.bijectors` and a function that makes arrays, and two inputs.
BIJECTORS = {
    **{
        name: (lambda tfb, array, name=name: getattr(tfb, name)(), VECTORS)
        for name in [
            "Identity",
            "Exp",
            "Softplus",
            "Sigmoid",
            "Tanh",
            "Softsign",
            "Reciprocal",
            "SoftmaxCentered",
            "Ascending",
        ]
    },
    "Log": (lambda tfb, array: tfb.Log(), POSITIVE),
    "Square": (lambda tfb, array: tfb.Square(), POSITIVE),
    "Power": (lambda tfb, array: tfb.Power(array(1.5)), POSITIVE),
    "Power/odd": (lambda tfb, array: tfb.Power(array(3.0)), VECTORS),
    "Softplus/hinged": (lambda tfb, array: tfb.Softplus(array(2.0), array(-1.0)), VECTORS),
    "Sigmoid/bounded": (lambda tfb, array: tfb.Sigmoid(array(-1.0), array([1.0, 2.0, 5.0])), VECTORS),
    "Shift": (lambda tfb, array: tfb.Shift(array([1.0, 2.0, 3.0])), VECTORS),
    "Scale": (lambda tfb, array: tfb.Scale(array(-2.0)), VECTORS),
    "Scale/log": (lambda tfb, array: tfb.Scale(log_scale=array([0.5, 1.0, -1.0])), VECTORS),
    "ScaleMatvecDiag": (lambda tfb, array: tfb.ScaleMatvecDiag(array([2.0, -1.0, 0.3])), VECTORS),
    "ScaleMatvecTriL": (lambda tfb, array: tfb.ScaleMatvecTriL(array(TRIANGLE)), VECTORS),
    "ScaleMatvecTriL/adjoint": (lambda tfb, array: tfb.ScaleMatvecTriL(array(TRIANGLE), adjoint=True), VECTORS),
    "ScaleMatvecLinearOperator": (
        lambda tfb, array: tfb.ScaleMatvecLinearOperator(tfb.ScaleMatvecTriL(array(TRIANGLE)).scale),
        VECTORS,
    ),
    "FillTriangular": (lambda tfb, array: tfb.FillTriangular(), SIXES),
    "FillTriangular/upper": (lambda tfb, array: tfb.FillTriangular(upper=True), SIXES),
    "FillScaleTriL": (lambda tfb, array: tfb.FillScaleTriL(diag_shift=array(1e-5)), SIXES),
    "FillScaleTriL/exp": (lambda tfb, array: tfb.FillScaleTriL(tfb.Exp(), None), SIXES),
    "TransformDiagonal": (lambda tfb, array: tfb.TransformDiagonal(tfb.Exp()), [TRIANGLE, np.eye(3)]),
    "Reshape": (lambda tfb, array: tfb.Reshape([-1, 2], [6]), SIXES),
    "Permute": (lambda tfb, array: tfb.Permute([2, 0, 1]), VECTORS),
    "Invert": (lambda tfb, array: tfb.Invert(tfb.Softplus()), POSITIVE),
    "Chain": (lambda tfb, array: tfb.Chain([tfb.Exp(), tfb.Reshape([2, 3]), tfb.Scale(array(0.5))]), SIXES),
    "Chain/empty": (lambda tfb, array: tfb.Chain([]), VECTORS),
}
