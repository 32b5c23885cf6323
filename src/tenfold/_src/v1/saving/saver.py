"""`tf.compat.v1.train.Saver`: checkpoints in which each variable is known by its name."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import tenfold as tf
from tenfold._src.checkpoint import bundle, bundle_format, folder
from tenfold._src.core import errors
from tenfold._src.core.context import context
from tenfold._src.core.tensor import Tensor
from tenfold._src.state.tables import MutableHashTable
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.checkpoint_access import CheckpointAccess, Key
from tenfold._src.v1.default import default_graph
from tenfold._src.v1.keys import GraphKeys
from tenfold._src.v1.partitions import PartitionedVariable, key_of, parts_of, spec_of
from tenfold._src.v1.placeholders import placeholder_with_default
from tenfold._src.v1.saving import meta_graphs, scoped
from tenfold._src.v1.variables import variable_of
from tenfold._src.wire.model_protos import SaverDef
from tenfold._src.wire.paths import as_path, file_errors, locate


def by_key(var_list: Any) -> dict[Key, Any]:
    """Variables and tables, by their places in a checkpoint."""
    if not isinstance(var_list, Mapping | list | tuple | set | PartitionedVariable):
        raise TypeError(f"`var_list` must be a list or a dictionary of variables, but got {var_list!r}.")
    found: dict[Key, Any] = {}
    for name, given in var_list.items() if isinstance(var_list, Mapping) else [(None, list(var_list))]:
        for each in map(variable_of, tf.nest.flatten(tf.nest.map_structure(parts_of, given))):
            if not isinstance(each, tf.Variable | MutableHashTable):
                raise TypeError(f"Only variables and mutable tables can be saved, but got {each!r}.")
            if found.setdefault(key := (name or key_of(each), spec_of(each)), each) is not each:
                raise ValueError(f"At least two variables have the same name: {key[0]}")
    return dict(sorted(found.items(), key=lambda item: item[0]))


def _entries(key: Key, saved: Any) -> dict[Key, Any]:
    """The dtype of each tensor that is stored for it."""
    if isinstance(saved, MutableHashTable):
        return {(f"{key[0]}-keys", ""): saved.key_dtype, (f"{key[0]}-values", ""): saved.value_dtype}
    return {key: saved.dtype}


def _save(saved: Mapping[Key, Any], prefix: Tensor) -> Tensor:
    tensors: dict[Key, Tensor] = {}
    for key, each in saved.items():
        values = each.export() if isinstance(each, MutableHashTable) else [each.read_value()]
        tensors.update(zip(_entries(key, each), values, strict=True))
    if tensors:
        CheckpointAccess.expand(prefix, *tensors.values(), keys=list(tensors), types=())
    return prefix


def _restore(saved: Mapping[Key, Any], prefix: Tensor, reshape: bool) -> None:
    """Every shape is checked before anything is assigned."""
    types = {entry: dtype for key, each in saved.items() for entry, dtype in _entries(key, each).items()}
    if not types:
        return
    stored = CheckpointAccess.expand(prefix, keys=list(types), types=list(types.values()))
    values = dict(zip(types, stored, strict=True))
    for key in filter(values.__contains__, saved):
        values[key] = (tf.reshape if reshape else tf.ensure_shape)(values[key], saved[key].shape)
    for key, each in saved.items():
        if isinstance(each, MutableHashTable):
            each._restore_from_tensors({part: values[key[0] + part, ""] for part in ("-keys", "-values")})
        else:
            each.assign(values[key])


class Saver:
    """Saves and restores `var_list`, which is a list or a dictionary from keys, or else the graph's global variables.

    All but the last `max_to_keep` checkpoints are deleted, except for one in each `keep_checkpoint_every_n_hours`.
    Each is one data file, and paths in the list of checkpoints are relative, whatever the other arguments say.
    """

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: str | None = None,
    ) -> None:
        if builder is not None or write_version != SaverDef.V2:
            raise NotImplementedError("A `Saver` writes only version 2 of the format, and takes no `builder`.")
        if context.graph is None and var_list is None and saver_def is None:
            raise RuntimeError("When eager execution is enabled, `var_list` must give the variables to save.")
        self._var_list, self._reshape, self._name, self._allow_empty = var_list, reshape, name, allow_empty
        self._max_to_keep, self._hours = max_to_keep or 0, keep_checkpoint_every_n_hours
        self._pad_step_number, self._filename = pad_step_number, filename
        self.saver_def, self._saved = saver_def, dict[Key, Any]()
        if saver_def is not None:
            self._max_to_keep, self._hours = saver_def.max_to_keep, saver_def.keep_checkpoint_every_n_hours
        # When each checkpoint that may yet be deleted was saved, oldest first.
        self._times: dict[str, float] = {}
        self._next_spared = time.time() + self._hours * 3600
        if not defer_build:
            self.build()

    def build(self) -> None:
        """Add its operations to the graph, if `defer_build` has put that off."""
        if self.saver_def is not None:
            return
        graph, keys = default_graph(), (GraphKeys.GLOBAL_VARIABLES, GraphKeys.SAVEABLE_OBJECTS)
        if self._var_list is None:
            self._var_list = [each for key in keys for each in graph.get_collection(key)]
        saved = self._saved = by_key(self._var_list)
        if not saved and not self._allow_empty:
            raise ValueError("No variables to save")
        if context.graph is None:
            return
        with graph.top_level(), tf.name_scope(self._name or "save"):
            prefix: Any = placeholder_with_default(self._filename or "model", (), "Const")
            save = as_operation(graph, lambda: _save(saved, prefix), "control_dependency", "", "Identity")
            restore = as_operation(graph, lambda: _restore(saved, prefix, self._reshape), "restore_all", "", "NoOp")
        self.saver_def = SaverDef(
            filename_tensor_name=prefix.name,
            save_tensor_name=save.name,
            restore_op_name=restore.name,
            max_to_keep=self._max_to_keep,
            keep_checkpoint_every_n_hours=self._hours,
            version=SaverDef.V2,
        )

    def as_saver_def(self) -> Any:
        """The names of its operations, as a `SaverDef`."""
        return self.saver_def

    def to_proto(self, export_scope: str | None = None) -> Any:
        """Its `SaverDef` with the names inside `export_scope`, or `None` if it is not in that scope."""
        return scoped.saver_within(self.saver_def, export_scope) if export_scope else self.saver_def

    @property
    def last_checkpoints(self) -> list[str]:
        """The prefixes that are kept, oldest first."""
        return list(self._times)

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: Sequence[tuple[str, float]]) -> None:
        """Take over these checkpoints, so that they are deleted in their turn."""
        self._times = dict(last_checkpoints_with_time)

    def set_last_checkpoints(self, last_checkpoints: Sequence[str]) -> None:
        self._times = dict.fromkeys(last_checkpoints, float("inf"))

    def recover_last_checkpoints(self, checkpoint_paths: Sequence[str]) -> None:
        """Take over those of these checkpoints that exist."""
        found = list(filter(bundle_format.exists, checkpoint_paths))
        self._times = dict(zip(found, get_checkpoint_mtimes(found), strict=True))

    def save(
        self,
        sess: Any,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str | None:
        """Write the values that `sess` has, and the graph beside them. Gives the prefix, with `global_step`."""
        prefix, list_name = as_path(save_path), latest_filename or "checkpoint"
        if os.path.dirname(list_name):
            raise ValueError("'latest_filename' must not contain path components")
        if global_step is not None:
            step = int(sess.run(global_step) if sess is not None and tf.is_tensor(global_step) else global_step)
            prefix += f"-{step:08d}" if self._pad_step_number else f"-{step}"
        elif os.path.basename(prefix) == list_name:
            raise ValueError(f"'latest_filename' collides with 'save_path': {list_name!r} and {prefix!r}")
        if self._is_eager():
            _save(self._saved, tf.constant(prefix))
        else:
            _session(sess).run(self.saver_def.save_tensor_name, {self.saver_def.filename_tensor_name: prefix})
            if write_meta_graph:
                meta_graphs.export_meta_graph(
                    f"{prefix}.{meta_graph_suffix}", saver_def=self.saver_def, graph=sess.graph
                )
        if write_state:
            self._times.pop(prefix, None)
            self._times[prefix] = time.time()
            expired = self._expire()
            # The list changes first, so that it never names a checkpoint that has gone.
            update_checkpoint_state(os.path.dirname(prefix), prefix, list(self._times), list_name)
            for old in expired:
                remove_checkpoint(old, meta_graph_suffix=meta_graph_suffix)
        return prefix

    def _is_eager(self) -> bool:
        if self.saver_def is None and (context.graph is not None or not self._saved):
            raise RuntimeError("`build()` should be called before the saver is used, since `defer_build` was true.")
        return self.saver_def is None

    def _expire(self) -> list[str]:
        expired = []
        for prefix in self.last_checkpoints[: -self._max_to_keep] if self._max_to_keep else ():
            if self._times.pop(prefix) > self._next_spared:
                self._next_spared += self._hours * 3600
            else:
                expired.append(prefix)
        kept = {locate(each).canonical() for each in self._times}
        return [each for each in expired if locate(each).canonical() not in kept]

    def restore(self, sess: Any, save_path: Any) -> None:
        """Give the variables in `sess` the checkpoint's values. They need not have been initialised."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        if not bundle_format.exists(prefix := as_path(save_path)):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {prefix}")
        try:
            if self._is_eager():
                _restore(self._saved, tf.constant(prefix), self._reshape)
            else:
                _session(sess).run(self.saver_def.restore_op_name, {self.saver_def.filename_tensor_name: prefix})
        except (errors.NotFoundError, errors.InvalidArgumentError) as error:
            kind = errors.NotFoundError if isinstance(error, errors.NotFoundError) else errors.InvalidArgumentError
            message = f"Restoring from {prefix} failed, since it does not match the graph. {error.message}"
            raise kind(None, None, message) from None

    def export_meta_graph(self, filename: Any = None, collection_list: Any = None, *args: Any, **kwargs: Any) -> Any:
        """`tf.compat.v1.train.export_meta_graph` of the default graph, with this saver."""
        kwargs |= dict(zip(("as_text", "export_scope", "clear_devices"), args, strict=False))
        return meta_graphs.export_meta_graph(
            filename, saver_def=self.saver_def, collection_list=collection_list, **kwargs
        )


