"""The default signature and the `__call__` of a Keras model that is saved directly."""

from __future__ import annotations

from typing import Any

from tenfold._src.core import nest
from tenfold._src.core.specs import TensorSpec
from tenfold._src.staging.calls_seen import Call
from tenfold._src.staging.function import Function

_DEFAULT = "_default_save_signature"


def default_signature(model: Any, children: dict[str, Any]) -> Any:
    """The one that Keras offers, for batches of any size if the model can take them.

    Keras declares the size of the batch that built the model, and counts on TensorFlow not to check it.
    """
    declared = children.get(_DEFAULT) or getattr(model, _DEFAULT, None)
    if not isinstance(declared, Function) or declared.input_signature is None:
        return declared
    if not declared.input_signature:
        return None  # The model takes `*inputs`, whose shapes Keras does not note.
    specs = nest.map_structure(_for_any_batch, declared.input_signature)
    if nest.flatten(specs) == nest.flatten(declared.input_signature):
        return declared
    relaxed = Function(declared.python_function, input_signature=specs)
    try:
        relaxed.get_concrete_function()
    except Exception:
        return declared
    return relaxed


def _for_any_batch(spec: Any) -> Any:
    if type(spec) is not TensorSpec or not spec.shape.rank:
        return spec
    return TensorSpec([None, *spec.shape[1:]], spec.dtype, spec.name)


class ModelCall(Function):
    """Calls `model` on the inputs that its default signature `serve` takes, for each value of `training` in `modes`."""

    def __init__(self, model: Any, serve: Function, modes: tuple[bool, ...]) -> None:
        def __call__(inputs: Any, training: bool | None = None) -> Any:
            return model(inputs, training=training)

        super().__init__(__call__)
        # It serves the calls that leave `training` out.
        self.serve, self._modes = serve, modes

    def _calls_to_save(self) -> list[Call]:
        return [Call((*self.serve.input_signature, mode), {}) for mode in self._modes]
