import gc
import os
import runpy
import signal
import tomllib
from pathlib import Path

import pytest
from processes import ROOT, output_of, python, tenfold_run

import tenfold
from tenfold.cli import main

REPORT = """
import sys
print(sys.argv, sys.path, __name__, globals().get("__file__"), __spec__ and __spec__.name, sys.warnoptions)
def fail():
    raise KeyError("lost")
fail()
"""
WHOSE = "import tensorflow as tf; print(tf.constant.__module__.partition('.')[0])"


@pytest.mark.parametrize(
    "command",
    [["app/report.py"], ["-m", "app.report"], ["-c", REPORT], ["-"], ["-W", "ignore", "-umapp.report"]],
    ids=["script", "module", "code", "stdin", "python options"],
)
def test_a_program_sees_and_reports_what_it_does_under_python(command, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/report.py").write_text(REPORT)
    command = [*command, "--help", "two words", "-c", "--", ""]
    plain, aliased = (launch(*command, cwd=tmp_path, stdin=REPORT) for launch in (python, tenfold_run))
    assert "KeyError: 'lost'" in plain.stderr
    assert (aliased.stdout, aliased.stderr, aliased.returncode) == (plain.stdout, plain.stderr, 1)


def test_the_exit_status_is_the_programs():
    assert tenfold_run("-c", "raise SystemExit(7)").returncode == 7


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_an_interrupted_program_dies_of_the_signal():
    assert tenfold_run("-c", "raise KeyboardInterrupt").returncode == -signal.SIGINT


def test_options_of_the_python_that_runs_the_command_reach_the_program():
    process = python("-W", "error", "-m", "tenfold", "run", "-c", "import sys; print(sys.warnoptions)")
    assert output_of(process) == "['error']\n"


def test_spawned_workers_unpickle_main_and_have_the_alias(tmp_path):
    (tmp_path / "pool.py").write_text(
        "import multiprocessing\n"
        "import tensorflow as tf\n"
        "def double(x):\n"
        "    return int(tf.constant(x) * 2)\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(pool.map(double, [1, 2]))\n"
    )
    assert output_of(tenfold_run(tmp_path / "pool.py")) == "[2, 4]\n"


def test_a_child_process_has_the_alias_in_place_of_an_installed_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise SystemExit('the other one')")
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {WHOSE!r}], check=True)"
    assert output_of(tenfold_run("-c", parent, path=[tmp_path])) == "tenfold\n"


def test_tenfold_is_not_imported_until_tensorflow_is():
    code = "import importlib.util, sys; print(importlib.util.find_spec('tensorflow').name, 'tenfold' in sys.modules)"
    assert output_of(tenfold_run("-c", code)) == "tensorflow False\n"


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customised'); mine = True")
    process = tenfold_run("-c", f"import sitecustomize; print(sitecustomize.mine); {WHOSE}", path=[tmp_path])
    assert output_of(process).split()[-3:] == ["customised", "True", "tenfold"]


def test_the_command_can_run_itself():
    process = tenfold_run("-m", "tenfold", "run", "-c", WHOSE)
    assert (output_of(process), process.stderr) == ("tenfold\n", "")


def test_version_is_the_packages(capsys):
    source = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["version"]["path"]
    declared = runpy.run_path(str(ROOT / source))["__version__"]
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"tenfold {declared}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "required: COMMAND"),
        (["train.py"], "Did you mean `tenfold run train.py`?"),
        (["run"], "name a script"),
        (["run", "--fast", "train.py"], "unrecognized arguments: --fast"),
        (["run", "-uI", "train.py"], "cannot start with the alias under -I"),
    ],
)
def test_a_wrong_command_line_is_explained(arguments, message):
    process = python("-m", "tenfold", *arguments)
    assert process.returncode == 2
    assert message in process.stderr


def test_the_launcher_leaves_the_import_of_the_package_to_the_program():
    process = python("-X", "importtime", "-m", "tenfold", "run", "-c", "pass")
    assert process.returncode == 0
    assert "tenfold.cli.run" in process.stderr
    assert "tenfold._src.ops" not in process.stderr and "ml_dtypes" not in process.stderr


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_paused_for_an_import_and_then_is_as_it_was(enabled):
    startup = runpy.run_path(str(Path(tenfold.__file__).with_name("_compat") / "startup" / "sitecustomize.py"))
    gc.enable() if enabled else gc.disable()
    try:
        assert startup["without_collections"](lambda name: gc.isenabled(), "module") is False
        assert (gc.isenabled(), gc.get_freeze_count()) == (enabled, 0)
    finally:
        gc.enable()
