"""The names of `tf.compat.v1`, their signatures, and their errors."""

import functools
import inspect
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import tenfold
import tenfold.compat.v1 as tf
from tenfold._compat.catalogue import why_excluded

_LINES = Path(__file__).with_name("signatures.txt").read_text().splitlines()[1:]
SIGNATURES = {path: written.split() for path, _, written in (line.partition(":") for line in _LINES)}


def differences(function, recorded):
    found = list(inspect.signature(function).parameters.values())
    names = [each.partition("=")[0] for each in recorded]
    if any(name.startswith("*") for name in names):
        return []
    if [each.name for each in found[: len(names)]] != names:
        return [(found, names)]
    defaults = [each.partition("=")[2] for each in recorded]
    return [
        (each, default)
        for each, default in zip(found, defaults, strict=False)
        if default not in ("", "...", "'__'") and repr(each.default).replace(" ", "") != default
    ]


def test_every_name_that_is_tensorflow_1s_own_has_its_signature():
    wrong, count = {}, 0
    # Once Keras 2 is loaded, some names that are out of scope exist as classes that refuse to be made.
    for path, recorded in SIGNATURES.items():
        if why_excluded(f"tf.{path}"):
            continue
        try:
            function = functools.reduce(getattr, path.split("."), tf)
        except AttributeError:
            continue
        count += 1
        if found := differences(function, recorded):
            wrong[path] = found
    assert not wrong
    assert count > 200


def test_what_both_versions_share_is_one_object():
    assert tf.matmul is tenfold.matmul
    assert tf.random_normal is tf.random.normal is tenfold.random.normal
    assert tf.spectral.rfft is tenfold.signal.rfft
    assert tf.math.reduce_sum is tf.reduce_sum is not tenfold.reduce_sum
    assert tf.compat.v1 is tf
    assert tf.newaxis is None


def test_what_only_tensorflow_2_has_is_absent():
    with pytest.raises(AttributeError, match=r"Neither tenfold nor TensorFlow 2.22 has `tf.compat.v1.random.set_seed`"):
        _ = tf.random.set_seed


def test_the_listed_names_can_be_fetched():
    assert {"to_float", "matmul", "nn"} <= set(dir(tf))
    assert all(hasattr(tf.image, name) for name in dir(tf.image))


def test_a_star_imports_what_both_versions_share_too():
    exec("from tenfold.compat.v1.image import *", names := {})
    assert (names["resize_images"], names["decode_png"]) == (tf.image.resize, tenfold.image.decode_png)


def test_functions_and_initialisers_can_be_pickled():
    for each in (tf.reduce_sum, tf.nn.conv2d, tf.nn.dropout, tf.assert_equal, tf.zeros_initializer):
        assert pickle.loads(pickle.dumps(each)) is each


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.reduce_sum([1], 0, reduction_indices=0), ValueError, "both 'axis' and 'reduction_indices'"),
        (lambda: tf.squeeze([1], dims=0), TypeError, "unexpected keyword argument 'dims'"),
        (lambda: tf.nn.dropout([1.0], 0.5, rate=0.5), ValueError, "not both"),
        (lambda: tf.where([True, False], [1, 2], 0), tf.errors.InvalidArgumentError, "shape"),
        (lambda: tf.constant([1, 2], shape=[2, 1], verify_shape=True), TypeError, "Expected a value of shape"),
        (lambda: tf.assert_less(3, 2, ["seen", tf.constant(41)]), tf.errors.InvalidArgumentError, "seen\n.*41"),
        (lambda: tf.image.resize(tf.ones([2, 2, 1]), [1, 1], "lanczos3"), ValueError, "ResizeMethod"),
    ],
)
def test_a_wrong_call_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_records_are_read_back_in_order(tmp_path):
    options = tf.python_io.TFRecordOptions(tf.python_io.TFRecordCompressionType.GZIP)
    tf.gfile.MakeDirs(str(tmp_path / "a"))
    with tf.python_io.TFRecordWriter(path := str(tmp_path / "a" / "records"), options) as writer:
        writer.write(b"one")
        writer.write(b"two")
    assert list(tf.python_io.tf_record_iterator(path, options)) == [b"one", b"two"]
    assert tf.gfile.ListDirectory(str(tmp_path / "a")) == ["records"]


def test_a_staged_function_sees_a_file_appear(tmp_path):
    path = str(tmp_path / "file")
    exists = tenfold.function(lambda: tf.constant(tf.gfile.Exists(path)))
    assert not exists()
    Path(path).touch()
    assert exists()


@pytest.mark.slow
def test_a_program_gets_its_flags_and_keeps_the_unknown_ones():
    program = """
import sys, tenfold
assert "tenfold.compat.v1" not in sys.modules
tenfold.install()
import tensorflow.compat.v1 as tf
tf.app.flags.DEFINE_integer(flag_name="steps", default_value=1, docstring="How many.")
tf.flags.DEFINE_list("sizes", "1,2", "Which.")
print(tf.flags.FLAGS.steps, tf.flags.FLAGS.sizes)
tf.app.run(lambda rest: print(rest[1:]) or 3)
"""
    done = subprocess.run([sys.executable, "-c", program, "--steps=5", "--other"], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("5 ['1', '2']\n['--other']\n", 3), done.stderr
