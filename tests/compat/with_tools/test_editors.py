import functools
import pydoc
from pathlib import Path

import jedi
import pytest
from processes import python

import tenfold as tf
from tenfold._compat.catalogue import namespaces, why_excluded

SOURCE = Path(tf.__file__).parents[1]


@pytest.mark.parametrize(
    ("typed", "wanted"), [("tf.nn.", "relu"), ("tf.train.", "Checkpoint"), ("tf.ones(2).", "shape")]
)
def test_an_editor_completes_names_without_running_anything(typed, wanted, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    project = jedi.Project(tmp_path, added_sys_path=[SOURCE])
    script = jedi.Script(f"import tenfold as tf\n{typed}", project=project, environment=jedi.InterpreterEnvironment())
    assert wanted in [completion.name for completion in script.complete()]


def test_help_says_what_each_public_function_and_class_does():
    silent = []
    for path, namespace in namespaces().items():
        for name in namespace.names - {"keras", "initializers", "losses", "metrics", "optimizers"}:
            value = functools.reduce(lambda at, part: getattr(at, part, None), f"{path}.{name}".split(".")[1:], tf)
            if callable(value) and not value.__doc__ and not why_excluded(f"{path}.{name}"):
                silent.append(f"{path}.{name}")
    assert silent == []
    assert "softmax(logits" in pydoc.render_doc(tf.nn.softmax, renderer=pydoc.plaintext)


def test_importing_prints_nothing_and_the_package_is_marked_as_typed():
    process = python("-W", "error", "-c", "import tenfold; tenfold.install(); import tensorflow")
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    assert (SOURCE / "tenfold/py.typed").exists()
