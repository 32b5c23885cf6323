"""A pytest plugin with the private names of TensorFlow's that several libraries use only in their tests."""

import contextlib
import functools

import tenfold as tf
from tenfold._compat.keras2.names import NAMES


def in_a_graph(test):
    @functools.wraps(test)
    def in_its_graph(self, *args, **kwargs):
        with tf.Graph().as_default() if tf.executing_eagerly() else contextlib.nullcontext():
            return test(self, *args, **kwargs)

    return in_its_graph


NAMES.setdefault("tf.python.framework.test_util", {})["run_deprecated_v1"] = in_a_graph
# Tests count this up, to keep the collective ops of their strategies apart.
tf.distribute.MirroredStrategy._collective_key_base = 0
