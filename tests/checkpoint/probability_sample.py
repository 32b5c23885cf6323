"""One object of each class of the first release's `tenfold.probability`, and of `tf.linalg`, made with variables.

The first release wrote `frozen/probability.zip` from this file, which TensorFlow Probability also runs:

    PYTHONPATH=RELEASE/src python tests/checkpoint/probability_sample.py tests/checkpoint/frozen/probability
"""

import contextlib
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import tenfold as tf

tf.install()
import tensorflow_probability as tfp  # noqa: E402

tfb, tfd, sts, linalg = tfp.bijectors, tfp.distributions, tfp.sts, tf.linalg
VECTOR, MATRIX = [0.3, 0.4], [[0.5, 0.0], [0.0, 0.5]]


def of(kind, *scalars, **others):
    """A maker of `kind`. It gives the arguments named in `scalars`, and those that are lists or makers, variables."""

    def made(v, value):
        return v(value) if isinstance(value, list | float) else value(v) if callable(value) else value

    return lambda v: kind(**{name: made(v, value) for name, value in (dict.fromkeys(scalars, 0.3) | others).items()})


def each(*makers):
    return lambda v: [make(v) for make in makers]


NORMAL, NORMALS = of(tfd.Normal, "loc", "scale"), of(tfd.Normal, loc=VECTOR, scale=VECTOR)
LOG_NORMAL, CLASSES = of(tfd.LogNormal, "loc", "scale"), of(tfd.Categorical, logits=VECTOR)
DIAGONAL = of(tfd.MultivariateNormalDiag, loc=VECTOR, scale_diag=VECTOR)
SINGLE = of(tfd.MultivariateNormalDiag, loc=[0.3], scale_diag=[0.3])
SHIFT, SCALE = of(tfb.Shift, "shift"), of(tfb.Scale, "scale")
SOFTPLUS = of(tfb.Softplus, "hinge_softness", "low")
FULL, DIAG = of(linalg.LinearOperatorFullMatrix, matrix=MATRIX), of(linalg.LinearOperatorDiag, diag=VECTOR)
ROW = of(linalg.LinearOperatorFullMatrix, matrix=[VECTOR])
LOWER = of(linalg.LinearOperatorLowerTriangular, tril=MATRIX)


def series(kind, *scalars, prior=DIAGONAL, **others):
    return of(kind, "observation_noise_scale", *scalars, num_timesteps=3, initial_state_prior=prior, **others)


def state_space(**matrices):
    noises = {"transition_noise": DIAGONAL, "observation_noise": SINGLE, "initial_state_prior": DIAGONAL}
    return of(tfd.LinearGaussianStateSpaceModel, num_timesteps=3, **noises, **matrices)


LEVEL = series(sts.LocalLevelStateSpaceModel, "level_scale", prior=SINGLE)
TREND = series(sts.LocalLinearTrendStateSpaceModel, "level_scale", "slope_scale")


def sequential(kind):
    return lambda v: kind([NORMAL(v), lambda x: tfd.Normal(x, 1.0), LOG_NORMAL(v)])


def named(kind):
    return lambda v: kind({"z": NORMAL(v), "y": lambda z: tfd.Normal(z, 1.0), "x": LOG_NORMAL(v)})


def coroutine(kind):
    def make(v):
        part = LOG_NORMAL(v)

        def model():
            yield kind.Root(part)

        joint = kind(model)
        joint.part = part
        return joint

    return make


class Wide(tfd.LogNormal):
    def __init__(self, loc, scale, extra):
        super().__init__(loc, scale)
        self._extra = extra


