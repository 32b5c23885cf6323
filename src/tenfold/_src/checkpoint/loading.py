"""Assigning stored tensors to objects atomically: if one does not fit, no object changes."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import dtypes, errors, shapes
from tenfold._src.core.buffers import Buffer
from tenfold._src.core.conversion import convert_to_tensor
from tenfold._src.core.tensor import EagerTensor
from tenfold._src.ops.resource.variables import WRITE_LOCK, VariableStorage, is_unshared
from tenfold._src.ops.rules import Array
from tenfold._src.state.sharded_variable import ShardedVariable
from tenfold._src.state.variable import Variable

# Up to this many bytes stay in memory between being checked and being assigned. The rest are read twice.
KEPT_BYTES = 1 << 27


def load(reader: CheckpointReader, matches: Sequence[tuple[Any, Any]]) -> None:
    """Restore each object from the node that it is paired with. Nothing changes until everything is checked."""
    variables: list[tuple[Variable | ShardedVariable, str, Array | None]] = []
    others = []
    room = KEPT_BYTES
    for target, node in matches:
        if isinstance(target, Variable | ShardedVariable):
            key = _keys(reader, target, node, ["VARIABLE_VALUE"])["VARIABLE_VALUE"]
            _check_fit(reader, key, target)
            room -= reader.size_of(key)
            if room < 0:
                reader.verify(key)
            variables.append((target, key, None if room < 0 else reader.read(key)))
        else:
            before = {name: convert_to_tensor(value) for name, value in target._serialize_to_tensors().items()}
            stored = {name: _tensor(reader.read(key)) for name, key in _keys(reader, target, node, [*before]).items()}
            others.append((target, before, stored))
    # These validate their own state, so they go first, and are rolled back if one of them raises.
    with contextlib.ExitStack() as undo:
        for target, before, stored in others:
            undo.callback(target._restore_from_tensors, before)
            target._restore_from_tensors(stored)
        undo.pop_all()
    for variable, key, array in variables:
        if array is None and type(variable) is Variable and variable.dtype is not dtypes.string:
            _read_in_place(reader, key, variable._handle.array)
        else:
            variable._restore_from_tensors({"VARIABLE_VALUE": _tensor(reader.read(key) if array is None else array)})


def _read_in_place(reader: CheckpointReader, key: str, storage: VariableStorage) -> None:
    """Overwrites or frees the old value first, so that the old and the new are never both in memory."""
    shape = reader.shape_of(key)
    with WRITE_LOCK:
        held, storage.value = [storage.value], None
        try:
            if type(held[0]) is Buffer:
                held[0] = held[0].host
            if not (is_unshared(held) and held[0].shape == shape and held[0].flags.c_contiguous):
                held[0] = np.empty(shape, storage.dtype.numpy)
            held[0] = reader.read(key, into=held[0])
        finally:
            storage.value = held[0]


def _tensor(array: Array) -> EagerTensor:
    return EagerTensor(array, dtypes.BY_NUMPY[array.dtype])


def _keys(reader: CheckpointReader, target: Any, node: Any, names: list[str]) -> dict[str, str]:
    """Where each of the tensors that `target` wants is stored."""
    keys = {attribute.name: attribute.checkpoint_key for attribute in node.attributes}
    if target._tensor_group in keys:
        return {name: keys[target._tensor_group] + name for name in names}
    if not keys.keys() >= set(names):
        is_theirs = "ITERATOR" in keys
        raise ValueError(
            f"This {type(target).__name__} cannot be restored from {node.attributes[0].checkpoint_key} in "
            f"{reader.index_path}, which {'an iterator of TensorFlow' if is_theirs else 'another kind of object'} "
            "wrote. Leave it out of the checkpoint that restores."
        )
    return {name: keys[name] for name in names}


def _check_fit(reader: CheckpointReader, key: str, variable: Variable | ShardedVariable) -> None:
    dtype, shape = reader.dtype_of(key), reader.shape_of(key)
    source = f"{key} in {reader.index_path}"
    if dtype is not variable.dtype:
        raise errors.invalid(f"The variable {variable.name} is {variable.dtype.name}, but {source} is {dtype.name}.")
    if not shapes.compatible(shape, shapes.as_shape(variable.shape)):
        raise ValueError(f"The variable {variable.name} has shape {variable.shape}, but {source} has shape {shape}.")
