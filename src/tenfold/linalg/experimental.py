"""`tf.linalg.experimental`."""

from tenfold._src.lib.linalg.solvers import conjugate_gradient as conjugate_gradient