MAKERS = {
    **{
        f"{name}_{parameter}": of(getattr(tfd, name), *more, **{parameter: value})
        for name, value, *more in [
            ("Bernoulli", 0.3),
            ("Binomial", 0.3, "total_count"),
            ("Categorical", VECTOR),
            ("Geometric", 0.3),
            ("Multinomial", VECTOR, "total_count"),
            ("NegativeBinomial", 0.3, "total_count"),
            ("OneHotCategorical", VECTOR),
        ]
        for parameter in ("logits", "probs")
    },
    **{
        name: of(getattr(tfd, name), "loc", "scale")
        for name in ("Cauchy", "Gumbel", "HalfCauchy", "Laplace", "Logistic", "LogNormal", "Normal")
    },
    "Beta": of(tfd.Beta, "concentration1", "concentration0"),
    "Chi2": of(tfd.Chi2, "df"),
    "Deterministic": of(tfd.Deterministic, "loc", "atol", "rtol"),
    "Dirichlet": of(tfd.Dirichlet, concentration=VECTOR),
    "Exponential": of(tfd.Exponential, "rate"),
    "Gamma": of(tfd.Gamma, "concentration", "rate"),
    "Gamma_log_rate": of(tfd.Gamma, "concentration", "log_rate"),
    "HalfNormal": of(tfd.HalfNormal, "scale"),
    "InverseGamma": of(tfd.InverseGamma, "concentration", "scale"),
    "Poisson": of(tfd.Poisson, "rate"),
    "Poisson_log_rate": of(tfd.Poisson, "log_rate"),
    "StudentT": of(tfd.StudentT, "df", "loc", "scale"),
    "TruncatedNormal": of(tfd.TruncatedNormal, "loc", "scale", "low", high=0.9),
    "Uniform": of(tfd.Uniform, "low", high=0.9),
    "Weibull": of(tfd.Weibull, "concentration", "scale"),
    "MultivariateNormalDiag": DIAGONAL,
    "MultivariateNormalFullCovariance": of(tfd.MultivariateNormalFullCovariance, loc=VECTOR, covariance_matrix=MATRIX),
    "MultivariateNormalLinearOperator": of(tfd.MultivariateNormalLinearOperator, loc=VECTOR, scale=LOWER),
    "MultivariateNormalTriL": of(tfd.MultivariateNormalTriL, loc=VECTOR, scale_tril=MATRIX),
    "Independent": of(tfd.Independent, distribution=NORMALS, reinterpreted_batch_ndims=1),
    "Sample": of(tfd.Sample, distribution=LOG_NORMAL, sample_shape=2),
    "TransformedDistribution": of(tfd.TransformedDistribution, distribution=LOG_NORMAL, bijector=SHIFT),
    "Mixture": of(tfd.Mixture, cat=CLASSES, components=each(NORMAL, LOG_NORMAL)),
    "MixtureSameFamily": of(tfd.MixtureSameFamily, mixture_distribution=CLASSES, components_distribution=NORMALS),
    **{
        f"JointDistribution{kind}{form}": make(getattr(tfd, f"JointDistribution{kind}{form}"))
        for kind, make in {"Sequential": sequential, "Named": named, "Coroutine": coroutine}.items()
        for form in ("", "AutoBatched")
    },
    "pinned": lambda v: named(tfd.JointDistributionNamed)(v).experimental_pin(y=v(0.3)),
    "joint_of_distributions": of(tfd.JointDistributionSequential, model=each(LOG_NORMAL, DIAGONAL)),
    "pinned_without_functions": lambda v: tfd.JointDistributionNamed({"a": NORMAL(v), "b": NORMAL(v)}).experimental_pin(
        b=v(0.3)
    ),
    "subclass": of(Wide, "loc", "scale", "extra"),
    "LinearGaussianStateSpaceModel": state_space(transition_matrix=FULL, observation_matrix=ROW),
    "state_space_of_matrices": state_space(transition_matrix=MATRIX, observation_matrix=[VECTOR]),
    "LocalLevelStateSpaceModel": LEVEL,
    "LocalLinearTrendStateSpaceModel": TREND,
    "SemiLocalLinearTrendStateSpaceModel": series(
        sts.SemiLocalLinearTrendStateSpaceModel, "level_scale", "slope_mean", "slope_scale", "autoregressive_coef"
    ),
    "AutoregressiveStateSpaceModel": series(sts.AutoregressiveStateSpaceModel, "level_scale", coefficients=VECTOR),
    "SeasonalStateSpaceModel": series(sts.SeasonalStateSpaceModel, "drift_scale", num_seasons=2),
    "SmoothSeasonalStateSpaceModel": series(
        sts.SmoothSeasonalStateSpaceModel, "drift_scale", "period", frequency_multipliers=(1.0,)
    ),
    "DynamicLinearRegressionStateSpaceModel": series(
        sts.DynamicLinearRegressionStateSpaceModel, "drift_scale", design_matrix=[VECTOR] * 3
    ),
    "AdditiveStateSpaceModel": of(sts.AdditiveStateSpaceModel, "constant_offset", component_ssms=each(LEVEL, TREND)),
    "additive_with_its_own": of(
        sts.AdditiveStateSpaceModel, "observation_noise_scale", component_ssms=each(TREND), initial_state_prior=DIAGONAL
    ),
    "Shift": SHIFT,
    "Scale": SCALE,
    "Scale_log_scale": of(tfb.Scale, "log_scale"),
    "Softplus": SOFTPLUS,
    "Sigmoid": of(tfb.Sigmoid, "low", high=0.9),
    "Power": of(tfb.Power, "power"),
    "ScaleMatvecDiag": of(tfb.ScaleMatvecDiag, scale_diag=VECTOR),
    "ScaleMatvecTriL": of(tfb.ScaleMatvecTriL, scale_tril=MATRIX),
    "ScaleMatvecLinearOperator": of(tfb.ScaleMatvecLinearOperator, scale=FULL),
    "TransformDiagonal": of(tfb.TransformDiagonal, diag_bijector=SOFTPLUS),
    "FillScaleTriL": of(tfb.FillScaleTriL, "diag_shift", diag_bijector=SOFTPLUS),
    "FillScaleTriL_unshifted": of(tfb.FillScaleTriL, diag_bijector=SHIFT, diag_shift=None),
    "Invert": of(tfb.Invert, bijector=SOFTPLUS),
    "Chain": of(tfb.Chain, bijectors=each(SHIFT, of(tfb.Exp), SHIFT, SCALE)),
    "JointMap": lambda v: tfb.JointMap({"b": SHIFT(v), "a": [SHIFT(v), SCALE(v)]}),
    "called_on_a_bijector": lambda v: SHIFT(v)(SHIFT(v)(SHIFT(v))),
    "called_on_a_chain": lambda v: tfb.Chain([SHIFT(v), SHIFT(v)])(tfb.Chain([SHIFT(v), SHIFT(v)])),
    "called_on_a_chain_of_chains": lambda v: SHIFT(v)(tfb.Chain([tfb.Chain([SHIFT(v)(SHIFT(v)), SHIFT(v)])])),
    "called_on_a_distribution": lambda v: SHIFT(v)(SHIFT(v)(SHIFT(v)(NORMAL(v)))),
    "called_on_a_log_normal": lambda v: SHIFT(v)(LOG_NORMAL(v)),
    "called_on_a_vector": lambda v: SHIFT(v)(DIAGONAL(v)),
    "DeferredTensor": lambda v: tfp.util.DeferredTensor(v(0.3), tf.exp, also_track=[v(0.3), v(0.3)]),
    "deferred_by_a_bijector": lambda v: tfp.util.DeferredTensor(v(0.3), SHIFT(v)),
    "TransformedVariable": lambda v: v(0.3, SHIFT(v)),
    "list_of_variables": lambda v: tfd.Normal([v(0.3), v(0.3)], v(0.3)),
    "keras_weights": lambda v: tfb.Shift(v(0.3, is_weight=True))(tfd.Normal(v(0.3, is_weight=True), v(0.3))),
    "keras_weights_of_a_vector": lambda v: tfd.MultivariateNormalDiag(*(v(VECTOR, is_weight=True) for _ in range(2))),
    "LinearOperatorFullMatrix": FULL,
    "LinearOperatorDiag": DIAG,
    "LinearOperatorLowerTriangular": LOWER,
    "LinearOperatorScaledIdentity": of(linalg.LinearOperatorScaledIdentity, "multiplier", num_rows=2),
    "LinearOperatorHouseholder": of(linalg.LinearOperatorHouseholder, reflection_axis=VECTOR),
    "LinearOperatorToeplitz": of(linalg.LinearOperatorToeplitz, col=VECTOR, row=VECTOR),
    "LinearOperatorPermutation": lambda v: linalg.LinearOperatorPermutation(v([1, 0])),
    "LinearOperatorLowRankUpdate": of(
        linalg.LinearOperatorLowRankUpdate, base_operator=DIAG, u=MATRIX, diag_update=VECTOR, v=MATRIX
    ),
    **{
        f"LinearOperator{name}": of(getattr(linalg, f"LinearOperator{name}"), operators=each(FULL, DIAG, FULL))
        for name in ("BlockDiag", "Composition", "Kronecker")
    },
    "LinearOperatorAdjoint": of(linalg.LinearOperatorAdjoint, operator=FULL),
    "LinearOperatorInversion": of(linalg.LinearOperatorInversion, operator=FULL),
}
# Which of an object's parameters, by their number, are `TransformedVariable`s.
FORMS = {"plain": lambda n: False, "even": lambda n: n % 2 == 0, "odd": lambda n: n % 2 == 1}


