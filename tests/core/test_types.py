"""Dtypes, shapes, specs and errors."""

import pickle

import numpy as np
import pytest

import tenfold as tf
from tenfold import TensorShape, TensorSpec


@pytest.mark.parametrize("spelling", ["float32", "float", float, np.float32, np.dtype("float32"), 1])
def test_the_spellings_of_a_dtype(spelling):
    assert tf.as_dtype(spelling) is tf.float32
    assert tf.float32 == spelling and tf.float64 != spelling


@pytest.mark.parametrize("value", [None, "f4", "int", 999, tf.constant(1)])
def test_what_is_no_dtype(value):
    with pytest.raises(TypeError):
        tf.dtypes.as_dtype(value)


def test_what_a_dtype_knows():
    assert (repr(tf.half), str(tf.int8), tf.DType(9)) == ("tf.float16", "<dtype: 'int8'>", tf.int64)
    assert (tf.int8.min, tf.float16.max, tf.uint8.limits) == (-128, 65504, (0, 255))
    assert [each.size for each in (tf.bfloat16, tf.complex64, tf.string)] == [2, 8, 0]
    assert (tf.complex64.real_dtype, tf.string.as_numpy_dtype) == (tf.float32, object)
    assert pickle.loads(pickle.dumps(tf.bfloat16)) is tf.bfloat16


def test_every_handle_has_the_dtype_resource():
    of_int, of_float = tf.Variable(1).handle.dtype, tf.Variable(1.0).handle.dtype
    assert of_int == tf.resource == of_float and of_int != of_float


def test_a_shape_acts_as_a_tuple():
    shape = TensorShape([2, None, 3])
    assert shape == (2, None, 3) == tuple(shape) and hash(shape) == hash((2, None, 3))
    assert (repr(shape[::-1]), str(shape[:1]), shape[-1]) == ("TensorShape([3, None, 2])", "(2,)", 3)
    assert repr((1,) + shape[:1] + [5]) == "TensorShape([1, 2, 5])"
    assert (shape.num_elements(), TensorShape([]).num_elements()) == (None, 1)


def test_a_shape_of_unknown_rank():
    shape = TensorShape(None)
    assert (bool(shape), str(shape), shape[0], shape[:2], shape.with_rank(1)) == (
        (False, "<unknown>", None, [None, None], [None])
    )
    for use in (len, list, TensorShape.as_list, lambda shape: shape[::2]):
        with pytest.raises(ValueError):
            use(shape)


def test_shapes_combine():
    assert TensorShape([1, None]).merge_with([None, 2]) == [1, 2]
    assert TensorShape([1, 2]).most_specific_compatible_shape([1, 3]) == [1, None]
    assert TensorShape([1]).is_subtype_of(TensorShape([None]))
    assert not TensorShape([None]).is_subtype_of(TensorShape([1]))
    with pytest.raises(ValueError):
        TensorShape([1]).merge_with([2])


@pytest.mark.parametrize(("dims", "error"), [([-1], ValueError), ([1.0], TypeError), ([[1]], TypeError)])
def test_what_is_no_shape(dims, error):
    with pytest.raises(error):
        TensorShape(dims)


def test_dimensions_do_arithmetic_in_which_unknown_sizes_spread():
    known, unknown = TensorShape([6, None]).dims
    assert repr([known * 2, 10 - known, known // 4, unknown + 1]) == (
        "[Dimension(12), Dimension(4), Dimension(1), Dimension(None)]"
    )
    assert (known < 7, unknown < 7, str(unknown), unknown.merge_with(2).value) == (True, None, "?", 2)


def test_tensor_specs():
    spec = TensorSpec([None, 2], "int32", "x")
    assert repr(spec) == "TensorSpec(shape=(None, 2), dtype=tf.int32, name='x')"
    assert {spec: 1}[pickle.loads(pickle.dumps(spec))] == 1
    assert [spec.is_compatible_with(tf.constant(x)) for x in ([[1, 2]], [[1.0, 2.0]], [1])] == [True, False, False]
    assert TensorSpec([1]).most_specific_common_supertype([TensorSpec([2])]) == TensorSpec([None])
    assert TensorSpec([1]).most_specific_common_supertype([TensorSpec([1], tf.int32)]) is None
    assert spec._unbatch()._batch(3) == TensorSpec([3, 2], tf.int32)
    assert tf.type_spec_from_value([1, 2]) == TensorSpec([2], tf.int32)


CODES = (
    "Cancelled Unknown InvalidArgument DeadlineExceeded NotFound AlreadyExists PermissionDenied ResourceExhausted "
    "FailedPrecondition Aborted OutOfRange Unimplemented Internal Unavailable DataLoss Unauthenticated"
)


@pytest.mark.parametrize(("code", "name"), list(enumerate(CODES.split(), 1)))
def test_each_error_has_its_code_and_pickles(code, name):
    error = pickle.loads(pickle.dumps(getattr(tf.errors, f"{name}Error")(None, None, "why")))
    assert (error.error_code, error.message, str(error)) == (code, "why", "why")
    assert isinstance(error, tf.errors.OpError) and not isinstance(error, ValueError)


def test_an_error_names_the_users_line():
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.zeros([2]) + tf.zeros([3])
    assert "tf.zeros([2]) + tf.zeros([3])" in str(caught.value)


def test_quantized_values_can_be_held_and_bitcast_but_not_added():
    x = tf.function(lambda x: tf.reverse(x, [0]), jit_compile=True)(tf.constant([1, -1], tf.qint8))
    assert (x.dtype.is_quantized, x.dtype.is_integer, tf.as_dtype(11)) == (True, False, x.dtype)
    assert tf.bitcast(x, tf.uint8).numpy().tolist() == [255, 1]
    with pytest.raises(tf.errors.InvalidArgumentError):
        x + x
