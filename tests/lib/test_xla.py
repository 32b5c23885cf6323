import pytest

import tenfold as tf


def test_compile_gives_flat_results_as_a_list_and_keeps_a_nest():
    assert [x.numpy() for x in tf.xla.experimental.compile(lambda x, y: x * y, [2.0, 3.0])] == [6.0]
    assert tf.xla.experimental.compile(lambda x: {"twice": x + x}, [2])["twice"].numpy() == 4


def test_a_jit_scope_needs_a_graph_and_changes_no_result():
    def double(x):
        with tf.xla.experimental.jit_scope():
            return x * 2

    assert tf.function(double)(tf.constant(2)).numpy() == 4
    with pytest.raises(RuntimeError, match="eager execution"):
        double(2)
