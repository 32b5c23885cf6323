"""Whose code a function is: the user's, an installed package's, or a library's that is never converted."""

from __future__ import annotations

import enum
import functools
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path

from tenfold._src.core.source import PACKAGE_FOLDER, SourceLine

_STANDARD = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib")})
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
# Libraries are known by a name and a file in the package, since a user's own package may have the same name.
# These have no tensor control flow, and no state that a model's results depend on.
_NEVER_CONVERTED = {
    "numpy": "_core/multiarray.py",
    "scipy": "_lib/_ccallback.py",
    "jax": "_src/xla_bridge.py",
    "jaxlib": "xla_client.py",
    "ml_dtypes": "_finfo.py",
    "pandas": "core/frame.py",
    "matplotlib": "backend_bases.py",
    "PIL": "ImageFile.py",
    "h5py": "_hl/dataset.py",
    "google": "protobuf/descriptor_pool.py",
    "absl": "flags/_flagvalues.py",
    "rich": "_emoji_codes.py",
    "optree": "registry.py",
    "tree": "tree_benchmark.py",
    "wrapt": "wrappers.py",
    "_pytest": "hookspec.py",
    "pytest": "../_pytest/hookspec.py",
    "pluggy": "_callers.py",
    "IPython": "core/interactiveshell.py",
    "ipykernel": "kernelapp.py",
    "typing_extensions": "../typing_extensions.py",
    "packaging": "specifiers.py",
}
# These are staged as installed packages even from a source checkout.
_MODEL_LIBRARIES = {
    "keras": "src/api_export.py",
    "tf_keras": "src/engine/training.py",
    "sonnet": "src/once.py",
}


class Origin(enum.Enum):
    USER = enum.auto()
    # Converted, but its functions and classes are taken to stay as they are. See `journal/package_state.py`.
    INSTALLED = enum.auto()
    LIBRARY = enum.auto()


@functools.lru_cache(4096)
def origin_of(filename: str) -> Origin:
    if filename.startswith((PACKAGE_FOLDER, "<frozen ", "<guards>")):
        return Origin.LIBRARY
    parts = filename.split(os.sep)
    for folder in _INSTALL_FOLDERS:
        if folder in parts[:-1]:
            package = parts[len(parts) - parts[::-1].index(folder)].removesuffix(".py")
            return Origin.LIBRARY if package in _NEVER_CONVERTED else Origin.INSTALLED
    if filename.startswith(_STANDARD):
        return Origin.LIBRARY
    if library := _known_library(filename):
        return Origin.LIBRARY if library in _NEVER_CONVERTED else Origin.INSTALLED
    return Origin.INSTALLED if _came_from_an_index(filename) else Origin.USER


def _known_library(filename: str) -> str | None:
    path = Path(filename.removesuffix(".py"))
    for package in (path, *path.parents):
        marker_file = _NEVER_CONVERTED.get(package.name) or _MODEL_LIBRARIES.get(package.name)
        if marker_file and os.path.isfile(os.path.normpath(package / marker_file)):
            return package.name
    return None


def _came_from_an_index(filename: str) -> bool:
    """Whether an installer put the file in a folder of the search path, as `pip install --target` does."""
    path = Path(os.path.abspath(filename))
    roots = {Path(os.path.abspath(entry)) for entry in sys.path}.intersection(path.parents)
    return any(path.relative_to(root).as_posix() in _files_from_an_index(root) for root in roots)


@functools.cache
def _files_from_an_index(root: Path) -> frozenset[str]:
    """A package installed from a folder, a file or a repository has a `direct_url.json`, and may be the user's."""
    records = [each for each in root.glob("*.dist-info/RECORD") if not each.with_name("direct_url.json").exists()]
    return frozenset(line.partition(",")[0] for each in records for line in each.read_text("utf-8").splitlines())


def line_to_report(lines: Iterable[SourceLine]) -> SourceLine | None:
    """The line to report from a stack given innermost first: the user's innermost, else an installed package's."""
    ranked = sorted(lines, key=lambda line: origin_of(line.file).value)
    return ranked[0] if ranked else None


def is_called_by_installed_code() -> bool:
    """Whether the innermost converted code that is running is an installed package's."""
    origins = (origin_of(frame.f_code.co_filename) for frame, _ in traceback.walk_stack(sys._getframe()))
    return next((origin for origin in origins if origin is not Origin.LIBRARY), None) is Origin.INSTALLED


def is_own_file(filename: str) -> bool:
    return filename.startswith(PACKAGE_FOLDER)


def is_library_class(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    if package not in _NEVER_CONVERTED and package not in sys.stdlib_module_names:
        return package in ("tenfold", "tensorflow")
    filename = getattr(sys.modules.get(package), "__file__", None)
    return filename is None or origin_of(filename) is not Origin.USER
