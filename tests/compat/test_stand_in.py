"""The alias's package metadata, and the distribution that stands in for TensorFlow."""

import subprocess
import tomllib
import venv
from pathlib import Path

import pytest
from processes import ROOT, output_of, python, tenfold_run

import tenfold

STAND_IN = ROOT / "stand-in"
ASK = "import importlib.metadata as m; print(m.version('tensorflow'), m.packages_distributions()['tensorflow'])"


def add_distribution(folder, name, version):
    (folder / f"{name}-{version}.dist-info").mkdir()
    (folder / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


def test_a_child_process_sees_the_metadata_without_importing_tenfold():
    child = f"{ASK}; import sys; print('tenfold' in sys.modules)"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert output_of(tenfold_run("-c", code)) == f"{tenfold.version.VERSION} ['tensorflow']\nFalse\n"


def test_install_reports_its_version_before_that_of_an_installed_tensorflow(tmp_path):
    add_distribution(tmp_path, "tensorflow", "2.3.0")
    code = f"import tenfold; tenfold.install(); {ASK}"
    assert output_of(python("-c", code, path=[tmp_path])) == "2.22.0 ['tensorflow']\n"


def test_an_installer_learns_only_what_is_in_its_folders():
    code = "import importlib.metadata as m, sys; print(list(m.distributions(name='tensorflow', path=list(sys.path))))"
    assert output_of(tenfold_run("-c", code)) == "[]\n"


def test_the_stand_in_has_the_version_that_tenfold_follows():
    version = tomllib.loads((STAND_IN / "pyproject.toml").read_text())["project"]["version"]
    assert version.startswith(f"{tenfold.version.VERSION}+tenfold")


def test_its_modules_give_tenfold_to_plain_python():
    code = (
        "from tensorflow.math import log; import tensorflow as tf, tenfold; "
        "print(log is tenfold.math.log, tf.__version__)"
    )
    assert output_of(python("-B", "-c", code, path=[STAND_IN / "modules"])) == "True 2.22.0\n"


@pytest.mark.parametrize(
    ("installed", "message"),
    [
        ({"tenfold": "0.1", "tensorflow": "2.22.0"}, "has a real TensorFlow 2.22.0"),
        ({"tenfold": "0.1", "tensorflow_cpu": "2.22.0"}, "has a real TensorFlow, in"),
        ({}, "has no tenfold"),
    ],
)
def test_it_is_not_built_where_it_might_replace_tensorflow(tmp_path, installed, message):
    venv.create(tmp_path, symlinks=True)
    (packages,) = tmp_path.glob("lib/*/site-packages")
    for name, version in installed.items():
        add_distribution(packages, name, version)
    if "tensorflow_cpu" in installed:
        (packages / "tensorflow").mkdir()
        (packages / "tensorflow/__init__.py").touch()
    build = [Path(tmp_path, "bin/python"), "-B", "-c", "import guarded_build; guarded_build.build_wheel('unused')"]
    process = subprocess.run(build, cwd=STAND_IN, capture_output=True, text=True)
    assert process.returncode == 1
    assert message in process.stderr
