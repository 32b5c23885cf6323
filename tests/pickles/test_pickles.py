"""What a release pickled still loads, and so does what is pickled today."""

import importlib
import io
import pickle
import typing
from pathlib import Path

import numpy as np
import pytest
from pickles import more_samples, samples

import tenfold as tf
from tenfold._compat import pickles

FROZEN = Path(__file__).with_name("release_1")
SAMPLES = samples.SAMPLES | more_samples.SAMPLES


def loader(source):
    if source == "today":
        return lambda name: pickle.loads(pickle.dumps(SAMPLES[name]()))
    if source == "beside_keras":
        tf.install()
    return lambda name: pickle.loads(pickle.loads((FROZEN / f"{source}.pickle").read_bytes())[name])


@pytest.fixture(params=["plain", "beside_keras", "today"])
def loaded(request):
    return loader(request.param)


@pytest.fixture(params=["more", "today"])
def more(request):
    return loader(request.param)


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


def test_other_composite_values(more):
    assert more("reference").deref() == 1 and more("tensor_array").stack().numpy().tolist() == [5, 0]
    assert more("ragged_shape").static_lengths() == [2, (1, 2)]
    assert more("extension") == more_samples.Masked([1, 2], "a")
    assert [float(each) for name in ("per_replica", "reduced") for each in more(name).values] == [1, 1, 2, 2]
    assert more("more_specs") == SAMPLES["more_specs"]() and more("handle_dtype") is tf.Variable(1).handle.dtype


def test_other_variables_and_modules(more):
    tagged = more("subclass")
    assert (type(tagged), tagged.tag, int(tagged.assign_add(1))) == (more_samples.Tagged, "tag", 4)
    assert [(type(each), float(each)) for each in more("mirrored")] == [(tf.Variable, 1), (tf.Variable, 2)]
    assert more("default_strategy") is tf.distribute.get_strategy()
    assert more("layer").step(tf.constant(3.0)).numpy().tolist() == [6, 0]
    assert tf.train.TrackableView.children(more("tracking"))["extra"] == 1 and more("checkpoint").step == 4
    assert more("operator").matvec([3.0, 4.0]).numpy().tolist() == [3, 8]
    assert more("functions") == [tf.abs, tf.nn.softmax, tf.sparse.softmax, tf.linalg.inv]


def test_errors_of_each_class(more):
    assert [(type(each), str(each)) for each in more("errors")] == [(type(each), "why") for each in SAMPLES["errors"]()]
    out_of_range, of_dtype, of_signature = more("raised")
    assert isinstance(out_of_range, tf.errors.InvalidArgumentError) and "more_samples.py" in str(out_of_range)
    assert isinstance(of_dtype, tf.errors.InvalidArgumentError) and isinstance(of_dtype, TypeError)
    assert isinstance(of_signature, TypeError) and isinstance(of_signature, ValueError)


def test_initializers_and_messages(more):
    assert [float(each([])) for each in more("initializers")] == [0, 1, 3, 4, 5]
    assert more("algorithm") is tf.random.Algorithm.THREEFRY
    assert more("messages") == more_samples.example() and tf.make_ndarray(more("tensor_proto")).tolist() == [[1, 2]]


def test_a_loaded_model(more):
    model = more("loaded_model")
    assert model([4.0]) == 8 and model.recall() == 8 and model.pair.right == 3
    assert model.signatures["serving_default"](x=[1.0])["output_0"] == 2
    assert model.scaled(tf.constant(2.0), 0.5, tf.Variable(3.0)) == 4


def private_paths(data):
    """Those of the paths in a pickle that are private, or are TensorFlow's."""
    paths = []

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            paths.append(f"{module}.{name}")
            return super().find_class(module, name)

    Reader(io.BytesIO(data)).load()
    return [path for path in paths if path.startswith("tensorflow") or (path.startswith("tenfold") and "._" in path)]


@pytest.mark.parametrize("beside_keras", [False, True])
def test_new_pickles_name_only_public_paths(beside_keras):
    if beside_keras:
        importlib.import_module("tenfold._compat.keras.names")  # as Keras does, at its first private name
        assert tf.SparseTensor.__module__.startswith("tensorflow.python.")
    found = {name: private_paths(pickle.dumps(make())) for name, make in SAMPLES.items()}
    assert not any(found.values()), found


def test_each_old_name_leads_to_something_with_a_public_path_and_readable_annotations():
    for old, entries in pickles._old_modules().items():
        for entry in entries:
            value = getattr(importlib.import_module(old), entry.partition("=")[0].rpartition(".")[2])
            assert "._" not in value.__module__, entry
            if isinstance(value, type):
                typing.get_type_hints(value)


def test_no_other_old_path_is_kept():
    with pytest.raises(ImportError):
        importlib.import_module("tenfold.core.dispatch")
    with pytest.raises(ImportError):
        from tenfold.ops.arithmetic import Add  # noqa: F401
