"""`tf.xla.experimental`."""

from tenfold._src.lib.xla import compile as compile, jit_scope as jit_scope
