"""Whose code a function is: the user's, an installed package's, or a library's that is never converted."""

from __future__ import annotations

import enum
import functools
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable

from tenfold.core.source import PACKAGE_FOLDER, SourceLine

_STANDARD = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib")})
_INSTALL_FOLDERS = ("site-packages", "dist-packages")
# Packages that have no tensor control flow, and no state that a model's results depend on.
_LEFT_ALONE = frozenset(
    [
        "numpy",
        "scipy",
        "jax",
        "jaxlib",
        "ml_dtypes",
        "pandas",
        "matplotlib",
        "PIL",
        "h5py",
        "google",
        "absl",
        "rich",
        "optree",
        "tree",
        "wrapt",
        "_pytest",
        "pytest",
        "pluggy",
        "IPython",
        "ipykernel",
        "typing_extensions",
        "packaging",
    ]
)
# It is written on the public API and calls back its users' models, so it is staged as any installed library is.
_PROBABILITY_FOLDER = os.path.join(PACKAGE_FOLDER, "probability", "")
_STORING = re.compile(r"\b(__setattr__|__setitem__|append|extend)\b")


class Origin(enum.Enum):
    USER = enum.auto()
    # Converted, but its globals are neither guarded nor replayed.
    INSTALLED = enum.auto()
    LIBRARY = enum.auto()


@functools.lru_cache(4096)
def origin_of(filename: str) -> Origin:
    if filename.startswith(_PROBABILITY_FOLDER):
        return Origin.INSTALLED
    if filename.startswith((PACKAGE_FOLDER, "<frozen ", "<guards>")):
        return Origin.LIBRARY
    parts = filename.split(os.sep)
    for folder in _INSTALL_FOLDERS:
        if folder in parts[:-1]:
            package = parts[len(parts) - parts[::-1].index(folder)].removesuffix(".py")
            return Origin.LIBRARY if package in _LEFT_ALONE else Origin.INSTALLED
    return Origin.LIBRARY if filename.startswith(_STANDARD) else Origin.USER


def blamed(lines: Iterable[SourceLine]) -> SourceLine | None:
    """Of a stack's lines, innermost first: the user's own innermost one, or else an installed package's."""
    ranked = sorted(lines, key=lambda line: origin_of(line.file).value)
    return ranked[0] if ranked else None


def is_users_store() -> bool:
    """Whether the store that is being made stands in the user's own code, whichever special methods it went through."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        origin = origin_of(frame.f_code.co_filename)
        if origin is not Origin.LIBRARY and not _STORING.search(frame.f_code.co_qualname):
            return origin is Origin.USER
    return False


def is_own_file(filename: str) -> bool:
    return filename.startswith(PACKAGE_FOLDER)


def is_library_class(kind: type) -> bool:
    if kind.__module__.startswith("tenfold.probability."):
        return False
    package = kind.__module__.partition(".")[0]
    return package in ("tenfold", "tensorflow") or package in _LEFT_ALONE or package in sys.stdlib_module_names
