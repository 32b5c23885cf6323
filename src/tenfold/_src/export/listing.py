"""What a saved model holds, as lines of text."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator

from tenfold._src.core import shapes
from tenfold._src.export import loading
from tenfold._src.export.native import objects, outlines
from tenfold._src.export.native.adopting import Adoption
from tenfold._src.export.native.functions import LoadedConcrete, LoadedFunction
from tenfold._src.export.native.options import LoadOptions
from tenfold._src.state.variable import Variable
from tenfold._src.wire.paths import locate


def describe(path: str) -> Iterator[str]:
    """The model is loaded, and so checked, but none of its functions is run."""
    loaders = loading.loaders_of(path)
    for loader in loaders:
        yield from _describe(path if len(loaders) == 1 else f"{path}, with the tags {loader.tags}", loader)


def _faults(function: LoadedFunction | LoadedConcrete) -> list[str]:
    return [f"  cannot run: {reason}" for reason in dict.fromkeys(map(str, function.faults()))]


def _describe(path: str, loader: loading.Loader) -> Iterator[str]:
    root = loader.root(LoadOptions(), Adoption({}))
    tree = objects.walk(root, {})
    variables = [(value, name) for value, name, _ in tree if isinstance(value, Variable)]
    count = sum(math.prod(value._storage.value.shape) for value, _ in variables if value._storage.value is not None)
    yield f"{path}: a saved model of {len(variables):,} variables and {count:,} values"
    sections: dict[str, list[str]] = {"Signatures": [], "Functions": []}
    for key, signature in getattr(root, "signatures", {}).items():
        sections["Signatures"].append(key)
        for role, specs in (
            ("input ", signature.structured_input_signature[1]),
            ("output", signature.structured_outputs),
        ):
            sections["Signatures"] += [f"  {role}  {name}: {outlines.shown(spec)}" for name, spec in specs.items()]
        sections["Signatures"] += _faults(signature)
    for value, name, _ in tree:
        function = value._to_save().function if isinstance(value, LoadedConcrete) else value
        if isinstance(function, LoadedFunction):
            sections["Functions"] += [name + line for line in function.listing() or [" (never traced)"]]
            sections["Functions"] += _faults(function)
    sections["Variables"] = [
        f"{name}: {value.dtype.name}{shapes.show(value.shape._dims)}" + (", trainable" if value.trainable else "")
        for value, name in variables
    ]
    sizes = [(os.path.basename(asset), locate(asset).stat().length) for asset in loader.assets]
    sections["Assets"] = [f"{name}: {size:,} bytes" for name, size in sizes]
    for title, lines in sections.items():
        yield f"{title}:" + ("" if lines else " none")
        yield from (f"  {line}" for line in lines)
