"""Datasets that were made outside any saved function. Each is saved as the op that made it, with that op's inputs."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.core import dtypes
from tenfold._src.core.tensor import EagerTensor, Tensor
from tenfold._src.data.functions import AsLiveCallee
from tenfold._src.data.host_ops import ListOf
from tenfold._src.data.runners import AsCallee
from tenfold._src.data.stage import Stage
from tenfold._src.export.native.values import NotSavable
from tenfold._src.ops.resource.variables import VariableStorage


def recipe_of(stage: Stage) -> tuple[Any, list[Tensor]]:
    """The `arguments` and the inputs of a `MakeDataset` that makes `stage` afresh."""
    if stage.recipe is None:
        raise NotSavable("a dataset that is an element of another")
    return _with_graphs(*stage.recipe)


def _with_graphs(build: Any, arrays: Sequence[Any]) -> tuple[Any, list[Tensor]]:
    """The same way to make an argument, with the present graph of each Python function in its place."""
    if isinstance(build, ListOf):
        remaining = iter(arrays)
        parts = [_with_graphs(part, list(itertools.islice(remaining, count))) for count, part in build.parts]
        return ListOf(tuple((len(tensors), part) for part, tensors in parts)), [t for _, each in parts for t in each]
    tensors = list(map(_as_tensor, arrays))
    if not isinstance(build, AsLiveCallee):
        return build, tensors
    if (found := build.function.as_graph()) is None:
        raise NotSavable("a dataset whose function runs eagerly or changes Python values")
    graph, captured = found
    return AsCallee(graph, len(graph.inputs) - len(captured), build.draws), [*captured, *tensors]


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, VariableStorage):
        return value.new_handle()
    array = np.asarray(value)
    if array.dtype != object:
        return EagerTensor(array, dtypes.as_dtype(array.dtype))
    return EagerTensor(array, dtypes.string if not array.size or isinstance(array.flat[0], bytes) else dtypes.variant)
