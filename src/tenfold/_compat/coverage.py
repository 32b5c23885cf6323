"""Whether tenfold has a name of TensorFlow's. `tenfold check` and the manual's table both ask here."""

from __future__ import annotations

import functools
import importlib
from types import ModuleType
from typing import NamedTuple

from tenfold._compat import catalogue
from tenfold._compat.alias import install

# The packages that tenfold stands in for, by the short name from which paths are written.
PACKAGES = {"tf": "tensorflow", "tfp": "tensorflow_probability"}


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
    # This comes first, since a few excluded names exist for Keras's sake alone.
    if (reason := catalogue.why_excluded(path)) and not _is_for_graphs(path):
        return Gap(path, reason, excluded=True)
    install()
    reached, *names = path.split(".")
    try:
        owner = importlib.import_module(PACKAGES[reached])
    except ImportError as error:
        return Gap(reached, str(error))
    for name in names:
        if not isinstance(owner, ModuleType | type):
            break
        reached = f"{reached}.{name}"
        try:
            owner = getattr(owner, name)
        except (AttributeError, ImportError) as error:
            return Gap(reached, _reason(reached, owner, error))
    return None


def _reason(path: str, owner: ModuleType | type, error: Exception) -> str:
    home = owner.__module__ if isinstance(owner, type) else owner.__name__
    if home.partition(".")[0] == "keras":
        return f"`{path}` is not in Keras 3, which is what `tf.keras` is."
    return f"tenfold does not have `{path}`." if isinstance(owner, type) else str(error)


def _is_for_graphs(path: str) -> bool:
    """Whether it is one of the private paths that frozen graphs are read and written through."""
    from tenfold._compat.graph_names import GRAPH_NAMES

    return any(path == module or f"{path}.".startswith(f"{module}.") for module in GRAPH_NAMES)
