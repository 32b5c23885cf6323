"""What a namespace does with a name that it lacks: follow TensorFlow Probability's import paths, or explain."""

from __future__ import annotations

import difflib
import functools
from pathlib import Path
from types import ModuleType
from typing import Any

VERSION = "0.25.0"
_REFERENCE = "TensorFlow Probability " + VERSION.rpartition(".")[0]


def publish(package: ModuleType) -> None:
    """Makes public namespaces of `package` and of the modules in its `__all__`."""
    _attach(package, "tfp")
    for name in package.__all__:
        if isinstance(namespace := getattr(package, name), ModuleType):
            _attach(namespace, f"tfp.{name}")


@functools.cache
def _reference() -> dict[str, tuple[list[str], list[str]]]:
    """For each of the reference's namespaces, its names and its source files."""
    table = {}
    for line in Path(__file__).with_name("reference_names.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            path, _, members = line.partition(":")
            names, _, files = members.partition("|")
            table[path] = names.split(), files.split()
    return table


def _attach(module: ModuleType, path: str) -> None:
    def find_or_explain(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        names, files = _reference().get(path, ([], []))
        # `tfp.python.distributions.normal` holds nothing public that `tfp.distributions` does not.
        if name not in names and (name in files or f"{path}.{name}" == "tfp.python"):
            return module
        # Giving `name` stops Python from adding a suggestion of its own.
        raise AttributeError(_why_missing(path, name, names), name=name)

    vars(module)["__getattr__"] = find_or_explain
    # Only a package lets the import system, and so the text above, answer `from module import name`.
    vars(module).setdefault("__path__", [])


def _why_missing(path: str, name: str, names: list[str]) -> str:
    if name in names:
        return f"{_REFERENCE} has `{path}.{name}`, but tenfold does not have it yet."
    if name == "internal":
        return f"`{path}.internal` is private to {_REFERENCE}, and tenfold does not have it."
    near = [f"{other}.{name}" for other, (held, _) in _reference().items() if name in held]
    near += [f"{path}.{match}" for match in difflib.get_close_matches(name, names, n=1, cutoff=0.75)]
    return f"Neither tenfold nor {_REFERENCE} has `{path}.{name}`." + (f" Did you mean `{near[0]}`?" if near else "")
