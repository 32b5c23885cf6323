"""The `__call__` of a Keras model that is saved directly."""

from __future__ import annotations

from typing import Any

from tenfold.staging.calls_seen import Call
from tenfold.staging.function import Function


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