def made(name, form, is_trained=False):
    """The object, and its variables in the order of their making."""
    variables = []

    def v(value, bijector=None, is_weight=False):
        value = tf.constant(value)
        if is_weight:
            parameter = tf.keras.Variable(value.numpy())
            variable = parameter.value
        elif bijector is None and not (value.dtype.is_floating and FORMS[form](len(variables))):
            parameter = variable = tf.Variable(value, trainable=value.dtype.is_floating)
        else:
            parameter = tfp.util.TransformedVariable(value, bijector or tfb.Tanh())
            variable = parameter.pretransformed_input
        if is_trained:
            variable.assign(trained(variable, len(variables)))
        variables.append(variable)
        return parameter

    return MAKERS[name](v), variables


def trained(variable, number):
    """What the variable with this number holds in the files."""
    if not variable.dtype.is_floating:
        return np.arange(2)
    # A square matrix stays positive definite.
    return np.float32((number + 1) / 64 * (np.eye(2) if variable.shape == [2, 2] else np.ones(variable.shape)))


def holder(names, forms=FORMS, is_trained=False):
    """A module with the objects as `NAME_FORM`, and the variables of each."""
    module, variables = tf.Module(), {}
    for name in names:
        for form in forms:
            value, variables[name, form] = made(name, form, is_trained)
            setattr(module, f"{name}_{form}", value)
    return module, variables


