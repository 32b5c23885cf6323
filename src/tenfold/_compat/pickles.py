"""Loading pickles that cannot name a class by its public path: the first release's, and those made beside Keras."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from tenfold._compat.namespaces import ExistingModule


def new_instance(path: str) -> object:
    """An empty instance of the class with this public path, for `pickle` to fill in."""
    return object.__new__(pkgutil.resolve_name(path))


@functools.cache
def _old_modules() -> dict[str, list[str]]:
    lines = Path(__file__).with_name("pickled_names.txt").read_text("utf-8").splitlines()
    return {f"tenfold.{old}": names for old, *names in (line.split() for line in lines if not line.startswith("#"))}


class PickledModuleFinder:
    """Imports each module of the first release that a pickle may name, with the names that it may ask for."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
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
