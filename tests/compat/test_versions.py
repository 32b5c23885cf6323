"""The tested versions of the libraries that import private names."""

import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from processes import ROOT, output_of, python, tenfold_run

from tenfold._compat.startup.sitecustomize import REQUIREMENTS
from tenfold._compat.versions import LIBRARIES

TESTED = {canonicalize_name(each.distribution): SpecifierSet(each.tested) for each in LIBRARIES.values()}


def requirements():
    for file in ("pyproject.toml", "stand-in/pyproject.toml"):
        project = tomllib.loads((ROOT / file).read_text())["project"]
        for group in (project["dependencies"], *project["optional-dependencies"].values()):
            yield from group
    yield from re.findall(r"^[^#\n].*", (ROOT / "tests/clients/requirements.txt").read_text(), re.MULTILINE)
    yield from re.findall(r'"(.*?)"', " ".join(REQUIREMENTS.values()))


def test_whatever_is_required_or_advised_is_the_tested_range_or_a_release_in_it():
    listed = [(canonicalize_name(each.name), each.specifier) for each in map(Requirement, requirements())]
    for name, wanted in listed:
        if name in TESTED and wanted != TESTED[name]:
            (pin,) = wanted
            assert pin.operator == "=="
            assert pin.version.removesuffix(".*") in TESTED[name]
    assert {name for name, _ in listed} >= TESTED.keys()


def add_library(folder, name, version, code=""):
    (folder / f"{name}-{version}.dist-info").mkdir()
    (folder / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (folder / f"{name}.py").write_text(code)


ASK_EACH = """
for name in "spektral", "pennylane", "transformers", "tensorflow_hub", "tensorflow.python.unheard_of":
    try:
        __import__(name)
    except (ImportError, AttributeError) as error:
        print(repr(str(error)))
"""


def test_a_name_that_an_untested_version_misses_says_so(tmp_path):
    add_library(tmp_path, "spektral", "2.0.0", "from tensorflow.python.framework.ops import unheard_of")
    add_library(tmp_path, "pennylane", "0.30.0", "import tensorflow as tf; tf.__internal__.unheard_of")
    add_library(tmp_path, "transformers", "5.0.0rc1", "import tensorflow.python.unheard_of")
    add_library(tmp_path, "tensorflow_hub", "0.16.1", "import tensorflow.python.unheard_of")
    newer, older, early, tested, own = output_of(tenfold_run("-c", ASK_EACH, path=[tmp_path])).splitlines()
    assert "spektral 2.0.0 that asks for it, and tenfold is not tested with that version" in newer
    assert '"spektral>=1.3.1,<1.4"' in newer
    assert "pennylane 0.30.0" in older
    assert "transformers 5.0.0rc1" in early
    assert tested == own
    assert "private to TensorFlow" in own
    assert "not tested" not in own


@pytest.mark.cpu_only
def test_info_marks_an_untested_version(tmp_path):
    add_library(tmp_path, "spektral", "2.0.0")
    report = output_of(python("-m", "tenfold", "info", path=[tmp_path]))
    assert re.findall(r"(\w+) +(\S+), UNTESTED \(tested: (.*)\)", report) == [("Spektral", "2.0.0", ">=1.3.1,<1.4")]
