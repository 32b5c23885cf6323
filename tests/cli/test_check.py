import json
import os
import re
import subprocess
import sys

import pytest
from processes import ROOT, python

import tenfold as tf
from tenfold._compat.catalogue import namespaces
from tenfold.cli import _programs

SCRIPTS = {
    "import tensorflow as flow\nflow.nn.relu(flow.mlir.experimental)": [(2, "tf.mlir")],
    "import tensorflow.nn\ntensorflow.nn.rellu": [(2, "tf.nn.rellu")],
    "from tensorflow import (nn as n,\n  lite)\nn.nope(1).real": [(2, "tf.lite"), (3, "tf.nn.nope")],
    "import tensorflow.compat.v2 as tf\ntf.math.log\ntf.log": [(3, "tf.log")],
    "import tensorflow as tf\na, b = tf.nn, tf.io\nc: object = b.gfile\nc.Nope": [(4, "tf.io.gfile.Nope")],
    "def f():\n  return tf.nope\nimport tensorflow as tf": [(2, "tf.nope")],
    "import tensorflow as tf\ntf.data.Dataset.nope\ntf.data.Dataset.range(3).nope": [(2, "tf.data.Dataset.nope")],
    "import tensorflow as tf\ngetattr(tf, 'a')\ngetattr(tf, 'b', None)": [(2, "tf.a")],
    "from tensorflow import *\nconstant(load_op_library)": [(2, "tf.load_op_library")],
    "try:\n  import tensorflow as tf\nexcept ImportError:\n  tf = None\ntf.nope": [(5, "tf.nope")],
    "import tensorflow as tf\ntf.compat.v1.train.batch": [(2, "tf.compat.v1.train.batch")],
    "import tensorflow as tf\ntf.keras.layers.Dense\ntf.keras.layers.Nope": [(3, "tf.keras.layers.Nope")],
    "import tensorflow as tf\nclass A:\n  tf = 1\n  def f(self): tf.nope": [(4, "tf.nope")],
    "import tenfold as tf\ntf.install()\ntf.explain\ntf.nope": [(4, "tf.nope")],
    "import tensorflow_probability as tfp\nd = tfp.distributions\nd.Normal, d.No": [],
    "from tenfold import probability": [(1, "tf.probability")],
    "import tensorflow as tf\nif math := tf.math:\n  math.nope": [(3, "tf.math.nope")],
    "from tensorflow import image\ndef f(image): image.size\n[image.mode for image in ()]": [],
    "from tensorflow import image\nimage = open('a')\nimage.read()": [],
    "import tensorflow as tf\ntf.mine = 1\ntf.mine.real  # tf.nope\n'tf.nope'": [],
    "import other as tf\nfrom .tensorflow import nope\ntf.nope\nraise SystemExit('ran')": [],
}
CELLS = [
    "!pip install a \\\n  b\n%matplotlib inline\nimport tensorflow as tf\nfiles = !ls\ntf.one?",
    "%%time\nx = 5 \\\n  % 2\ntf.two",
    "%%bash\necho tf.three",
    "def broken(:",
    "if x:\n  %timeit -n 3 tf.four()",
]


