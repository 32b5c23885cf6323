"""Loading pickles that cannot name a class by its public path: the first release's, and those made beside Keras."""

from __future__ import annotations

import functools
import pkgutil
import re
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from tenfold._compat.namespaces import ExistingModule
from tenfold._compat.startup.sitecustomize import imports_under_way

_PROBABILITY = re.compile(r"tenfold\.probability\.(\w+)\.(_\w+|transformed_kernel|convergence_criteria)")


def new_instance(path: str) -> object:
    """An empty instance of the class with this public path, for `pickle` to fill in."""
    return object.__new__(pkgutil.resolve_name(path))


@functools.cache
def _old_modules() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("pickled_names.txt").read_text("utf-8").splitlines()
    return {f"tenfold.{old}": names for old, *names in (line.split() for line in lines if not line.startswith("#"))}


def _probability_spec(fullname: str) -> ModuleSpec | None:
    """Programs imported this package too, and must learn that it has gone. So it exists only on a pickle's way."""
    if not any(map(_PROBABILITY.fullmatch, imports_under_way())):
        return None
    module = ModuleType(fullname)
    module.__path__ = []
    if match := _PROBABILITY.fullmatch(fullname):
        from tenfold._compat import pickled_probability

        vars(module)["__getattr__"] = functools.partial(pickled_probability.find, match[1])
    return ModuleSpec(fullname, ExistingModule(module), is_package=True)  # type: ignore[arg-type]


class PickledModuleFinder:
    """Imports each module of the first release that a pickle may name, with the names that it may ask for."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if f"{fullname}.".startswith("tenfold.probability."):
            return _probability_spec(fullname)
        if not fullname.startswith("tenfold.") or not any(
            f"{old}.".startswith(f"{fullname}.") for old in _old_modules()
        ):
            return None
        module = ModuleType(fullname)
        module.__path__ = []
        for entry in _old_modules().get(fullname, ()):
            old_name, _, public = entry.rpartition("=")
            namespace, _, name = f"tenfold.{public}".rpartition(".")
            setattr(module, old_name or name, pkgutil.resolve_name(f"{namespace}:{name}"))
        return ModuleSpec(fullname, ExistingModule(module), is_package=True)  # type: ignore[arg-type]
