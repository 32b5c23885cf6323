"""A folder of checkpoints, and the file `checkpoint` that lists them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any

from google.protobuf import text_format

from tenfold._src.checkpoint import bundle_format
from tenfold._src.checkpoint.bundle_format import damaged, read_within
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.checkpoint.messages import CheckpointState
from tenfold._src.checkpoint.model_folder import checkpoint_prefix
from tenfold._src.core import errors
from tenfold._src.wire.paths import as_path, file_errors, locate, root_of

MAX_STATE_BYTES = 1 << 26
_STATE_FILE = "checkpoint"


def record(
    folder: str,
    latest: str,
    times: Mapping[str, float] | None = None,
    preserved: float = 0,
    list_name: str | None = None,
) -> None:
    """Note that `latest` is the newest checkpoint in `folder`. A manager adds the time of each one that it keeps."""
    state = CheckpointState(
        model_checkpoint_path=_relative(latest, folder),
        all_model_checkpoint_paths=[_relative(path, folder) for path in times or [latest]],
        all_model_checkpoint_timestamps=(times or {}).values(),
        last_preserved_timestamp=preserved,
    )
    with file_errors(), (locate(folder) / (list_name or _STATE_FILE)).replacing() as file:
        file.write(text_format.MessageToString(state).encode())


def _relative(prefix: str, folder: str) -> str:
    root = root_of(folder)
    if root_of(prefix) != root:
        return prefix
    if root:
        return os.path.relpath(f"/{prefix.removeprefix(root)}", f"/{folder.removeprefix(root)}")
    if os.path.splitdrive(os.path.abspath(prefix))[0] != os.path.splitdrive(os.path.abspath(folder))[0]:
        return os.path.abspath(prefix)
    return os.path.relpath(prefix, folder or ".")


def _resolved(listed: str, folder: str) -> str:
    if not root_of(listed) and not os.path.isabs(listed):
        return os.path.join(folder, listed)
    # TensorFlow may list whole paths, which lead nowhere once the folder has been moved or downloaded.
    if root_of(listed) == root_of(folder) and bundle_format.exists(listed):
        return listed
    here = os.path.join(folder, os.path.basename(listed))
    return here if bundle_format.exists(here) else listed


def get_checkpoint_state(checkpoint_dir: Any, latest_filename: str | None = None) -> Any:
    """The `CheckpointState` message that lists a folder's checkpoints, or `None` if it has no such list."""
    folder = as_path(checkpoint_dir)
    path = os.path.join(folder, latest_filename or _STATE_FILE)
    if not locate(path).is_file():
        return None
    text = read_within(path, MAX_STATE_BYTES)
    try:
        state = text_format.Merge(text.decode(), CheckpointState())
    except (text_format.ParseError, ValueError) as error:
        raise damaged(path, error) from None
    if not state.model_checkpoint_path:
        raise damaged(path, "it names no checkpoint")
    if any("\0" in each for each in (state.model_checkpoint_path, *state.all_model_checkpoint_paths)):
        raise damaged(path, "a name in it holds a NUL byte")
    state.model_checkpoint_path = _resolved(state.model_checkpoint_path, folder)
    state.all_model_checkpoint_paths[:] = [_resolved(each, folder) for each in state.all_model_checkpoint_paths]
    return state


def latest_checkpoint(checkpoint_dir: Any, latest_filename: str | None = None) -> str | None:
    """The prefix of the checkpoint that was last saved in a folder, or `None` if there is none.

    If the folder's list names one that is missing, that raises `DataLossError` while there are others to resume from.
    """
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    while state is not None and not bundle_format.exists(state.model_checkpoint_path):
        # A manager in another process may have moved on, and deleted it.
        earlier, state = state, get_checkpoint_state(checkpoint_dir, latest_filename)
        if state == earlier:
            _report_missing(as_path(checkpoint_dir), latest_filename or _STATE_FILE, state)
            return None
    return None if state is None else str(state.model_checkpoint_path)


def _report_missing(folder: str, list_name: str, state: Any) -> None:
    with file_errors():
        names = locate(folder or ".").names()
    present = {os.path.join(folder, name.removesuffix(".index")) for name in names if name.endswith(".index")}
    present.update(filter(bundle_format.exists, state.all_model_checkpoint_paths))
    problem = f"{os.path.join(folder, list_name)} names {state.model_checkpoint_path} as the latest checkpoint"
    if present:
        shown = ", ".join(sorted(present, key=lambda prefix: (len(prefix), prefix))[-5:])
        advice = f"Restore one of those that are there ({shown}), or delete that list to start afresh."
        raise errors.DataLossError(None, None, f"{problem}, but it is missing.\n\n{advice}")
    warnings.warn(f"{problem}, but the folder holds none, so there is nothing to restore.", stacklevel=3)


def prefix_in(path: str) -> str:
    """`path` or, if that is the folder of a saved model, the prefix of the model's variables."""
    return (not bundle_format.exists(path) and checkpoint_prefix(path)) or path


def load_checkpoint(ckpt_dir_or_file: Any) -> CheckpointReader:
    """A reader of the checkpoint with this prefix, of the latest in this folder, or of a saved model's variables."""
    path = as_path(ckpt_dir_or_file)
    path = path if (locate(path) / _STATE_FILE).is_file() else prefix_in(path)
    prefix = latest_checkpoint(path) if locate(path).is_folder() and not bundle_format.exists(path) else path
    if prefix is None:
        raise ValueError(f"The folder {path} has no `checkpoint` file that names a checkpoint. Give a prefix instead.")
    return CheckpointReader(prefix, peeking=True)


def list_variables(ckpt_dir_or_file: Any) -> list[tuple[str, list[int]]]:
    """The name and shape of each tensor in a checkpoint, in order of name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: Any, name: str) -> Any:
    """The NumPy value of one tensor in a checkpoint."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