def check(*arguments, cwd):
    return python("-m", "tenfold", "check", *arguments, cwd=cwd)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    cells = [{"cell_type": "markdown", "source": "tf.zero"}]
    cells += [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in CELLS]
    files = {f"{number}.py": script for number, script in enumerate(SCRIPTS)} | {
        "deep/notes.ipynb": json.dumps({"cells": cells}),
        "bad/python2.py": "\nprint 'a'",
        "bad/nested.py": "x = " + "-" * 100_000 + "1",
        "bad/nul.py": "\0",
        "bad/cut.ipynb": '{"cells": [',
        "bad/list.ipynb": "[]",
        "env/pyvenv.cfg": "",
        "env/skipped.py": "import tensorflow.nope",
        ".git/skipped.py": "import tensorflow.nope",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    process = check(".", "--json", "absent.py", cwd=folder)
    assert process.returncode == 1, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize(("number", "script"), list(enumerate(SCRIPTS)))
def test_aliases_are_followed_until_something_hides_them(report, number, script):
    assert [(use["line"], use["name"]) for use in report["missing"] if use["file"] == f"{number}.py"] == SCRIPTS[script]


def test_cells_share_their_aliases_and_may_hold_magics(report):
    found = [(use["cell"], use["line"], use["name"]) for use in report["missing"] if use["cell"]]
    assert found == [(3, 4, "tf.two"), (6, 2, "tf.four")]


def test_what_cannot_be_parsed_is_reported_and_environments_are_skipped(report):
    found = {failure["file"]: failure for failure in report["unreadable"]}
    bad = {f"bad/{name}" for name in ("python2.py", "nested.py", "nul.py", "cut.ipynb", "list.ipynb")}
    assert set(found) == bad | {"absent.py", "deep/notes.ipynb"}
    assert (found["bad/python2.py"]["line"], found["deep/notes.ipynb"]["cell"]) == (2, 5)
    assert not any("skipped" in use["file"] for use in report["missing"])


@pytest.mark.parametrize(
    ("script", "status", "output"),
    [
        ("import tensorflow as tf; tf.ones", 0, r"1 file: nothing missing\n"),
        (
            "import tensorflow as tf\ntf.tpu\ntf.tpu",
            1,
            r"a.py:2: tf.tpu: .*out of scope.*\na.py:3: tf.tpu\n1 file: 1.*\n",
        ),
        ("(", 2, r"a.py:1: cannot be read: .*\n1 file: nothing missing; 1 could not be read\n"),
    ],
)
def test_the_status_and_the_text_say_what_was_found(tmp_path, script, status, output):
    (tmp_path / "a.py").write_text(script)
    process = check("a.py", cwd=tmp_path)
    assert process.returncode == status
    assert re.fullmatch(output, process.stdout)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.py").open("wb") as file:
        file.truncate(_programs.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="larger than 256 MiB"):
        _programs.sources_in(tmp_path / "huge.py")


def test_the_manuals_table_claims_no_name_that_is_missing(tmp_path):
    rows = re.findall(
        r"^\| `(tf[\w.]*)` \| \d+ of \d+ \|(.*)\|$", (ROOT / "docs/reference/coverage.md").read_text(), re.MULTILINE
    )
    claimed = [
        f"{path}.{name}"
        for path, lacks in rows
        for name in namespaces()[path].names
        if f"`{name}`" not in lacks and f"{path}.{name}" not in namespaces()
    ]
    (tmp_path / "a.py").write_text("\n".join(["import tensorflow as tf", *claimed]))
    missing = json.loads(check("--json", "a.py", cwd=tmp_path).stdout)["missing"]
    assert len(claimed) > 1000
    assert [use["name"] for use in missing if not use["excluded"]] == [], "Run `make coverage`."


@pytest.mark.parametrize(
    "start", ["pip install a", "cd ../data", "#@title A\n%%capture", "%%time\n%%capture", "a['b'] = !ls"]
)
def test_code_keeps_its_line_after_what_only_notebooks_allow(start):
    assert _programs.parse(f"{start}\nwork()").body[-1].lineno == start.count("\n") + 2


def test_suffixes_may_be_in_capitals_and_hidden_files_are_skipped(tmp_path):
    (tmp_path / "A.IPYNB").write_text('{"cells": [{"cell_type": "code", "source": "work()"}]}')
    (tmp_path / "._a.py").write_bytes(b"\0\5\26\7")
    (path,) = _programs.files_in(tmp_path, print)
    assert _programs.sources_in(path) == [(1, "work()")]


def test_a_reader_that_leaves_early_causes_no_traceback(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "tenfold", "check", tmp_path]
    process = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=ROOT / "src")
    os.close(writing)
    assert (process.returncode, process.stderr) == (1, b"")


OLDER = {
    "graph.py": "import tensorflow as tf\nx = tf.placeholder(tf.float32)\ntf.layers.dense(x, 1)",
    "layers.py": "from tensorflow.keras import layers\nlayers.Dense\nlayers.experimental.preprocessing.Rescaling",
    "rate.py": "from tensorflow.keras.optimizers import Adam\nAdam(learning_rate=1)\nAdam(lr=1)",
    "alone.py": "import keras\nkeras.ops.sum, keras.saving.load_model\nfrom keras.layers.core import Dense",
    "fit.py": "model.fit_generator(batches)",
    "chosen.py": "import os, tensorflow as tf\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\ntf.keras.layers.DenseFeatures",
    "copied.py": "from tensorflow.python.client import device_lib\nfrom tensorflow.python.client import nope",
    "native.py": "import tensorflow_text, tensorflow as tf\nfrom tensorflow_io import audio\ntf.load_op_library",
}


@pytest.fixture
def older(tmp_path):
    for name, text in OLDER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_older_code_and_native_ops_are_recognised(older):
    found = json.loads(check(".", "--json", cwd=older).stdout)
    assert {(sign["file"], sign["line"], sign["written_for"]) for sign in found["older"]} == {
        ("graph.py", 2, "TensorFlow 1"),
        ("graph.py", 3, "Keras 2"),
        ("layers.py", 3, "Keras 2"),
        ("rate.py", 3, "Keras 2"),
        ("alone.py", 3, "standalone Keras 2"),
        ("fit.py", 1, "Keras 2"),
    }
    reasons = {use["name"]: use["reason"] for use in found["missing"] if use["file"] != "graph.py"}
    native = {"tensorflow_text", "tensorflow_io", "tf.load_op_library"}
    assert set(reasons) == native | {"tf.keras.layers.experimental", "tf.python.client.nope"}
    assert "Tokenise with" in reasons["tensorflow_text"]


@pytest.mark.slow
def test_keras_2_code_passes_under_keras_2(older):
    refused = check("fit.py", cwd=older)
    assert (refused.returncode, "Run it with `tenfold run --keras 2`" in refused.stdout) == (1, True)
    passed = check("--keras", "2", "layers.py", "rate.py", "fit.py", cwd=older)
    assert (passed.returncode, passed.stdout) == (0, "3 files: nothing missing\n")


def test_a_library_of_ops_is_not_found_and_the_error_says_what_to_use():
    with pytest.raises(tf.errors.NotFoundError, match=r"`tensorflow_text` has native ops.*sentencepiece"):
        tf.load_op_library("site-packages/tensorflow_text/python/ops/_wordpiece.so")
    with pytest.raises(tf.errors.NotFoundError, match=r"tf\.numpy_function"):
        tf.load_library("mine.so")
