"""`PythonState`: a checkpoint's way to hold what is no tensor."""

from __future__ import annotations

import abc
from collections.abc import Mapping
from typing import Any

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.state.trackable import Trackable

_KEY = "py_state"


class PythonState(Trackable, abc.ABC):
    """An object whose state a checkpoint keeps as one string. A saved model cannot bring the object back."""

    @abc.abstractmethod
    def serialize(self) -> str | bytes:
        """The present state."""

    @abc.abstractmethod
    def deserialize(self, string_value: bytes) -> None:
        """Take on a state that `serialize` gave."""

    def _serialize_to_tensors(self) -> dict[str, Any]:
        return {_KEY: convert_to_tensor(self.serialize(), dtypes.string)}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> None:
        self.deserialize(restored_tensors[_KEY].numpy())
