import copy
import pickle

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import tenfold as tf

dlpack = tf.experimental.dlpack
KINDS = pytest.mark.parametrize("make", [tf.constant, tf.Variable])


@KINDS
def test_numpy_and_pandas_take_tensors_and_variables(make):
    x = make([1.0, 3.0])
    assert np.mean(x) == np.mean([x[0], x[1]]) == 2
    assert np.concatenate([x, x]).tolist() == [1, 3, 1, 3]
    assert pd.DataFrame({"x": x.numpy(), "y": x * 2}).y.tolist() == [2, 6]


def test_tensors_and_datasets_take_pandas():
    frame = pd.DataFrame({"size": [1.5, 2.5], "name": ["a", "b"]})
    assert tf.constant(frame[["size"]]).numpy().tolist() == [[1.5], [2.5]]
    assert list(tf.data.Dataset.from_tensor_slices(dict(frame)).as_numpy_iterator())[1] == {"size": 2.5, "name": b"b"}


@KINDS
def test_matplotlib_draws_tensors_and_variables(make):
    axes = Figure().subplots()
    assert axes.plot(tf.range(2), make([5.0, 7.0]))[0].get_xydata().tolist() == [[0, 5], [1, 7]]
    assert axes.imshow(make([[1.0, 2.0]])).get_array().tolist() == [[1, 2]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_values_survive_copying_and_pickling(duplicate):
    weight = tf.Variable([1.0], name="w")
    text, ragged, twin = duplicate([tf.constant(["a"]), tf.ragged.constant([[1], []]), weight])
    weight.assign([2.0])
    assert (text.numpy().tolist(), ragged.to_list(), twin.numpy().tolist()) == ([b"a"], [[1], []], [1.0])


@pytest.mark.parametrize("dtype", [tf.float64, tf.bfloat16, tf.int64, tf.bool, tf.complex64])
def test_a_dlpack_capsule_carries_a_tensor_once(dtype):
    capsule = dlpack.to_dlpack(tf.cast([[0, 1]], dtype))
    back = dlpack.from_dlpack(capsule)
    assert (back.dtype, back.numpy().tolist()) == (dtype, [[0, 1]])
    with pytest.raises(tf.errors.InvalidArgumentError, match="not been consumed"):
        dlpack.from_dlpack(capsule)


def test_dlpack_reaches_other_libraries_and_shares_no_memory():
    array = np.arange(3.0)
    tensor = dlpack.from_dlpack(array.__dlpack__())
    array[0] = 9
    assert np.from_dlpack(tensor).tolist() == dlpack.from_dlpack(jnp.arange(3)).numpy().tolist() == [0, 1, 2]
    assert jnp.from_dlpack(tf.range(2)).tolist() == [0, 1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="not string"):
        dlpack.to_dlpack(tf.constant("a"))


def test_a_tensor_of_the_real_tensorflow_is_refused_with_advice():
    class Theirs:
        def __tf_tensor__(self, dtype, name):
            return self

    with pytest.raises(TypeError, match=r"Pass its `.numpy\(\)`"):
        tf.exp(Theirs())


def test_a_profile_is_written_where_tensorboard_looks(tmp_path):
    profiler = tf.profiler.experimental
    with profiler.Profile(tmp_path), profiler.Trace("my_step", step_num=1), pytest.raises(tf.errors.AlreadyExistsError):
        profiler.start(tmp_path)
    (written,) = tmp_path.glob("plugins/profile/*/*.xplane.pb")
    assert b"my_step" in written.read_bytes()
    with pytest.raises(tf.errors.UnavailableError):
        profiler.stop()


def test_other_libraries_arrays_may_be_items_of_a_list():
    column, image = pd.Series([0.5, 1.5], [7, 3]), Image.new("L", (2, 1), 9)
    stacked = tf.stack([column, column * 2])
    assert (stacked.dtype, stacked.numpy().tolist()) == (tf.float64, [[0.5, 1.5], [1, 3]])
    assert tf.constant([pd.Series(["a"])]).numpy().tolist() == [[b"a"]]
    assert tf.constant([jnp.arange(2)]).numpy().tolist() == [[0, 1]]
    assert tf.convert_to_tensor(image).dtype == tf.uint8 and tf.constant([image]).numpy().tolist() == [[[9, 9]]]
    assert tf.ragged.constant(pd.Series([[1], [2, 3]], [7, 3])).to_list() == [[1], [2, 3]]


def test_a_ragged_constant_takes_ranges():
    assert tf.ragged.constant([range(2), range(1)]).to_list() == [[0, 1], [0]]
