import importlib
import importlib.util
import sys
from pathlib import PurePosixPath
from types import ModuleType

import pytest
from processes import output_of, python

import tenfold


@pytest.fixture
def tf(monkeypatch):
    """The `tensorflow` module, with the alias installed for the length of one test."""
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    before = set(sys.modules)
    tenfold.install()
    yield importlib.import_module("tensorflow")
    for name in set(sys.modules) - before:
        if name.partition(".")[0] == "tensorflow":
            del sys.modules[name]


def test_importing_tenfold_sets_no_alias_and_loads_nothing_heavy():
    code = "import sys, tenfold; print({'tensorflow', 'jax', 'scipy', 'difflib'} & set(sys.modules))"
    assert output_of(python("-c", code)) == "set()\n"


def test_install_wins_over_an_installed_tensorflow(tmp_path):
    (tmp_path / "tensorflow").mkdir()
    for name in ("__init__", "math"):
        (tmp_path / f"tensorflow/{name}.py").write_text("raise SystemExit('the other one')")
    code = "import tenfold; tenfold.install(); from tensorflow.math import log; print(float(log(1.0)))"
    assert output_of(python("-c", code, path=[tmp_path])) == "0.0\n"


def test_install_refuses_once_another_tensorflow_is_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", ModuleType("tensorflow"))
    with pytest.raises(RuntimeError, match=r"(?s)already imported.*before the first import"):
        tenfold.install()


def test_installing_again_changes_nothing(tf):
    finders = list(sys.meta_path)
    tenfold.install()
    assert sys.meta_path == finders
    assert sys.modules["tensorflow"] is tf


def test_every_form_of_import_gives_tenfolds_own_objects(tf):
    import tensorflow.compat.v2 as v2
    import tensorflow.nn
    from tensorflow.compat.v2.math import exp
    from tensorflow.math import log

    assert tensorflow is tf
    assert tf.Tensor is v2.Tensor is tenfold.Tensor
    assert (log, exp) == (tenfold.math.log, tenfold.math.exp)
    assert sys.modules["tensorflow.nn"] is tf.nn is tenfold.nn
    assert tf.nn.__name__ == tf.nn.__spec__.name == "tenfold.nn"
    assert tf.compat.v2 is v2 is tenfold.compat.v2
    assert importlib.util.find_spec("tensorflow").name == "tensorflow"
    assert importlib.util.find_spec("tensorflow.random").name == "tensorflow.random"


def test_a_star_import_gives_the_api_and_none_of_the_internals(tf):
    names = {}
    exec("from tensorflow import *", names)
    assert {"constant", "float32", "math", "compat"} <= set(names)
    assert not {"core", "ops", "graph", "install"} & set(names)


@pytest.mark.parametrize(
    "name", ["_src", "_compat", "ops", "state", "saving", "transforms", "staging", "cli", "pickled"]
)
def test_internal_packages_do_not_show_through_the_alias(tf, name):
    importlib.import_module(f"tenfold.{name}")
    assert not hasattr(tf, name)
    assert not hasattr(tf.compat.v2, name)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"tensorflow.{name}")


