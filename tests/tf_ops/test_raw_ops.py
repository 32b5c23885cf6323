import inspect
import pickle

import numpy as np
import pytest

import tenfold as tf


def test_arguments_are_taken_only_by_keyword():
    assert tf.raw_ops.Sub(x=[3, 4], y=1, name="less").numpy().tolist() == [2, 3]
    with pytest.raises(TypeError, match=r"only takes keyword args .*\['x', 'y', 'name'\]"):
        tf.raw_ops.Sub(3, 1)
    with pytest.raises(TypeError, match=r"missing the required arguments \['y'\]"):
        tf.raw_ops.Sub(x=3)
    with pytest.raises(TypeError, match="unexpected keyword argument 'T'"):
        tf.raw_ops.Sub(x=3, y=1, T=tf.int32)


def test_arguments_have_the_names_that_python_gives_them_in_tensorflow():
    assert tf.raw_ops.Sum(input=[[1, 2]], axis=1).numpy().tolist() == [3]
    assert tf.raw_ops.Select(condition=False, x=1, y=2).numpy() == 2
    assert str(inspect.signature(tf.raw_ops.Squeeze)) == "(*, input, axis=[], name=None)"


def test_several_results_have_their_names():
    found = tf.raw_ops.UniqueWithCounts(x=[4, 1, 4], out_idx=np.int64)
    assert (found.y.numpy().tolist(), found.idx.dtype, found[2].numpy().tolist()) == ([4, 1], tf.int64, [2, 1])


@pytest.mark.parametrize("given", [{"axis": 0}, {"axis": "0"}, {"axis": [0.5]}])
def test_an_attribute_of_another_kind_is_refused(given):
    with pytest.raises(TypeError, match="of Squeeze must be a list, each item of the kind int"):
        tf.raw_ops.Squeeze(input=[1], **given)


def test_inputs_of_different_dtypes_are_refused():
    with pytest.raises(tf.errors.InvalidArgumentError, match="`y` of Sub must be float32"):
        tf.raw_ops.Sub(x=tf.ones(2), y=tf.ones(2, tf.int32))


def test_a_function_is_listed_and_pickled_by_its_public_name():
    assert "Sub" in dir(tf.raw_ops)
    assert pickle.loads(pickle.dumps(tf.raw_ops.Sub)) is tf.raw_ops.Sub
    assert list(inspect.signature(tf.raw_ops.Sub).parameters) == ["x", "y", "name"]


def test_a_function_that_calls_a_raw_op_is_traced_once():
    double = tf.function(lambda x: tf.raw_ops.AddV2(x=x, y=x))
    assert [double(tf.constant(n)).numpy() for n in (1, 2)] == [2, 4]
    assert double.experimental_get_tracing_count() == 1


def test_parallel_concat_joins_rows_in_a_graph():
    join = tf.function(lambda x: tf.raw_ops.ParallelConcat(values=[x, x + 2], shape=[2, 2]))
    assert join(tf.constant([[1, 2]])).numpy().tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_graph_can_give_a_variable_its_first_value(jit_compile):
    handle = tf.raw_ops.VarHandleOp(dtype=tf.int32, shape=[])

    @tf.function(jit_compile=jit_compile, strict=True)
    def count():
        if not tf.raw_ops.VarIsInitializedOp(resource=handle):
            tf.raw_ops.AssignVariableOp(resource=handle, value=10)
        tf.raw_ops.AssignAddVariableOp(resource=handle, value=1)
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int32)

    with pytest.raises(tf.errors.FailedPreconditionError):
        tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.int32)
    assert [count().numpy() for _ in range(3)] == [11, 12, 13]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tf.raw_ops.ResizeBilinear(images=x, size=[2, 2]),
        lambda x: tf.raw_ops.MatMul(a=x[0, 0], b=x[0]),
        lambda x: tf.raw_ops.AddN(inputs=[x, x[0]]),
    ],
)
def test_a_wrong_rank_is_refused_while_tracing_though_sizes_are_unknown(call):
    with pytest.raises(ValueError, match=r"shape|matrices"):
        tf.function(call).get_concrete_function(tf.TensorSpec([None, None, 3]))
