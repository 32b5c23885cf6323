import numpy as np
import pytest

import tenfold as tf

c = tf.constant


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (1, tf.int32),
        (1.0, tf.float32),
        (1j, tf.complex128),
        ([], tf.float32),
        ([1, 2.0], tf.float32),
        (2**31, tf.int64),
        (True, tf.bool),
        (["a", b"b"], tf.string),
        (range(3), tf.int32),
        (np.float64(1), tf.float64),
        (np.arange(2), tf.int64),
        ([np.int64(1)], tf.int32),
        ([np.float64(1), 2], tf.float64),
        ([c(1, tf.int8), 2], tf.int8),
        ([[2], [tf.Variable(1.0)]], tf.float32),
        (tf.TensorShape([]), tf.int32),
        ([tf.TensorShape([1]), tf.TensorShape([2])], tf.int32),
        (tf.TensorShape([3]).dims, tf.int32),
    ],
)
def test_the_default_dtype(value, dtype):
    assert tf.convert_to_tensor(value).dtype is dtype


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (300, tf.uint8, 44),
        (1e39, tf.float32, np.inf),
        (0.1, tf.float64, 0.1),
        (np.array([1.5]), tf.int32, [1]),
        ([c(1), c(2, tf.int64), 3], tf.int64, [1, 2, 3]),
        (["é", b"a\0"], tf.string, ["é".encode(), b"a\0"]),
    ],
)
def test_conversion_to_a_requested_dtype(value, dtype, expected):
    tensor = tf.convert_to_tensor(value, dtype)
    assert (tensor.dtype, np.asarray(tensor).tolist()) == (dtype, expected)


@pytest.mark.parametrize(
    ("value", "dtype", "error"),
    [
        (1e39, None, ValueError),
        (2**64, None, ValueError),
        ([True, 1], None, ValueError),
        (None, None, ValueError),
        ([[1], [1, 2]], None, ValueError),
        ({1: 2}, None, ValueError),
        (tf.TensorShape([None]), None, ValueError),
        (1.5, tf.int32, TypeError),
        ("1", tf.float32, TypeError),
        (c(1), tf.float32, ValueError),
        (tf.Variable(1), tf.float32, ValueError),
    ],
)
def test_what_does_not_convert(value, dtype, error):
    with pytest.raises(error):
        tf.convert_to_tensor(value, dtype)


def test_constant_refuses_a_tensor_of_another_dtype():
    with pytest.raises(TypeError):
        c(c(1), tf.float32)


def test_a_hint_is_followed_where_it_can_be():
    found = [tf.convert_to_tensor(value, dtype_hint=tf.int64).dtype for value in (1, 1.5, c(1))]
    assert found == [tf.int64, tf.float32, tf.int32]


@pytest.mark.parametrize("convert", [tf.constant, tf.convert_to_tensor])
def test_a_tensor_does_not_see_later_writes_to_its_array(convert):
    array = np.zeros(2)
    tensor = convert(array)
    array[0] = 1
    assert tensor.numpy().tolist() == [0, 0]


def test_other_classes_can_convert_themselves_or_be_registered():
    class Own:
        def __tf_tensor__(self, dtype=None, name=None):
            return c(2, dtype)

    class Registered:
        pass

    tf.register_tensor_conversion_function(Registered, lambda value, dtype, name, as_ref: c(3, dtype))
    assert c(1.0) + Own() + Registered() == 6


def test_only_tensors_and_plain_values_have_a_static_value():
    assert [tf.get_static_value(each) for each in (c(1), 2, tf.Variable(3))] == [1, 2, None]
