"""A folder of checkpoints, and the file `checkpoint` that lists them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from google.protobuf import text_format

from tenfold._src.checkpoint import bundle_format
from tenfold._src.checkpoint.bundle_format import damaged
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.messages import CheckpointState
from tenfold._src.checkpoint.model_folder import checkpoint_prefix
from tenfold._src.wire.paths import file_errors, local_path, replacing

MAX_STATE_BYTES = 1 << 26
_STATE_FILE = "checkpoint"


def record(folder: str, latest: str, times: Mapping[str, float] | None = None, preserved: float = 0) -> None:
    """Note that `latest` is the newest checkpoint in `folder`. A manager adds the time of each one that it keeps."""
    state = CheckpointState(
        model_checkpoint_path=os.path.relpath(latest, folder or "."),
        all_model_checkpoint_paths=[os.path.relpath(path, folder or ".") for path in times or [latest]],
        all_model_checkpoint_timestamps=(times or {}).values(),
        last_preserved_timestamp=preserved,
    )
    with file_errors(), replacing(os.path.join(folder, _STATE_FILE)) as file:
        file.write(text_format.MessageToString(state).encode())


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """The `CheckpointState` message that lists a folder's checkpoints, or `None` if it has no such list."""
    folder = local_path(checkpoint_dir)
    path = os.path.join(folder, latest_filename or _STATE_FILE)
    if not os.path.isfile(path):
        return None
    if os.path.getsize(path) > MAX_STATE_BYTES:
        raise damaged(path, f"it is larger than the limit of {MAX_STATE_BYTES} bytes")
    try:
        with file_errors(), open(path, encoding="utf-8") as file:
            state = text_format.Merge(file.read(), CheckpointState())
    except (text_format.ParseError, ValueError) as error:
        raise damaged(path, error) from None
    if not state.model_checkpoint_path:
        raise damaged(path, "it names no checkpoint")
    state.model_checkpoint_path = os.path.join(folder, state.model_checkpoint_path)
    state.all_model_checkpoint_paths[:] = [os.path.join(folder, each) for each in state.all_model_checkpoint_paths]
    return state


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that was last saved in a folder, or `None` if there is none."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    return (
        state.model_checkpoint_path if state is not None and bundle_format.exists(state.model_checkpoint_path) else None
    )


def prefix_in(path: str) -> str:
    """`path` or, if that is the folder of a saved model, the prefix of the model's variables."""
    return (not bundle_format.exists(path) and checkpoint_prefix(path)) or path


def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    """A reader of the checkpoint with this prefix, of the latest in this folder, or of a saved model's variables."""
    path = local_path(ckpt_dir_or_file)
    path = path if os.path.isfile(os.path.join(path, _STATE_FILE)) else prefix_in(path)
    prefix = latest_checkpoint(path) if os.path.isdir(path) and not bundle_format.exists(path) else path
    if prefix is None:
        raise ValueError(f"The folder {path} has no `checkpoint` file that names a checkpoint. Give a prefix instead.")
    return CheckpointReader(prefix)


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The name and shape of each tensor in a checkpoint, in order of name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """The NumPy value of one tensor in a checkpoint."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
