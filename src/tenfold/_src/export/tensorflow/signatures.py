"""The signatures of TensorFlow's models."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tenfold._src.core.specs import TensorSpec
from tenfold._src.core.tensor import Tensor
from tenfold._src.export.native.bodies import Body
from tenfold._src.export.native.signatures import Signature
from tenfold._src.state.variable import Variable


def _as_parameter(name: str) -> str:
    """What TensorFlow makes of a name that is no identifier."""
    plain = re.sub(r"\W", "_", name)
    return plain if plain[:1].isalpha() else f"arg_{plain}"


class ImportedSignature(Signature):
    """An input goes by its key in `specs`, by its spec's name, or by either as a parameter's name."""

    def __init__(self, key: str, body: Body, specs: Mapping[str, TensorSpec], defaults: Mapping[str, Tensor]) -> None:
        super().__init__(key, body, list(specs), [spec.name for spec in specs.values()])
        self._spellings = {_as_parameter(each or ""): name for name in specs for each in (specs[name].name, name)}
        self._defaults = self._respelt(defaults)

    def _respelt(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        names = [name if name in self._specs else self._spellings.get(_as_parameter(name), name) for name in inputs]
        if len(set(names)) < len(names):
            raise TypeError(f"The signature {self.name!r} got an input twice, among {sorted(inputs)}.")
        return dict(zip(names, inputs.values(), strict=True))

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if not args and kwargs.keys() != self._specs.keys():
            kwargs = self._defaults | self._respelt(kwargs)
        return super().__call__(*args, **kwargs)

    def __reduce__(self) -> Any:
        return ImportedSignature, (self.name, self._body, self._specs, self._defaults)

    def __deepcopy__(self, memo: dict[int, Any]) -> ImportedSignature:
        return ImportedSignature(self.name, copy.deepcopy(self._body, memo), self._specs, self._defaults)

    @property
    def variables(self) -> tuple[Variable, ...]:
        """In TensorFlow's order. Those of a graph of TensorFlow 1 are found by tracing."""
        captured: Sequence[Any] = self._body.traces[0].captures
        return tuple(each for each in captured if isinstance(each, Variable)) or super().variables
