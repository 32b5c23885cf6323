"""What a release pickled still loads, and so does what is pickled today."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from pickles import samples

import tenfold as tf

FROZEN = Path(__file__).with_name("release_1")


@pytest.fixture(params=["plain", "beside_keras", "today"])
def loaded(request):
    if request.param == "today":
        return lambda name: pickle.loads(pickle.dumps(samples.SAMPLES[name]()))
    if request.param == "beside_keras":
        tf.install()
    return lambda name: pickle.loads(pickle.loads((FROZEN / f"{request.param}.pickle").read_bytes())[name])


def test_tensors_of_each_kind(loaded):
    found = [(each.dtype.name, np.asarray(each).tolist()) for each in loaded("tensors")]
    assert found == [("float32", [[1.5, -2]]), ("string", b"a\0"), ("bfloat16", 3), ("bool", [True])]
    assert (loaded("ragged") * 2).to_list() == [[[2], []], [[4, 6]]]
    assert (loaded("uniform_ragged").shape, loaded("uniform_ragged").to_list()) == ([2, 2], [[1, 2], [3, 4]])
    assert tf.sparse.to_dense(loaded("sparse")).numpy().tolist() == [[0, 5, 0], [0, 0, 0]]
    assert tf.convert_to_tensor(loaded("slices")).numpy().tolist() == [[0], [0], [1], [0]]


def test_variables_and_what_holds_them(loaded):
    v = loaded("variable")
    assert (v.name, v.trainable, v.shape.as_list(), v.numpy().tolist()) == ("count:0", False, [None], [1, 2])
    assert (v.synchronization.name, v.aggregation) == ("ON_READ", tf.VariableAggregation.SUM)
    assert v.assign([4, 5, 6]).numpy().tolist() == [4, 5, 6]
    assert tf.gather(loaded("sharded"), [2, 0]).numpy().tolist() == [3, 1]
    module = loaded("module")
    assert [module.name, module.submodules[0].name, module.variables[0].numpy().tolist()] == ["holder", "inner", [1, 2]]
    with module.name_scope:
        assert tf.Variable(0, name="new").name == "holder/new:0"
    # TensorFlow 2.22 gives this for the same seed.
    assert loaded("generator").normal([]) == pytest.approx(0.43842274)


def test_types_specs_and_errors(loaded):
    assert loaded("types")[:3] == [tf.int64, tf.qint8, [None, 3]] and loaded("types")[3].rank is None
    assert loaded("specs") == samples.SAMPLES["specs"]()
    assert (type(loaded("error")), loaded("error").message) == (tf.errors.NotFoundError, "why")
