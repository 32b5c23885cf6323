"""Running without what Windows and macOS lack. Only their Python is imitated, and not their kernels or file systems."""

import ntpath
from types import SimpleNamespace

import pytest
from processes import output_of, python

from tenfold._src.wire import globbing

NOT_ON_MACOS = "posix_fadvise sched_getaffinity sched_getscheduler sched_setscheduler fdatasync"
NOT_ON_WINDOWS = f"{NOT_ON_MACOS} O_NONBLOCK fchmod fork geteuid getuid kill link pread register_at_fork uname"
# The libraries are imported before anything is hidden, since each has a build of its own for each system.
PROGRAM = """
import importlib, os, pkgutil, signal, sys, types
import fsspec, google.protobuf.message_factory, jax, numba, platformdirs, pyarrow, scipy.special

system, *absent = sys.argv[1:]
for name in absent:
    delattr(os, name)
if system == "win32":
    def link(*paths): raise OSError("no links here")
    os.link = link
    del signal.setitimer, signal.SIGKILL, signal.SIGALRM, signal.SIGHUP
    sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))

import tenfold as tf

for module in pkgutil.walk_packages(tf.__path__, "tenfold."):
    if module.name.startswith(("tenfold._src.", "tenfold.cli.")):
        importlib.import_module(module.name)


class OtherSystem(types.ModuleType):
    platform = system

    def __getattr__(self, name):
        return getattr(sys, name)


for name, module in list(sys.modules.items()):
    if name.startswith("tenfold.") and vars(module).get("sys") is sys:
        module.sys = OtherSystem("sys")

model = tf.Module()
model.w = tf.Variable(2.0)
model.f = tf.function(lambda x: model.w * x, input_signature=[tf.TensorSpec([])], jit_compile=True)
for folder in ("run", "memory://run"):
    manager = tf.train.CheckpointManager(tf.train.Checkpoint(model=model), folder, max_to_keep=1)
    for _ in range(2):
        manager.checkpoint.restore(manager.save())
        tf.saved_model.save(model, f"{folder}/model")
    with tf.io.TFRecordWriter(f"{folder}/a.records") as writer:
        writer.write(b"a")
    records = tf.data.TFRecordDataset(tf.io.gfile.glob(f"{folder}/*.records")).map(tf.strings.upper, 2).prefetch(1)
    print(float(tf.saved_model.load(f"{folder}/model").f(3.0)), list(records.as_numpy_iterator()))
"""


@pytest.mark.parametrize(
    ("system", "absent"), [("win32", NOT_ON_WINDOWS), pytest.param("darwin", NOT_ON_MACOS, marks=pytest.mark.slow)]
)
def test_every_module_imports_and_models_are_saved_and_loaded(system, absent, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    assert output_of(python("program.py", system, *absent.split(), cwd=tmp_path)) == "6.0 [b'A']\n" * 2


def test_a_backslash_separates_names_in_a_pattern_on_windows(tmp_path, monkeypatch):
    (tmp_path / "data/a").mkdir(parents=True)
    (tmp_path / "data/a/1.png").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(globbing, "os", SimpleNamespace(sep=ntpath.sep))
    assert globbing.matches(r"data\*\*.png") == [r"data\a\1.png"]
