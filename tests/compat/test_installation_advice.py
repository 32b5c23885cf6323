"""What a user is told when TensorFlow Probability, or the Keras 2 that it imports, is not installed."""

import pytest
from processes import output_of, python, tenfold_run

# Hides a package from Python's own search, as if it were not installed.
HIDE = """
import importlib.machinery, importlib.util
search = importlib.machinery.PathFinder.find_spec
importlib.machinery.PathFinder.find_spec = lambda name, *rest: None if name == {0!r} else search(name, *rest)
"""
ASK = """
assert importlib.util.find_spec({0!r}) is None
try:
    import {0}
except ModuleNotFoundError as error:
    print(error.name, error)
"""
COMMANDS = {
    "tensorflow_probability": 'pip install "tensorflow-probability==0.25.*" setuptools requests six wrapt && '
    'pip install --no-deps "tf_keras==2.22.*"',
    "tf_keras": 'pip install requests six wrapt && pip install --no-deps "tf_keras==2.22.*"',
}


@pytest.mark.parametrize("package", COMMANDS)
def test_importing_it_gives_the_command_and_asking_for_it_gives_none(package):
    program = (HIDE + ASK).format(package)
    wanted = f"{package} No module named {package!r}. Install it with `{COMMANDS[package]}`.\n"
    assert output_of(tenfold_run("-c", program)) == wanted
    assert output_of(python("-c", f"import tenfold; tenfold.install(){program}")) == wanted


@pytest.mark.parametrize("package", COMMANDS)
def test_a_check_gives_the_command_once(package, tmp_path):
    (tmp_path / "fit.py").write_text("import tensorflow_probability as tfp\ntfp.mcmc.NoUTurnSampler")
    done = python("-c", HIDE.format(package) + "from tenfold.cli import main; main(['check', 'fit.py'])", cwd=tmp_path)
    first, last = done.stdout.splitlines()
    assert first == f"fit.py:1: {package}: It is not installed. Install it with `{COMMANDS[package]}`."
    assert last == "1 file: 1 name missing, in 1 place"
