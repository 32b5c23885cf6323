"""How each of tenfold's ops is written in TensorFlow's. The table of entries does not invert, so this is another."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tenfold._src.core.dispatch import apply_many
from tenfold._src.core.dtypes import DType
from tenfold._src.core.op import Op
from tenfold._src.core.shapes import Shape
from tenfold._src.core.source import SourceLine
from tenfold._src.core.tensor import Operand, Tensor
from tenfold._src.tf_ops import calls
from tenfold._src.tf_ops.applying import Settings
from tenfold._src.tf_ops.signatures import signature_of
from tenfold._src.tf_ops.table import import_all

Function = TypeVar("Function", bound=Callable[..., Any])
_RULES: dict[str, Callable[..., Any]] = {}


class NoForm(Exception):
    """TensorFlow cannot run this node. The message, if any, says what about it: "with more than 3 spatial axes"."""

    op: str | None = None
    source: SourceLine | None = None


def rule(*names: str) -> Callable[[Function], Function]:
    """Declare how tenfold's ops with these names are written.

    The function takes a node's inputs by position and its attributes by keyword, and returns its result, or a sequence
    if the op has several. It makes them with `raw` and with any of tenfold's functions, whose ops' rules then apply.
    """

    def register(function: Function) -> Function:
        for name in names:
            if name in _RULES:
                raise ValueError(f"{name} has a rule already.")
            _RULES[name] = function
        return function

    return register


def written_as(**names: str) -> None:
    """Declare tenfold's ops that are just these of TensorFlow's, on the same inputs."""
    for ours, theirs in names.items():
        rule(ours)(getattr(raw, theirs))


@functools.cache
def rules() -> Mapping[str, Callable[..., Any]]:
    import_all(f"{__package__}.rules")
    return _RULES


class Raw(Op):
    """TensorFlow's op `of`, in a graph that is to be written. `notes` are attributes outside the op's signature."""

    name = "Raw"
    multiple_results = any_rank = True

    @staticmethod
    def dtype(*operands: Operand, of: str, values: Settings, notes: Any) -> Sequence[DType]:
        return signature_of(of).output_dtypes(dict(values))

    @classmethod
    def shape(cls, *operands: Operand, **attrs: Any) -> Sequence[Shape]:
        return [None] * len(cls.dtype(**attrs))


class _Builder:
    """`raw.Conv2D(x, filters, strides=...)` adds that op, checked against its signature.

    Inputs go by position, and may be Python values. The attributes that their dtypes and numbers tell are left out. It
    gives the op's one output or a list of them, whose shapes are not known unless the rule calls `set_shape`.
    """

    def __getattr__(self, name: str) -> Callable[..., Any]:
        signature = signature_of(name)

        def add(*inputs: Any, notes: Mapping[str, Any] | None = None, **attributes: Any) -> Any:
            tensors, values = calls.bound(name, inputs, attributes)
            results: list[Tensor] = apply_many(Raw, *tensors, of=name, values=tuple(values.items()), notes=notes or {})
            groups = signature.grouped(signature.outputs, results, values)
            return groups[0] if len(groups) == 1 else groups

        return add


raw = _Builder()
