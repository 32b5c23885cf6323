"""Importing `tf2onnx` as tenfold's own, and explaining the parts that it lacks."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import NoReturn

from tenfold._compat.namespaces import ExistingModule


def why_missing(path: str) -> str:
    return (
        f"`{path}` is not available. tf2onnx needs TensorFlow's graph optimiser, so where tenfold stands in for "
        "TensorFlow, `tf2onnx` is tenfold's own module, even if that package is installed.\n\n"
        "It has only `tf2onnx.convert.from_function`, which takes a `tf.function`, such as one that calls a Keras "
        "model. For a saved model or a `.keras` file, run `tenfold export MODEL --to onnx`."
    )


def explainer(module: str) -> Callable[[str], NoReturn]:
    """The `__getattr__` of the module with this name."""

    def explain(name: str) -> NoReturn:
        raise AttributeError(why_missing(f"{module}.{name}"), name=name)

    return explain


class _Loader(ExistingModule):
    def get_code(self, fullname: str) -> NoReturn:
        raise ImportError(why_missing(f"python -m {fullname}"))


class ConverterFinder:
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        # A `from` import asks by the module's own name. All of these modules are loaded before this finder is added.
        public = fullname.removeprefix("tenfold._compat.")
        if public.partition(".")[0] != "tf2onnx":
            return None
        if fullname not in ("tf2onnx", "tf2onnx.convert"):
            # Given the module's name, a `from` import would swallow this error and raise a bare one.
            raise ModuleNotFoundError(why_missing(public))
        module = importlib.import_module(f"tenfold._compat.{fullname}")
        return ModuleSpec(fullname, _Loader(module), origin=module.__file__)  # type: ignore[arg-type]