def test_the_alias_has_tensorflows_version_and_the_package_its_own(tf):
    assert tf.__version__ == tf.version.VERSION == tf.compat.v2.__version__ == "2.22.0"
    assert tenfold.__version__ != "2.22.0"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mlir", "TensorFlow 2.22 has `tf.mlir`, but tenfold does not have it yet"),
        ("version.COMPILER_VERSION", "has `tf.version.COMPILER_VERSION`, but tenfold does not have it yet"),
        ("compat.v2.mlir", "has `tf.mlir`, but tenfold does not have it yet"),
        ("constnat", "Neither tenfold nor TensorFlow 2.22 has `tf.constnat`. Did you mean `tf.constant`?"),
        ("math.reduce_meen", "Did you mean `tf.math.reduce_mean`?"),
        ("relu", "Did you mean `tf.nn.relu`?"),
        ("log", "Did you mean `tf.math.log`?"),
        ("random_normal", "Did you mean `tf.random.normal`?"),
        ("Session", "It is now `tf.compat.v1.Session`"),
        ("compat.v1.user_ops.my_fact", "has `tf.compat.v1.user_ops.my_fact`, but tenfold does not have it yet"),
        ("compat.v1.train.shuffle_batch", "Queue runners and their readers are out of scope"),
        ("compat.v1.estimator", "Estimators are out of scope"),
        ("compat.v1.random_normall", "Did you mean `tf.compat.v1.random_normal`?"),
        ("contrib", "was removed in TensorFlow 2"),
        ("estimator", "Estimators are out of scope"),
        ("tpu.XLAOptions", "TPUs are out of scope"),
        ("dtensor", "DTensor is out of scope"),
        ("lite", "TFLiteConverter.from_saved_model"),
        (
            "raw_ops.ConfigureDistributedTPU",
            "has `tf.raw_ops.ConfigureDistributedTPU`, but tenfold does not have it yet",
        ),
        ("raw_ops.AddV3", "Did you mean `tf.raw_ops.AddV2`?"),
    ],
)
@pytest.mark.parametrize("root", ["tensorflow", "tenfold"])
def test_a_missing_name_is_explained_however_it_is_asked_for(tf, root, name, message):
    parent, _, last = f"{root}.{name}".rpartition(".")
    for statement, error in [
        (f"import {root}; {root}.{name}", AttributeError),
        (f"from {parent} import {last}", ImportError),
        (f"import {root}.{name}", ModuleNotFoundError),
    ]:
        with pytest.raises(error) as caught:
            exec(statement, {})
        assert message in str(caught.value), statement


def test_a_name_like_no_other_gets_no_suggestion():
    with pytest.raises(AttributeError, match=r"has `tf.qqqq`.$"):
        tenfold.qqqq  # noqa: B018


def test_importing_a_function_as_a_module_shows_the_right_import(tf):
    with pytest.raises(ModuleNotFoundError, match=r"from tensorflow\.math import log"):
        importlib.import_module("tensorflow.math.log")


def test_compat_converts_between_text_and_bytes():
    compat = tenfold.compat
    assert compat.as_bytes("é") == compat.as_bytes(bytearray(b"\xc3\xa9")) == b"\xc3\xa9"
    assert compat.as_text(b"\xe9", "latin-1") == compat.as_str(b"\xc3\xa9") == compat.as_text("é") == "é"
    assert [compat.as_str_any(b"a"), compat.as_str_any(1)] == ["a", "1"]
    assert [compat.path_to_str(PurePosixPath("a/b")), compat.path_to_str(b"a")] == ["a/b", b"a"]
    for convert in (compat.as_bytes, compat.as_text):
        with pytest.raises(TypeError, match="got 1"):
            convert(1)


def test_strategies_that_are_out_of_scope_can_be_tested_against_but_not_made(tf):
    assert not isinstance(tf.distribute.get_strategy(), tf.distribute.experimental.TPUStrategy)
    with pytest.raises(NotImplementedError, match="Parameter servers are out of scope"):
        tf.distribute.ParameterServerStrategy(None)


def test_the_private_names_that_tensorflow_datasets_calls_work(tf):
    shapes = tf.compat.v1.data.get_output_shapes(tf.data.Dataset.from_tensors({"a": [1, 2]}))
    assert (shapes, tf.constant([3])._numpy().tolist()) == ({"a": [2]}, [3])


def test_dtensor_can_be_imported_and_refuses_when_it_is_used(tf):
    from tensorflow.experimental import dtensor

    assert not isinstance(tf.Variable(1), dtensor.DVariable)
    for use in (dtensor.create_mesh, dtensor.Layout, dtensor.Layout.replicated):
        with pytest.raises(NotImplementedError, match="DTensor is out of scope"):
            use([("batch", 2)])


def test_the_helpers_for_several_releases(tf):
    assert list(map(tf.compat.dimension_value, tf.TensorShape([None, 3]))) == [None, 3]
    assert (tf.compat.forward_compatible(2020, 1, 1), tf.compat.forward_compatible(2999, 1, 1)) == (True, False)


def test_tensorflow_datasets_can_read_a_tensor_before_keras_is_imported():
    assert (
        output_of(python("-m", "tenfold", "run", "-c", "import tensorflow as tf; print(tf.ones(1)._numpy())")).strip()
        == "[1.]"
    )
