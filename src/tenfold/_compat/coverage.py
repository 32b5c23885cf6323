"""Whether tenfold has a name of TensorFlow's. `tenfold check` and the manual's table both ask here."""

from __future__ import annotations

import functools
import importlib
import importlib.util
from types import ModuleType
from typing import NamedTuple

from tenfold._compat import catalogue, native
from tenfold._compat.alias import install
from tenfold._compat.startup.sitecustomize import REQUIREMENTS, advice_for


class Gap(NamedTuple):
    name: str
    reason: str
    # Whether it is out of scope or private, and so will stay missing.
    excluded: bool = False


@functools.cache
def gap_in(path: str) -> Gap | None:
    """The first part of a dotted `path` that is missing. Only modules and classes are looked into."""
    while path.startswith("tf.compat.v2."):
        path = "tf." + path.removeprefix("tf.compat.v2.")
    if package := native.package_of(path):
        return Gap(package, native.why_unusable(package), excluded=True)
    if path.rpartition(".")[2] in ("load_library", "load_op_library") and not path.endswith("framework.load_library"):
        return Gap(path, native.ADVICE, excluded=True)
    # This comes first, since a few excluded names exist for Keras's sake alone.
    if (reason := catalogue.why_excluded(path)) and not _is_offered(path):
        return Gap(path, reason, excluded=True)
    install()
    reached, *names = path.split(".")
    owner = importlib.import_module("tensorflow")
    for name in names:
        if not isinstance(owner, ModuleType | type):
            break
        reached = f"{reached}.{name}"
        try:
            owner = getattr(owner, name)
        except (AttributeError, ImportError) as error:
            return Gap(reached, _reason(reached, owner, error))
    return None


@functools.cache
def gap_in_probability() -> Gap | None:
    """What must be installed before TensorFlow Probability runs. Its names are its own concern."""
    absent = (name for name in REQUIREMENTS if importlib.util.find_spec(name) is None)
    return next((Gap(name, f"It is not installed. {advice_for(name)}") for name in absent), None)


def _reason(path: str, owner: ModuleType | type, error: Exception) -> str:
    home = owner.__module__ if isinstance(owner, type) else owner.__name__
    if home.partition(".")[0] == "keras":
        older = " Keras 2 has it." if catalogue.is_only_in_keras_2(path) else ""
        return f"`{path}` is not in Keras 3, which is what `tf.keras` is.{older}"
    if home.partition(".")[0] == "tf_keras":
        return f"`{path}` is not in Keras 2, which is what `tf.keras` is."
    return f"tenfold does not have `{path}`." if isinstance(owner, type) else str(error)


def _is_offered(path: str) -> bool:
    """Whether it is in, or on the way to, one of the private modules that are there for programs."""
    from tenfold._compat.copied import keras, names

    modules = (*names.NAMES, keras.ROOT)
    return any(catalogue.is_within(path, module) or catalogue.is_within(module, path) for module in modules)
