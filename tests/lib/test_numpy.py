import pytest
from lib import numpy_calls
from processes import ROOT, output_of, python

import tenfold as tf

tnp = tf.experimental.numpy


@pytest.mark.parametrize("call", numpy_calls.FUNCTIONS)
@pytest.mark.filterwarnings("ignore:numpy.fix is deprecated")
def test_a_function_gives_what_numpys_does_eagerly_and_staged(call):
    numpy_calls.check(tf, call, staged=False)
    numpy_calls.check(tf, call, staged=True)


def test_numpy_behaviour_changes_operators_indexing_and_methods():
    code = """
import tenfold as tf
from lib import numpy_calls

tnp = tf.experimental.numpy
tnp.experimental_enable_numpy_behavior(prefer_float32=True)
for call in numpy_calls.METHODS:
    numpy_calls.check(tf, call, staged=False)
    numpy_calls.check(tf, call, staged=True)
weight = tf.Variable([1.0, 2.0])
weight[0].assign(3.0)
with tf.GradientTape() as tape:
    loss = tnp.sum(weight[[0, 0]] * tnp.arange(2))
print(tnp.array(1.0).dtype.name, loss.dtype.name, tape.gradient(loss, weight).numpy())
"""
    assert output_of(python("-c", code, path=[ROOT / "tests"])) == "float32 float64 [1. 0.]\n"


def test_random_arrays_have_numpys_dtypes_and_follow_the_seed():
    def draw():
        tnp.random.seed(1)
        return [
            tnp.random.randn(2, 3),
            tnp.random.uniform([5, 7], 8),
            tnp.random.randint(3, size=4),
            tnp.random.poisson(),
        ]

    found = draw()
    assert [x.shape for x in found] == [(2, 3), (2,), (4,), ()]
    assert [x.dtype for x in found] == [tf.float64, tf.float64, tf.int64, tf.int64]
    assert all(map(tnp.array_equal, found, draw()))
    assert tnp.all((found[1] >= [5, 7]) & (found[1] < 8))


def test_a_python_number_counted_in_a_staged_loop_promotes_as_it_does_eagerly():
    def count(x):
        n, half = 0, 0.0
        for _ in x:
            n, half = n + 1, half + 0.5
        return tnp.add(x, n), tnp.arange(n), tnp.asarray(half)

    for run in (count, tf.function(count, strict=True)):
        found = [(each.dtype.name, each.numpy().tolist()) for each in run(tf.ones(2))]
        assert found == [("float32", [3, 3]), ("int64", [0, 1]), ("float64", 1)]
