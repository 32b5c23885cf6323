"""Taking the first values of variables from a checkpoint."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import tenfold as tf
from tenfold._src.checkpoint import bundle_format, folder
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.checkpoint_access import CheckpointAccess
from tenfold._src.v1.collecting import global_variables, local_variables
from tenfold._src.v1.variables import GraphVariable
from tenfold._src.wire.paths import as_path, locate


def new_checkpoint_reader(filepattern: Any) -> CheckpointReader:
    """A reader of the tensors in the checkpoint with this prefix."""
    prefix = as_path(filepattern)
    # Keras 2 knows a saved model's folder, and an HDF5 file that has no suffix, by this error.
    if locate(prefix).exists() and not bundle_format.exists(prefix):
        message = (
            f"{prefix} is a folder, or a file of another kind. A checkpoint is named by its prefix, with no suffix."
        )
        raise errors.DataLossError(None, None, message)
    return CheckpointReader(prefix, peeking=True)


def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Any) -> None:
    """Have the initialisers of some variables read a checkpoint.

    `assignment_map` takes a key in it to a variable or its name, or a scope "old/" in it to a scope "new/" here.
    """
    reader = folder.load_checkpoint(ckpt_dir_or_file)
    stored, prefix = reader.get_variable_to_shape_map(), os.fspath(reader.index_path).removesuffix(".index")
    named = {each.name.removesuffix(":0"): each for each in global_variables() + local_variables()}
    for key, target in assignment_map.items() if isinstance(assignment_map, Mapping) else assignment_map:
        target = named.get(target, target) if isinstance(target, str) else target
        pairs = _in_scope(key, target, named) if isinstance(target, str) else {key: target}
        for name, variable in pairs.items():
            if name not in stored:
                raise ValueError(f"Tensor {name} is not found in the checkpoint {prefix}.")
            if not variable.shape.is_compatible_with(stored[name]):
                raise ValueError(
                    f"Shape of variable {variable.name} ({variable.shape}) doesn't match with shape of tensor {name} "
                    f"({stored[name]}) from checkpoint reader."
                )
            _start_from(variable, prefix, name)


def _in_scope(key: str, scope: str, named: Mapping[str, Any]) -> dict[str, Any]:
    if not key.endswith("/") or not scope.endswith("/"):
        raise ValueError(f"{scope!r} is no variable. To map one scope to another, end both names in a slash.")
    old, new = key.lstrip("/"), scope.lstrip("/")
    return {old + name.removeprefix(new): each for name, each in named.items() if name.startswith(new)}


def _start_from(variable: Any, prefix: str, key: str) -> None:
    def restored() -> Any:
        (value,) = CheckpointAccess.expand(tf.constant(prefix), keys=[key], types=[variable.dtype])
        return tf.ensure_shape(value, variable.shape)

    if not isinstance(variable, GraphVariable):
        variable.assign(restored())
        return
    with variable.graph.top_level():
        variable._initial_value = as_operation(variable.graph, restored, None, "checkpoint_initializer", "RestoreV2")
        variable.initializer = variable.assign(variable.initial_value, read_value=False)
