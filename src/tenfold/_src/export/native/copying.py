"""Deep copies of what a loaded model holds. Tensors are never copied, but some are handles of things that change."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.data.dataset import Dataset
from tenfold._src.data.host_ops import MakeDataset
from tenfold._src.data.stage import Stage
from tenfold._src.ops.random import forking
from tenfold._src.ops.resource.entries import Entries
from tenfold._src.ops.resource.variables import VariableStorage
from tenfold._src.state.variable import variable_of


class LoadedDataset(Dataset):
    """Its copy uses the copies of the model's variables and tables, and starts as a loaded dataset does."""

    def __deepcopy__(self, memo: dict[int, Any]) -> LoadedDataset:
        return LoadedDataset(copied(self._variant_tensor, memo), self._structure)


def copied(resource: Any, memo: dict[int, Any]) -> Any:
    """`copy.deepcopy(resource, memo)`, for anything that `ResourceReader` makes."""
    if not isinstance(resource, EagerTensor):
        return copy.deepcopy(resource, memo)
    if resource.dtype.element and (stream := forking.describe_state(resource.buffer)):
        return memo.setdefault(id(resource.buffer), forking.state_handle(*stream))
    return (
        EagerTensor(_copied_value(resource.buffer, memo), resource.dtype)
        if resource.dtype is dtypes.variant
        else resource
    )


def _copied_value(value: Any, memo: dict[int, Any]) -> Any:
    if isinstance(value, VariableStorage):
        if forking.describe_state(value):
            return copied(value.new_handle(), memo).buffer
        return copy.deepcopy(variable_of(value), memo).handle.buffer
    contents = value.item() if isinstance(value, np.ndarray) and value.dtype == object and not value.ndim else None
    if isinstance(contents, Entries):
        return copy.deepcopy(contents, memo).boxed()
    if not isinstance(contents, Stage) or contents.recipe is None:
        return value
    if id(contents) not in memo:
        arguments, arrays = contents.recipe
        inputs = [_copied_value(each, memo) for each in arrays]
        memo[id(contents)] = MakeDataset.kernel(
            np, *inputs, stage=type(contents), arguments=arguments, element=contents.element
        )
    return memo[id(contents)]
