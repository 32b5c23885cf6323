"""`tf.experimental.numpy.random`."""

from tenfold._src.lib.numpy.random import poisson, rand, randint, randn, random, seed, standard_normal, uniform

__all__ = ["poisson", "rand", "randint", "randn", "random", "seed", "standard_normal", "uniform"]