# The two libraries list the variables of each of these in different orders.
FITTED = ["Normal", "Gumbel", "TruncatedNormal", "JointDistributionNamed", "called_on_a_distribution", "Softplus"]
OPTIMIZERS = {
    "adam": lambda: tf.keras.optimizers.Adam(amsgrad=True, use_ema=True),
    "momentum": lambda: tf.keras.optimizers.SGD(momentum=0.9),
}
X = tf.constant([0.25, 0.5])
# Functions of a tensor, which saved functions return.
RESULTS = {
    "normal": lambda x: tfd.Independent(tfd.Normal(x, 2.0), 1),
    "mixture": lambda x: tfd.Mixture(tfd.Categorical(x), [tfd.Gamma(x[0], 2.0), tfd.LogNormal(x[1], 2.0)]),
    "transformed": lambda x: tfb.Chain([tfb.Shift(-x), tfb.Exp()])(tfd.Normal(x, x)),
    "vector": lambda x: tfd.MultivariateNormalTriL(x, tf.linalg.diag(x)),
    "bijector": lambda x: tfb.Invert(tfb.Softplus(x)),
}
# Those that saved functions take.
ARGUMENTS = {
    "normal": RESULTS["normal"],
    "log_normal": lambda x: tfd.LogNormal(x, 2.0),
    "variable": lambda x: tfd.Normal(tf.Variable(x), 2.0),
    "mixture": RESULTS["mixture"],
    "bijector": lambda x: tfb.Chain([tfb.Shift(x), tfb.Scale(2.0)]),
}


def used(value):
    return value.log_prob(X) if hasattr(value, "log_prob") else value.forward(X)


def _trained_holder(names, forms):
    return holder(names, forms, is_trained=True)[0]


def _write_optimizers():
    """Each slot ends with its own variable's value."""
    module, made_for_each = holder(FITTED)
    for number, variable in enumerate(tf.nest.flatten(made_for_each)):
        variable.assign(number)
    variables = module.trainable_variables
    optimizers = {name: make() for name, make in OPTIMIZERS.items()}
    for optimizer in optimizers.values():
        optimizer.build(variables)
        for slots in slot_lists(optimizer):
            for slot, variable in zip(slots, variables, strict=True):
                slot.assign(variable)
    tf.train.Checkpoint(module=module, listed=list(variables), **optimizers).write("fitted")


def slot_lists(optimizer):
    names = ["momentums", "_momentums", "_velocities", "_velocity_hats", "_model_variables_moving_average"]
    return [getattr(optimizer, name) for name in names if hasattr(optimizer, name)]


def _write_model():
    module = _trained_holder(MAKERS, ["odd"])
    module.mean = tf.function(lambda: module.LogNormal_odd.mean(), input_signature=[])
    module.results = {name: tf.function(make, input_signature=[tf.TensorSpec([2])]) for name, make in RESULTS.items()}
    module.arguments = {name: tf.function(used) for name in ARGUMENTS}
    kept = {name: make(X) for name, make in ARGUMENTS.items()}
    for name, function in module.arguments.items():
        function(kept[name])
    tf.saved_model.save(module, "model")


def _write_pickles():
    module, pickles = _trained_holder(MAKERS, ["odd"]), {}
    for name in MAKERS:
        # Those that hold a lambda could not be pickled, and a subclass's pickle names no class of the library.
        with contextlib.suppress(AttributeError, pickle.PicklingError):
            pickles[name] = pickle.dumps(getattr(module, f"{name}_odd"))
    del pickles["subclass"]
    kernel = tfp.mcmc.HamiltonianMonteCarlo(lambda x: -x * x, 0.5, 2)
    pickles["chain"] = pickle.dumps(tfp.mcmc.sample_chain(3, 0.0, kernel=kernel, trace_fn=lambda _, results: results))
    Path("pickles").write_bytes(pickle.dumps(pickles))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for form in FORMS:
            tf.train.Checkpoint(_trained_holder(MAKERS, [form])).write(form)
        _write_optimizers()
        _write_model()
        _write_pickles()
        shutil.make_archive(target, "zip", folder)
