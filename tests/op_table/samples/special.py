import numpy as np
from op_table.sample import Sample, floats, uniform

inf, nan = np.inf, np.nan
UNIT, WIDE, SHAPES = uniform(0.1, 0.9, 3), floats([0.3, 1.7, 4.2]), floats([[0.6], [2.5]])


def scipy_special():
    import scipy.special

    return scipy.special


def several(name, functions, x, namespace=lambda tf: tf.math, **options):
    """`functions` holds each function's name, and after a colon its name in SciPy if that differs."""
    pairs = [entry.split(":") for entry in functions.split()]
    return Sample(
        name,
        lambda tf, x: [getattr(namespace(tf), pair[0])(x) for pair in pairs],
        [x],
        lambda x: [getattr(scipy_special(), pair[-1].removeprefix("bessel_"))(x) for pair in pairs],
        **options,
    )


def incomplete_gamma(tf, a, x):
    return [tf.math.igamma(a, x), tf.math.igammac(a, x)]


def special(tf):
    return tf.math.special


SAMPLES = [
    several("error_function", "erf erfc erfinv erfcinv ndtri", UNIT),
    several("half", "erf erfc lgamma:gammaln", UNIT.astype("float16")),
    several("gamma", "lgamma:gammaln digamma", floats([-1.5, 0.3, 4.2])),
    several("modified_bessel", "bessel_i0 bessel_i1 bessel_i0e bessel_i1e", floats([-2, 0.3, 4])),
    several("bessel_at_zero", "bessel_i1 bessel_i1e", floats(0), smooth=False),
    several("bessel", "bessel_j0 bessel_j1 bessel_y0 bessel_y1", WIDE, special, compiles=False),
    several("bessel_k", "bessel_k0 bessel_k1 bessel_k0e bessel_k1e", WIDE, special, compiles=False),
    several("integrals", "dawsn spence expint:expi", WIDE, special),
    Sample(
        "fresnel",
        lambda tf, x: [special(tf).fresnel_sin(x), special(tf).fresnel_cos(x)],
        [UNIT],
        lambda x: scipy_special().fresnel(x),
    ),
    Sample("poles", lambda tf, x: tf.math.lgamma(x), [floats([0, -inf, inf])], [inf] * 3, smooth=False),
    Sample(
        "domain_edges",
        lambda tf, x: [tf.math.digamma(x), special(tf).expint(x), tf.math.zeta(x, x + 1)],
        [floats(0)],
        [-inf, -inf, nan],
        smooth=False,
    ),
    Sample("lbeta", lambda tf, x: tf.math.lbeta(x), [floats([[1, 1], [2, 3]])], np.log([1, 1 / 12])),
    Sample(
        "polygamma",
        lambda tf, x: tf.math.polygamma([[0.0], [2.0]], tf.cast(x, "float32")),
        [WIDE],
        lambda x: scipy_special().polygamma([[0], [2]], x),
        smooth=False,
    ),
    Sample("zeta", lambda tf, q: tf.math.zeta(2.5, q), [WIDE], lambda q: scipy_special().zeta(2.5, q)),
    Sample("betainc", lambda tf, x: tf.math.betainc(2.0, 0.5, x), [UNIT], lambda x: scipy_special().betainc(2, 0.5, x)),
    Sample("incomplete_gamma_by_x", lambda tf, x: incomplete_gamma(tf, 2.5, x), [WIDE]),
    # There is no second derivative by the first argument.
    Sample(
        "incomplete_gamma",
        incomplete_gamma,
        [SHAPES, WIDE],
        lambda a, x: [scipy_special().gammainc(a, x), scipy_special().gammaincc(a, x)],
        smooth=False,
    ),
    Sample(
        "incomplete_gamma_edges",
        lambda tf: incomplete_gamma(tf, [0.0, 0, 1], [0.0, 1, 0]),
        [],
        [[0, nan, 0], [nan, nan, 1]],
    ),
]
