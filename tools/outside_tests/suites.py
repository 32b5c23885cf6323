"""The libraries whose own tests can be run, and what each needs for that."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Suite(NamedTuple):
    # What the names of tests are relative to, and the folder in it that holds the parts.
    root: Path
    package: str
    parts: str
    # The environment of both sides, and a pytest plugin that only tenfold's side loads.
    variables: dict[str, str]
    own_plugin: str | None = None


def _copy_tests(source: Path, work: Path, package: str, edit: Callable[[str], str] = str) -> Path:
    """Away from the checkout's modules, the tests import the installed release."""
    root = work / "suite"
    for test in source.rglob("*_test.py"):
        copy, text = root / package / test.relative_to(source), edit(test.read_text("utf-8"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists() or copy.read_text("utf-8") != text:
            copy.write_text(text, "utf-8")
    (root / "pytest.ini").write_text("[pytest]\npython_functions =\npython_classes =\n")
    return root


def _keras_3(checkout: Path, work: Path) -> Suite:
    """Both sides run the checkout's Keras, since the tests reach into private modules that move between versions."""
    return Suite(checkout, "keras/src", "layers losses metrics optimizers models trainers callbacks", {})


def _keras_2(checkout: Path, work: Path) -> Suite:
    """The checkout cannot be imported before it is built. A release has its modules under `tf_keras.src`."""
    imports = re.compile(r"(?m)^(\s*(?:from|import) tf_keras)\b(?!\.protobuf)")
    return Suite(
        _copy_tests(checkout / "tf_keras", work, "keras_2", lambda text: imports.sub(r"\1.src", text)),
        "keras_2",
        "engine layers optimizers metrics losses_test.py callbacks_test.py saving",
        {"TF_USE_LEGACY_KERAS": "1", "PYTEST_ADDOPTS": "--import-mode=importlib"},
        "keras2_harness",
    )


def _probability(checkout: Path, work: Path) -> Suite:
    def import_module(line: re.Match[str]) -> str:
        """In a release, a function may hide the module of its own name, as `sts.forecast` does."""
        package, name = line.groups()
        is_module = Path(checkout, *package.split("."), f"{name}.py").exists()
        return f"{name} = __import__('{package}.{name}', fromlist='*')" if is_module else line[0]

    imports = re.compile(r"(?m)^from (tensorflow_probability\.python\.\w+) import (\w+)$")
    return Suite(
        _copy_tests(checkout / "tensorflow_probability/python", work, "tfp", lambda x: imports.sub(import_module, x)),
        "tfp",
        "distributions bijectors mcmc vi sts math optimizer",
        {
            "OUTSIDE_TESTS_CHECKOUT": str(checkout),
            "PYTEST_ADDOPTS": "--import-mode=importlib --assert=plain -p probability_harness",
        },
        "private_test_names",
    )


_BY_FOLDER = {"tf_keras": _keras_2, "keras": _keras_3, "tensorflow_probability": _probability}


def suite_in(checkout: Path, work: Path) -> Suite:
    for folder, prepare in _BY_FOLDER.items():
        if (checkout / folder).is_dir():
            return prepare(checkout, work)
    raise SystemExit(f"{checkout} is no checkout of a known library: it has none of the folders {list(_BY_FOLDER)}.")
