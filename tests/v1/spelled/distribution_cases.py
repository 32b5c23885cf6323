"""Each method of each class in `tf.distributions`."""

import numpy as np

ROWS, SHARES = [[1.5], [3.0]], [[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]]
REALS, UNIT, COUNTS = [-30.0, 0.4, 9.0], [0.1, 0.5, 0.9], [[[1.0, 0.0, 3.0]], [[2.0, 1.0, 1.0]]]
# The arguments, and values. The first argument is also made wrong.
CLASSES = {
    "Normal": ({"scale": ROWS, "loc": UNIT}, [-40.0, 0.4, 9.0]),
    "Laplace": ({"scale": ROWS, "loc": UNIT}, REALS),
    "StudentT": ({"df": [[0.5, 1.5, 4.0]] * 2, "loc": 0.5, "scale": ROWS}, REALS),
    "Uniform": ({"high": ROWS, "low": UNIT}, [0.0, 1.0, 2.0]),
    "Gamma": ({"concentration": [0.5, 1.5, 4.0], "rate": ROWS}, UNIT),
    "Exponential": ({"rate": ROWS}, UNIT),
    "Beta": ({"concentration1": [[0.5, 1.5, 4.0]] * 2, "concentration0": [[2.0] * 3] * 2}, [UNIT] * 2),
    "Dirichlet": ({"concentration": [2.0, 3.0, 4.5]}, SHARES),
    "Bernoulli": ({"probs": SHARES}, [0, 1, 1]),
    "Bernoulli of logits": ({"logits": REALS}, [[0], [1]]),
    "Categorical": ({"probs": SHARES}, [[0], [1], [2]]),
    "Categorical of logits": ({"logits": UNIT}, [2, 0]),
    "Multinomial": ({"probs": SHARES, "total_count": 4.0}, COUNTS),
    "Multinomial of logits": ({"logits": UNIT, "total_count": 4.0}, COUNTS),
    "DirichletMultinomial": ({"concentration": SHARES, "total_count": 4.0}, COUNTS),
}
OF_VALUES = ["prob", "log_prob", "cdf", "log_cdf", "survival_function", "log_survival_function"]
STATISTICS = "mean mode entropy variance stddev covariance batch_shape_tensor event_shape_tensor is_scalar_batch"


def outcome(tf, function, *arguments):
    try:
        return function(*arguments)
    except (NotImplementedError, tf.errors.InvalidArgumentError) as error:
        return "absent" if isinstance(error, NotImplementedError) else "invalid"


def made(tf, name, **changes):
    return getattr(tf.distributions, name.split()[0])(**CLASSES[name][0] | changes)


def methods(name):
    def case(tf):
        (first, value), *_ = CLASSES[name][0].items()
        one = made(tf, name)
        other = one.copy(**{first: np.flip(np.float32(value))})
        wrong = {first: -np.float32(value), "validate_args": True}
        return [
            [outcome(tf, getattr(one, method), CLASSES[name][1]) for method in OF_VALUES],
            [outcome(tf, getattr(one, method)) for method in STATISTICS.split()],
            [outcome(tf, one.quantile, UNIT), outcome(tf, one.cross_entropy, other)],
            outcome(tf, made(tf, name, allow_nan_stats=False).mode),
            outcome(tf, lambda: made(tf, name, **wrong).mean()),
            outcome(tf, made(tf, name, validate_args=True).log_prob, CLASSES[name][1]),
            outcome(tf, lambda: sorted(one.param_static_shapes([2]))),
            one.reparameterization_type is tf.distributions.FULLY_REPARAMETERIZED,
            tf.zeros_like(one.sample([2, 1])),
        ]

    return case


def draws(tf):
    names = ["Normal", "Laplace", "Uniform", "Exponential", "Bernoulli"]
    return [(tf.set_random_seed(1), made(tf, name).sample(2, seed=3))[1] for name in names]


CASES = {f"distributions.{name}": methods(name) for name in CLASSES} | {"distributions' draws": draws}
