"""Compare distributions and bijectors with TensorFlow Probability: `python -m probability.conformance PYTHON`.

PYTHON is an interpreter that has it. Signatures, shapes, dtypes, values, gradients and exception classes are compared.
"""

import functools
import inspect
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from probability.catalogue import BIJECTORS, DISTRIBUTIONS
from probability.situations import SEED, situations
from reference import observed_by

OF_VALUES = ["log_prob", "prob", "cdf", "log_cdf", "survival_function", "log_survival_function"]
STATISTICS = ["mean", "mode", "variance", "stddev", "covariance", "entropy"]
# These turn a seed into the very draws that the reference gives.
SAME_DRAWS = {"Normal", "HalfNormal", "LogNormal", "Uniform", "Exponential", "Bernoulli", "Independent"}
SAME_DRAWS |= {"MultivariateNormalDiag", "MultivariateNormalTriL"}
# The checks, by the start of their names, in which tenfold differs on purpose.
DIFFERS = {
    "the CDF below the support is 0, not NaN": [
        f"{k}.cdf_outside" for k in ("LogNormal", "Chi2", "InverseGamma", "Weibull")
    ],
    "the result has the dtype of the input": ["HalfNormal.mode", "Chain/empty.log_det", "Chain/empty.summed"],
    "a size of -1 is worked out": ["Reshape.shapes", "Chain.shapes"],
    "an auto-batched model sums over its events": ["independent_auto.entropy", "independent_auto.kl"],
    "the reference loses the far tail in float32": ["TruncatedNormal.quantile.float32"],
    "a mixture has the bijector of its components": ["MixtureSameFamily.onto_support"],
}


def of_distribution(tf, tfp, row, dtype):
    parameters = {key: tf.constant(value) for key, value in row.arrays(dtype).items()}
    made, x = row.build(tfp, parameters), row.points().astype(dtype)
    x = x.astype(made.dtype.as_numpy_dtype)

    def gradients(method, *args):
        with tf.GradientTape() as tape:
            tape.watch(parameters)
            result = getattr(row.build(tfp, parameters), method)(*args)
        return tape.gradient(result, parameters, unconnected_gradients="zero")

    def sample():
        draws = made.sample([4, 1], seed=SEED)
        return draws if row.kind in SAME_DRAWS else (draws.shape, draws.dtype)

    def onto_support():
        bijector = made.experimental_default_event_space_bijector()
        return None if bijector is None else bijector.forward(np.array([[0.3], [-1.0]], dtype) if x.ndim > 2 else x)

    moved = {key: value * 1.0 if key in ("probs", "total_count") else value * 1.25 for key, value in parameters.items()}
    return {
        "shapes": lambda: (made.batch_shape, made.event_shape, made.batch_shape_tensor(), made.event_shape_tensor()),
        "kind": lambda: (made.dtype, "FULLY" in str(made.reparameterization_type), made.name),
        **{method: functools.partial(getattr(made, method), x) for method in OF_VALUES},
        **{method: getattr(made, method) for method in STATISTICS},
        **({} if x.ndim > 2 else {"cdf_outside": lambda: made.cdf(np.array([[-50], [500]], x.dtype))}),
        "quantile": lambda: made.quantile(np.array([[0.01], [0.6]], dtype)),
        "kl": lambda: made.kl_divergence(row.build(tfp, moved)),
        "gradient": lambda: gradients("log_prob", x),
        "sample": sample,
        **({"onto_support": onto_support} if x.ndim == 2 else {}),
    }


def of_bijector(tfb, make, x, dtype):
    made, x = make(tfb, lambda value: np.array(value, dtype)), np.array(x, dtype)
    y = np.array(made.forward(x))
    return {
        "kind": lambda: (made.forward_min_event_ndims, made.inverse_min_event_ndims, made.is_constant_jacobian),
        "maps": lambda: (y, made.inverse(y)),
        "log_det": lambda: (made.forward_log_det_jacobian(x), made.inverse_log_det_jacobian(y)),
        "summed": lambda: (made.forward_log_det_jacobian(x, x.ndim), made.inverse_log_det_jacobian(y, y.ndim - 1)),
        "shapes": lambda: (made.forward_event_shape(x.shape), made.inverse_event_shape_tensor(y.shape)),
    }


