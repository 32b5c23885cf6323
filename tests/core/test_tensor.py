import dataclasses
import pickle

import numpy as np
import pytest

import tenfold as tf
from tenfold._src.core.tensor import Operand
from tenfold._src.ops.control.replay import trace

c = tf.constant


def test_how_a_tensor_prints():
    assert (str(c(1.5)), f"{c(1.5)}", f"{c(3):03d}") == ("tf.Tensor(1.5, shape=(), dtype=float32)", "1.5", "003")
    assert repr(c([1, 2])) == "<tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 2], dtype=int32)>"
    assert repr(c("a")) == "<tf.Tensor: shape=(), dtype=string, numpy=b'a'>"
    assert str(c([[1], [2]])) == "tf.Tensor(\n[[1]\n [2]], shape=(2, 1), dtype=int32)"


def test_a_tensor_is_unhashable_but_its_reference_is_not():
    x = c(1)
    with pytest.raises(TypeError, match="ref"):
        hash(x)
    assert len({x.ref(), x.ref(), c(1).ref()}) == 2 and x.ref().deref() is x


def test_a_tensor_can_be_the_default_of_a_dataclass_field():
    assert dataclasses.make_dataclass("Config", [("rate", tf.Tensor, c(2))])().rate == 2


def test_equality_with_what_cannot_be_compared():
    assert (c([1, 2]) == c([1, 2, 3])).numpy() is np.False_
    assert (c(1) == None) is False  # noqa: E711


def test_truth_length_and_iteration():
    assert [bool(c(value)) for value in ([], [2], 0, "")] == [False, True, False, False]
    assert (len(c([4, 5])), [int(each) for each in c([4, 5])], "ab"[c(1)]) == (2, [4, 5], "b")
    for use, value, error in [(bool, [1, 2], ValueError), (len, 1, TypeError), (iter, 1, TypeError)]:
        with pytest.raises(error):
            use(c(value))


def test_no_array_made_from_a_tensor_can_change_it():
    x = c([1, 2])
    x.numpy()[0] = np.array(x)[0] = 9
    assert not np.asarray(x).flags.writeable
    assert np.from_dlpack(x).tolist() == [1, 2]
    assert type(c(1.0).numpy()) is np.float32


def test_a_tensor_pickles():
    assert pickle.loads(pickle.dumps(c([b"a\0"]))).numpy().tolist() == [b"a\0"]


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (bool, tf.errors.OperatorNotAllowedInGraphError),
        (lambda x: x.numpy(), AttributeError),
        (np.asarray, NotImplementedError),
        (lambda x: x + 1, TypeError),
    ],
)
def test_a_symbolic_tensor_has_no_value(use, error):
    (x,) = trace("f", lambda x: [x], [Operand(tf.int32, ())]).outputs
    with pytest.raises(error):
        use(x)
