"""Run by each Python process that starts under `tenfold run`, which puts this folder on PYTHONPATH.

It may run in any interpreter, with or without tenfold, so it imports tenfold only when `tensorflow` is imported.
"""

from __future__ import annotations

import atexit
import functools
import gc
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FrameType, ModuleType

TYPE_CHECKING = False  # Importing `typing` would slow the start of every process.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SLOW_TO_IMPORT = ("keras", "tf_keras", "tensorflow_probability")
# `tf_keras` requires TensorFlow, so it goes without its dependencies. TensorFlow Probability imports it.
KERAS_2_REQUIREMENT = 'requests six wrapt && pip install --no-deps "tf_keras==2.22.*"'
REQUIREMENTS = {
    "tensorflow_probability": f'"tensorflow-probability==0.25.*" setuptools {KERAS_2_REQUIREMENT}',
    "tf_keras": KERAS_2_REQUIREMENT,
}
_WITHOUT_ALIAS = (
    "For that name to give tenfold, start the program with `tenfold run`, or call `tenfold.install()` before this "
    "import. In a notebook, write `%load_ext tenfold`."
)


def _tenfold_file() -> str | None:
    """Another environment has none, and keeps its own TensorFlow. Nor has a mere folder called "tenfold"."""
    spec = importlib.util.find_spec("tenfold")
    return None if spec is None else spec.origin


class AliasMetadata:
    """Has `importlib.metadata` report TensorFlow, which is how libraries decide that it is there."""

    reports_alias = True

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return None

    def find_distributions(self, context: Any = None) -> list[Any]:
        from importlib.metadata import Distribution, DistributionFinder

        context = context or DistributionFinder.Context()
        # An installer names the folders that it asks about, and must learn only what is really in them.
        if (context.name or "tensorflow").lower() != "tensorflow" or context.path is not sys.path:
            return []
        return [Distribution.at(os.path.join(os.path.dirname(__file__), "metadata"))] if _tenfold_file() else []


class AliasOnDemand(AliasMetadata):
    """The finder and loader of `tensorflow`."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname not in ("tensorflow", "tf2onnx") or (origin := _tenfold_file()) is None:
            return None
        if fullname == "tf2onnx":  # The alias puts its own finder for that ahead of this one.
            without_collections(importlib.import_module, "tenfold").install()
            return importlib.util.find_spec(fullname)
        return ModuleSpec(fullname, self, origin=origin, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        without_collections(importlib.import_module, "tenfold").install()
        return importlib.import_module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """The module is complete when it is created."""


class InstallationAdvice:
    """The last finder. It says what to do about a missing package that a plain `pip install` would not make work."""

    gives_advice = True

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> None:
        # `importlib.util.find_spec` only asks, and must get `None`.
        if fullname in (*REQUIREMENTS, "tensorflow") and fullname in imports_under_way() and _tenfold_file():
            raise ModuleNotFoundError(f"No module named {fullname!r}. {advice_for(fullname)}", name=fullname)


def advice_for(package: str) -> str:
    return _WITHOUT_ALIAS if package == "tensorflow" else f"Install it with `pip install {REQUIREMENTS[package]}`."


def imports_under_way() -> list[str]:
    """The modules that this thread is in the middle of importing."""
    names = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "_find_and_load" and "importlib" in frame.f_code.co_filename:
            names.append(frame.f_locals["name"])
        frame = frame.f_back
    return names


class QuickImport:
    """Finds a large library as Python would. It makes half a million objects that the collector would keep visiting."""

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(fullname) if fullname in _SLOW_TO_IMPORT else None
        if spec is None or type(spec.loader) is not SourceFileLoader:
            return None
        spec.loader.exec_module = functools.partial(without_collections, spec.loader.exec_module)  # type: ignore[method-assign]
        return spec


def without_collections(load: Callable[[Any], Any], module: object) -> Any:
    """Import with the garbage collector paused. What the import has made then counts as old, and is seldom visited."""
    if not gc.isenabled() or gc.get_freeze_count():
        return load(module)
    gc.disable()
    try:
        return load(module)
    finally:
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def add_hint_to_traceback() -> None:
    """At exit, Python has noted the error that ended the program, if one did."""
    if hasattr(sys, "last_value") and sys.last_value and {"keras", "tenfold"} <= sys.modules.keys():
        importlib.import_module("tenfold.cli._hints").point_to_keras_2(sys.last_value)


def step_aside() -> None:
    """Leaves `sys.path` as it would have been, and runs the `sitecustomize` that this one hides."""
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize") is not None:
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, AliasOnDemand())
    if PathFinder in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), QuickImport())
    sys.meta_path.append(InstallationAdvice())
    atexit.register(add_hint_to_traceback)
    step_aside()
