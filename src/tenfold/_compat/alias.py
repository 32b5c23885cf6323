"""Making `import tensorflow` give tenfold."""

from __future__ import annotations

import functools
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from tenfold._compat.namespaces import ExistingModule, NamespaceFinder, mirror
from tenfold._compat.startup.sitecustomize import AliasMetadata, InstallationAdvice
from tenfold._compat.tf2onnx.finding import ConverterFinder
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ir.symbolic import SymbolicTensor
from tenfold._src.state.variable import Variable

_FINDERS = (NamespaceFinder("tensorflow"), ConverterFinder())


def install() -> None:
    """Makes `tensorflow` resolve to tenfold in this process, even if TensorFlow is installed.

    Call it before anything imports TensorFlow. Calling it again does nothing.
    """
    present = sys.modules.get("tensorflow")
    if present is not None and present is not _tensorflow():
        raise RuntimeError(
            f"tenfold cannot stand in for `tensorflow`, which this process has already imported: {present!r}.\n\n"
            "Call `tenfold.install()` before the first import of TensorFlow or of a library that uses it, "
            "or start the program with `tenfold run`. In a notebook, restart the kernel first."
        )
    sys.meta_path[:0] = [finder for finder in _FINDERS if finder not in sys.meta_path]
    # Under `tenfold run`, the start-up file has added one.
    if not any(getattr(finder, "reports_alias", False) for finder in sys.meta_path):
        sys.meta_path.insert(0, AliasMetadata())
    sys.modules["tensorflow"] = _tensorflow()


def advise_on_missing_packages() -> None:
    # Under `tenfold run`, the start-up file has seen to it.
    if not any(getattr(finder, "gives_advice", False) for finder in sys.meta_path):
        sys.meta_path.append(InstallationAdvice())


def load_ipython_extension(shell: object) -> None:
    """What `%load_ext tenfold` does: it is `install`."""
    install()


@functools.cache
def _tensorflow() -> ModuleType:
    # The one module that is not tenfold's own under another name: it has another version, and hides the internals.
    package = sys.modules["tenfold"]
    view = ModuleType("tensorflow", package.__doc__)
    view.__file__ = package.__file__
    view.__package__ = "tensorflow"
    view.__spec__ = ModuleSpec("tensorflow", ExistingModule(view), origin=view.__file__, is_package=True)  # type: ignore[arg-type]
    mirror(package, view)
    # Libraries that serve several frameworks choose one by the package of a value's class.
    EagerTensor.__module__ = SymbolicTensor.__module__ = "tensorflow.python.framework.ops"
    Variable.__module__ = "tensorflow"
    return view
