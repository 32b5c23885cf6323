"""Asking for compilation in TensorFlow's older ways."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.context import context
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.staging.function import function


def compile(computation: Callable[..., Any], inputs: Sequence[Any] | None = None) -> Any:
    """What `computation(*inputs)` gives when it is compiled. A single tensor, or a flat tuple, comes back as a list."""
    if inputs is not None and not isinstance(inputs, Sequence):
        raise TypeError(f"`inputs` must be a list, but got {inputs!r}.")
    result = function(computation, jit_compile=True)(*nest.map_structure(convert_to_tensor, list(inputs or ())))
    if not nest.is_nested(result):
        return [] if result is None else [result]
    return list(result) if isinstance(result, Sequence) and not any(map(nest.is_nested, result)) else result


@contextlib.contextmanager
def jit_scope(compile_ops: Any = True, separate_compiled_gradients: bool = False) -> Iterator[None]:
    """A hint that ops should or should not be compiled. It changes nothing: a graph is compiled once that pays."""
    if context.graph is None:
        raise RuntimeError("`jit_scope` is not supported when eager execution is enabled. Use it in a `tf.function`.")
    yield
