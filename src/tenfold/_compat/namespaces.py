"""Turning a module of names into a public namespace, so that the modules themselves hold no logic.

A namespace can be imported from, explains the names that it lacks, and gives its exports their public paths.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType
from typing import Any, TypeGuard, get_type_hints

from tenfold._compat import catalogue, former, keras, synonyms, versions
from tenfold._compat.copied import keras as private_keras
from tenfold._src.core.interception import note_published
from tenfold.version import VERSION

# Attributes of the `tenfold` package that are no part of TensorFlow's API.
_OWN = frozenset({"cli", "install", "load_ipython_extension", "pickled"})
# These appear only when an old pickle is loaded. See `pickles`.
_OWN |= {"core", "ops", "probability", "saving", "staging", "state", "transforms"}

_PICKLED_BY_NAME = FunctionType, type, type(functools.cache(len))

# The name of each public namespace, written from `tf`.
_paths: dict[ModuleType, str] = {}
# The namespaces that have no file, by name.
_made: dict[str, ModuleType] = {}
_lazy: dict[ModuleType, Mapping[str, Any]] = {}


def publish(name: str, lazy: Mapping[str, Any] | None = None) -> None:
    """Makes public namespaces of the module `name` and of the modules that it exports, at any depth.

    A namespace that `import tenfold` does not load calls this itself, since it may be imported directly. `lazy`
    holds further functions of the module, each of which is fetched at its first use.
    """
    known = len(_paths)
    _lazy[sys.modules[name]] = lazy if lazy is not None else {}
    _attach(sys.modules[name], "tf" + name.removeprefix("tenfold"))
    exports = [
        (value, module.__name__, exported_as)
        for module in list(_paths)[known:]
        for exported_as, value in vars(module).items()
        if _is_private(value) and not exported_as.startswith("_")
    ]
    # What has several public paths takes the first that ends in its own name.
    for value, module_name, exported_as in sorted(exports, key=lambda each: each[0].__name__ != each[2]):
        if _is_private(value):
            _set_public_path(value, module_name, exported_as)


def _is_private(value: object) -> TypeGuard[type | FunctionType]:
    return isinstance(value, _PICKLED_BY_NAME) and value.__module__.startswith(("tenfold._src", "tenfold._compat"))


def _set_public_path(value: type | FunctionType, module: str, name: str) -> None:
    """Pickles name a class or function by this path, so they outlast a move of its file. `__name__` stays."""
    if isinstance(value, type):
        # Later, the names in its annotations would be looked up in the public module. Some exist only for mypy.
        if annotations := vars(value).get("__annotations__"):
            with contextlib.suppress(NameError):
                hints = get_type_hints(value)
                annotations.update({field: hints[field] for field in annotations})
        for inner_name, inner in vars(value).items():
            if isinstance(inner, type) and inner.__qualname__ == f"{value.__qualname__}.{inner_name}":
                _set_public_path(inner, module, f"{name}.{inner_name}")
    value.__module__, value.__qualname__ = module, name
    note_published(value)


def mirror(package: ModuleType, view: ModuleType) -> None:
    """Fills `view` with the top-level names of `package` as TensorFlow shows them."""
    names = _public_names(package, "tf")
    vars(view).update(names, __all__=sorted(names), __version__=VERSION)
    _attach(view, "tf", source=package)


def _public_names(module: ModuleType, path: str) -> dict[str, Any]:
    hidden = _OWN if path == "tf" else ()
    return {name: value for name, value in vars(module).items() if not name.startswith("_") and name not in hidden}


def _attach(module: ModuleType, path: str, source: ModuleType | None = None) -> None:
    """Makes `module` the namespace called `path`. Its submodules are those of `source`, if that is given."""
    if module in _paths:
        return
    _paths[module] = path
    home = source or module

    def find_or_explain(name: str) -> Any:
        if name.startswith("__") and name not in ("__internal__", "__operators__"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        full = f"{path}.{name}"
        found: Any
        if full in keras.NAMESPACES:
            found = keras.load(full)
        elif _has_namespace_file(home, path, name):
            found = importlib.import_module(f"{home.__name__}.{name}")
            _attach(found, full)
        elif (found := _lazy.get(module, {}).get(name)) is not None:
            _set_public_path(found, module.__name__, name)
        else:
            try:
                found = _unlisted(path, name)
            except AttributeError:
                present = [*_public_names(module, path), *_lazy.get(module, ())]
                reason = catalogue.why_missing(full, present) + versions.advice_to_asker()
                # Giving `name` stops Python from adding a suggestion of its own.
                raise AttributeError(reason, name=name) from None
        setattr(module, name, found)
        return found

    def names_for_completion() -> list[str]:
        if catalogue.is_former(path):
            names = (name for name in catalogue.names_in(path) if f"{path}.{name}" not in keras.NAMESPACES)
            return [*{*vars(module), *(name for name in names if hasattr(module, name))}]
        known = catalogue.namespaces().get(path)
        unloaded = [name for name in (known.names if known else ()) if f"{path}.{name}" in catalogue.namespaces()]
        # Keras is left out until it is loaded, since tools fetch all that is listed, and that would set the alias.
        found = [name for name in unloaded if _has_namespace_file(home, path, name)]
        return [*{*vars(module), *found, *_lazy.get(module, ())}]

    vars(module).update(__getattr__=find_or_explain, __dir__=names_for_completion)
    # `from module import name` drops the AttributeError's text, unless the module is a package: then it goes on
    # to import `module.name`, and the finder below gets to explain.
    vars(module).setdefault("__path__", [])
    for name, value in _public_names(module, path).items():
        if isinstance(value, ModuleType) and value.__name__.startswith("tenfold."):
            _attach(value, f"{path}.{name}")


def _unlisted(path: str, name: str) -> Any:
    """What no module lists as `path.name`. Raises `AttributeError` if tenfold does not have it."""
    full = f"{path}.{name}"
    if catalogue.is_former(path) and not catalogue.why_excluded(full):
        if full in catalogue.former_namespaces():
            return _namespace_without_file("tenfold", full)
        with contextlib.suppress(AttributeError):
            return former.find(full)
    if (found := _for_keras(path, name)) is None:
        raise AttributeError(name)
    return found


def _for_keras(path: str, name: str) -> Any:
    """The object or namespace `path.name`, if it is one that exists only for Keras, and otherwise `None`."""
    full = f"{path}.{name}"
    # Keras cannot be there without the alias.
    if "tensorflow" not in sys.modules or sys.modules["tensorflow"] not in _paths:
        return None
    if f"{full}.".startswith(f"{private_keras.ROOT}."):
        if (members := private_keras.public_names(full)) is None:
            return private_keras.private_name(path, name)
        vars(namespace := _namespace_without_file("tensorflow", full)).update(members)
        return namespace
    # Keras 2's names are loaded only when one is asked for that Keras 3 does not need.
    for table in ("keras", "copied", "keras2", "libraries", "probability"):
        names = importlib.import_module(f"tenfold._compat.{table}.names").NAMES
        if any(f"{known}.".startswith(f"{full}.") for known in names):
            break
        if name in names.get(path, ()):
            return names[path][name]
        if table == "copied" and (found := synonyms.find(path, name)) is not None:
            return found
    else:
        return None
    return _namespace_without_file("tensorflow", full)


def _namespace_without_file(package: str, full: str) -> ModuleType:
    if full not in _made:
        _made[full] = ModuleType(package + full.removeprefix("tf"))
        _made[full].__spec__ = ModuleSpec(_made[full].__name__, None, is_package=True)
        _attach(_made[full], full)
    return _made[full]


def _has_namespace_file(package: ModuleType, path: str, name: str) -> bool:
    """Whether `package` holds one of TensorFlow's namespaces that nothing has imported so far."""
    if name not in catalogue.names_in(path):
        return False
    return PathFinder.find_spec(f"{package.__name__}.{name}", package.__path__) is not None


class NamespaceFinder:
    """Imports `root.a.b` as the very module that the attribute `root.a.b` is, so that none is loaded twice."""

    def __init__(self, root: str) -> None:
        self._prefix = f"{root}."

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parent_name, _, name = fullname.rpartition(".")
        parent = sys.modules.get(parent_name)
        is_keras = getattr(parent, "__name__", "").partition(".")[0] in ("keras", "tf_keras")
        if not fullname.startswith(self._prefix) or not (parent in _paths or (is_keras and hasattr(parent, name))):
            return None
        try:
            found = getattr(parent, name)
        except AttributeError as error:
            # With `name=fullname`, a `from` import would swallow this error and raise a bare one.
            raise ModuleNotFoundError(str(error)) from None
        if not isinstance(found, ModuleType):
            raise ModuleNotFoundError(
                f"`{fullname}` is not a module. Write `from {parent_name} import {name}`.", name=fullname
            )
        return ModuleSpec(fullname, ExistingModule(found), is_package=True)  # type: ignore[arg-type]


class ExistingModule:
    """A loader that gives a second name to a module, and leaves the module's own name and spec alone."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = self._module