def _session(sess: Any) -> Any:
    if not hasattr(sess, "graph") or not hasattr(sess, "run"):
        raise TypeError(f"'sess' must be a Session; {sess!r}")
    return sess


def import_meta_graph(
    meta_graph_or_file: Any, clear_devices: bool = False, import_scope: str | None = None, **kwargs: Any
) -> Saver | None:
    """Add a `MetaGraphDef`, or the one in a file, to the default graph, with its collections. Gives its saver.

    `input_map` replaces some of its tensors. Devices that the graph names are ignored.
    """
    meta_graph = meta_graphs.read(meta_graph_or_file)
    prefix, variables = meta_graphs.bring_in(meta_graph, import_scope, **kwargs)
    if not meta_graph.HasField("saver_def"):
        return Saver(variables) if variables else None
    return Saver(saver_def=scoped.saver_renamed(meta_graph.saver_def, lambda name: prefix + name))


def update_checkpoint_state(
    save_dir: Any,
    model_checkpoint_path: str,
    all_model_checkpoint_paths: Sequence[str] | None = None,
    latest_filename: str | None = None,
    all_model_checkpoint_timestamps: Sequence[float] | None = None,
    last_preserved_timestamp: float | None = None,
) -> None:
    """Write the file that lists the checkpoints in `save_dir`, and names the latest."""
    paths = list(dict.fromkeys([*(all_model_checkpoint_paths or ()), model_checkpoint_path]))
    times = dict(zip(paths, all_model_checkpoint_timestamps or [time.time()] * len(paths), strict=True))
    folder.record(as_path(save_dir), model_checkpoint_path, times, last_preserved_timestamp or 0, latest_filename)


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether there is a checkpoint with this prefix."""
    return bundle_format.exists(as_path(checkpoint_prefix))


def get_checkpoint_mtimes(checkpoint_prefixes: Sequence[str]) -> list[float]:
    """When each of those that exist was written, in seconds."""
    return [tf.io.gfile.stat(f"{x}.index").mtime_nsec / 1e9 for x in checkpoint_prefixes if checkpoint_exists(x)]


def remove_checkpoint(
    checkpoint_prefix: Any, checkpoint_format_version: int = 2, meta_graph_suffix: str = "meta"
) -> None:
    """Delete a checkpoint, and the graph that was written beside it."""
    bundle.remove(prefix := as_path(checkpoint_prefix))
    with file_errors():
        if (graph_file := locate(f"{prefix}.{meta_graph_suffix}")).is_file():
            graph_file.remove()