def signature(kind):
    listed = list(inspect.signature(kind.__init__).parameters.values())[1:]
    return [(each.name, repr(each.default)) for each in listed if each.name not in ("name", "kwargs_split_fn")]


def checks(tf, tfp):
    found = situations(tf, tfp)
    for dtype in (np.float32, np.float64):
        groups = {row.name: of_distribution(tf, tfp, row, dtype) for row in DISTRIBUTIONS}
        groups |= {name: of_bijector(tfp.bijectors, *entry, dtype) for name, entry in BIJECTORS.items()}
        found |= {f"{name}.{what}.{dtype.__name__}": run for name in groups for what, run in groups[name].items()}
    for row in DISTRIBUTIONS:
        found[f"{row.kind}.signature"] = functools.partial(signature, getattr(tfp.distributions, row.kind))
    for name in {name.partition("/")[0] for name in BIJECTORS}:
        found[f"{name}.signature"] = lambda name=name: [key for key, _ in signature(getattr(tfp.bijectors, name))][:1]
    return found


def plain(tf, value):
    if isinstance(value, Mapping) or hasattr(value, "_asdict"):
        items = value if isinstance(value, Mapping) else value._asdict()
        return {key: plain(tf, item) for key, item in items.items()}
    if isinstance(value, list | tuple):
        return [plain(tf, item) for item in value]
    if isinstance(value, tf.TensorShape | tf.DType):
        return str(value)
    return value if value is None or isinstance(value, str) else np.array(tf.convert_to_tensor(value))


class Raised(str):
    """The names of an exception's classes, and then its text."""


def observe(tf, tfp):
    seen = {}
    for name, run in checks(tf, tfp).items():
        try:
            seen[name] = plain(tf, run())
        except Exception as error:
            seen[name] = Raised(f"{' '.join(kind.__name__ for kind in type(error).__mro__[:-3])} : {str(error)[:200]}")
    return seen


def is_same(ours, theirs):
    if isinstance(theirs, Raised):
        return isinstance(ours, Raised) and theirs.split()[0] in ours.split()
    if type(ours) is not type(theirs):
        return False
    if isinstance(theirs, dict):
        return ours.keys() == theirs.keys() and all(is_same(ours[key], theirs[key]) for key in theirs)
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(is_same, ours, theirs))
    if not isinstance(theirs, np.ndarray):
        return ours == theirs
    tolerance = 1e-7 if theirs.dtype == np.float64 else 2e-4
    alike = (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return alike and np.allclose(ours, theirs, tolerance, tolerance / 10, equal_nan=True)


def observe_reference(path):
    import tensorflow as tf
    import tensorflow_probability as tfp

    # The reference passes a keyword that NumPy has since renamed.
    reshape = np.reshape
    np.reshape = lambda array, shape=None, newshape=None, **rest: reshape(
        array, shape if newshape is None else newshape, **rest
    )
    Path(path).write_bytes(pickle.dumps(observe(tf, tfp)))


def main(python):
    import tenfold as tf
    import tenfold.probability as tfp

    reference = observed_by(python, "probability.conformance")
    return report(observe(tf, tfp), reference)


def report(seen, reference):
    passed = failed = differing = extended = 0
    for name, theirs in reference.items():
        if is_same(seen[name], theirs):
            passed += 1
        elif any(name.startswith(tuple(starts)) for starts in DIFFERS.values()):
            differing += 1
        elif isinstance(theirs, Raised) and not name.startswith("bad.") and not isinstance(seen[name], Raised):
            extended += 1
        else:
            failed += 1
            print(f"{name}:\n  tenfold gives {str(seen[name])[:400]}\n  the reference gives {str(theirs)[:400]}")
    print(f"{passed} passed, {failed} failed, {differing} differ on purpose, {extended} answered only by tenfold")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(observe_reference(sys.argv[2]) if sys.argv[1] == "--observe" else main(sys.argv[1]))
