"""Libraries are recognised wherever they lie, and the user's own code keeps its guards wherever that lies."""

import importlib
import importlib.util
import shutil
import sys
from pathlib import Path

import pytest
from processes import output_of, tenfold_run

import tenfold as tf
from tenfold._src.staging.conversion.origins import Origin, origin_of

SCALING = """
factor = 2.0

class Settings:
    offset = 0.0

def scale(x, settings):
    return factor * x + settings.offset
"""


def source_of(name):
    return Path(importlib.util.find_spec(name).origin).parent


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["numpy", "scipy", "jax", "absl", "tree", "optree", "keras", "sonnet"])
def test_a_library_is_known_without_its_installers_records(name, tmp_path):
    (tmp_path / name).symlink_to(source_of(name))
    expected = Origin.INSTALLED if name in ("keras", "sonnet") else Origin.LIBRARY
    assert origin_of(str(tmp_path / name / "__init__.py")) is expected


def test_a_script_in_a_checkout_of_keras_is_the_users(tmp_path):
    write(tmp_path / "keras/keras/src/api_export.py")
    assert origin_of(str(write(tmp_path / "keras/train.py"))) is Origin.USER


def test_only_the_files_that_an_installer_recorded_are_installed(on_path):
    write(on_path / "helper-1.0.dist-info/RECORD", "helper/__init__.py,sha256=,0\n")
    assert origin_of(str(write(on_path / "helper/__init__.py"))) is Origin.INSTALLED
    assert origin_of(str(write(on_path / "train.py"))) is Origin.USER


@pytest.mark.parametrize(
    ("name", "record"),
    [("project", "project.pth"), ("project", "project/__init__.py"), ("tree", ""), ("sonnet", ""), ("numpy", "")],
    ids=["editable", "installed from a folder", "named tree", "named sonnet", "named numpy"],
)
def test_the_users_own_package_keeps_its_guards(name, record, on_path, monkeypatch):
    if record:
        write(on_path / "project-1.0.dist-info/RECORD", f"{record},sha256=,0\n")
        write(on_path / "project-1.0.dist-info/direct_url.json", '{"url": "file:///project", "dir_info": {}}')
    spec = importlib.util.spec_from_file_location("project", write(on_path / name / "__init__.py", SCALING))
    project = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, "project", project)
    spec.loader.exec_module(project)
    scale, settings = tf.function(project.scale, strict=True), project.Settings()
    assert scale(tf.constant(1.0), settings) == 2
    project.factor, project.Settings.offset = 3.0, 0.5
    assert scale(tf.constant(1.0), settings) == 3.5


LAYER_DROP = """
import random
import numpy as np

def forward(x, rate):
    for _ in range(2):
        if {test}:
            continue
        x = x + 1
    return x
"""


@pytest.mark.parametrize(
    "test", ["random.uniform(0, 1) < rate", "rate > np.random.rand()", "not random.random() >= rate"]
)
def test_a_packages_draw_stages_only_where_it_cannot_matter(test, on_path):
    write(on_path / "layers-1.0.dist-info/RECORD", "layers/__init__.py,sha256=,0\n")
    path = write(on_path / "layers/__init__.py", LAYER_DROP.format(test=test))
    layers = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location("layers", path))
    spec.loader.exec_module(layers)

    assert tf.function(layers.forward, strict=True)(tf.constant(1.0), 0.0) == 3
    with pytest.raises(Exception, match="may give another result"):
        tf.function(layers.forward, strict=True)(tf.constant(1.0), 0.5)


TRAINING = """
import sys
import numpy as np, keras, sonnet as snt, tensorflow as tf

assert all(each.__file__.startswith(sys.argv[1]) for each in (np, keras, snt))
steps = keras.Input((3, 2))
model = keras.Model(steps, keras.layers.LSTM(1)(steps))
model.compile("sgd", "mse")
assert np.isfinite(model.fit(np.ones((2, 3, 2)), np.ones((2, 1)), verbose=0).history["loss"]).all()

linear = snt.Linear(1, w_init=snt.initializers.Ones())
print(float(tf.function(lambda x: linear(x) * np.mean([1, 3], dtype="float32"))(tf.ones([1, 2]))[0, 0]))
"""


@pytest.mark.slow
def test_keras_sonnet_and_numpy_stage_from_the_search_path(tmp_path):
    libraries = tmp_path / "libraries"
    shutil.copytree(source_of("sonnet"), libraries / "sonnet")
    for name in ("keras", "numpy"):
        (libraries / name).symlink_to(source_of(name))
    process = tenfold_run(write(tmp_path / "train.py", TRAINING), libraries, path=[libraries], TENFOLD_STRICT="1")
    assert output_of(process) == "4.0\n"
