"""A file that goes wherever a saved model goes."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.conversion import convert_to_tensor, static_attribute
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.state.trackable import Trackable


class Asset(Trackable):
    """The file at `path`, which saving copies into the model. Once loaded, `asset_path` is the path of that copy."""

    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | bytes | os.PathLike):
            path = static_attribute(convert_to_tensor(path, dtypes.string), "path")
        self._path = EagerTensor(np.array(os.fsencode(path), object), dtypes.string)
        # A graph captures only the tensor, so saving must be able to recognise that by itself.
        vars(self._path)["names_asset"] = True

    @property
    def asset_path(self) -> Tensor:
        """The path, as a scalar string tensor."""
        return self._path

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Tensor:
        return convert_to_tensor(self._path, dtype)


def names_asset(tensor: Tensor) -> bool:
    """Whether `tensor` is the `asset_path` of an asset."""
    return "names_asset" in vars(tensor)
