"""Taking the first values of variables from a checkpoint."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import tenfold as tf
from tenfold._src.checkpoint import bundle_format, folder
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.v1.calls import as_operation
from tenfold._src.v1.checkpoint_access import CheckpointAccess, Key
from tenfold._src.v1.collecting import global_variables, local_variables, trainable_variables
from tenfold._src.v1.partitions import key_of, parts_of, slice_of, spec_of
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
    reader, named = folder.load_checkpoint(ckpt_dir_or_file), _by_name(global_variables() + local_variables())
    for key, target in assignment_map.items() if isinstance(assignment_map, Mapping) else assignment_map:
        target = named.get(target, target) if isinstance(target, str) else target
        for name, given in (_in_scope(key, target, named) if isinstance(target, str) else {key: target}).items():
            for variable in tf.nest.flatten(parts_of(given)):
                _start_from_stored(variable, reader, name)


def _by_name(variables: Iterable[Any]) -> dict[str, list[Any]]:
    """The parts of each variable, by the name of the whole."""
    found: dict[str, list[Any]] = {}
    for variable in tf.nest.flatten(list(map(parts_of, variables))):
        found.setdefault(key_of(variable), []).append(variable)
    return found


def _in_scope(key: str, scope: str, named: Mapping[str, Any]) -> dict[str, Any]:
    if not key.endswith("/") or not scope.endswith("/"):
        raise ValueError(f"{scope!r} is no variable. To map one scope to another, end both names in a slash.")
    old, new = key.lstrip("/"), scope.lstrip("/")
    return {old + name.removeprefix(new): each for name, each in named.items() if name.startswith(new)}


def _whole_shape(variable: Any) -> Any:
    return tf.TensorShape(place.full_shape) if (place := slice_of(variable)) else variable.shape


def _stored_shape(reader: CheckpointReader, name: str) -> Any:
    if not reader.has_tensor(name):
        raise ValueError(f"Tensor {name} is not found in the checkpoint {_prefix_of(reader)}.")
    return reader.shape_of(name)


def _prefix_of(reader: CheckpointReader) -> str:
    return os.fspath(reader.index_path).removesuffix(".index")


def _stored(reader: CheckpointReader, key: Key, dtype: Any) -> Any:
    return CheckpointAccess.expand(tf.constant(_prefix_of(reader)), keys=[key], types=[dtype])[0]


def _start_from_stored(variable: Any, reader: CheckpointReader, name: str) -> None:
    if not (shape := _whole_shape(variable)).is_compatible_with(stored := _stored_shape(reader, name)):
        raise ValueError(
            f"Shape of variable {variable.name} ({shape}) doesn't match with shape of tensor {name} "
            f"({list(stored)}) from checkpoint reader."
        )
    _start_from(variable, lambda: _stored(reader, (name, spec_of(variable)), variable.dtype))


def _start_from(variable: Any, make: Callable[[], Any]) -> None:
    def value() -> Any:
        return tf.ensure_shape(make(), variable.shape)

    if not isinstance(variable, GraphVariable):
        variable.assign(value())
        return
    with variable.graph.top_level():
        variable._initial_value = as_operation(variable.graph, value, None, "checkpoint_initializer", "RestoreV2")
        variable.initializer = variable.assign(variable.initial_value, read_value=False)


class VocabInfo(NamedTuple):
    """Two files with a word on each line, which name the rows or columns of a variable and of its stored value."""

    new_vocab: Any
    new_vocab_size: int
    num_oov_buckets: int
    old_vocab: Any
    old_vocab_size: int = -1
    backup_initializer: Any = None
    axis: int = 0


def warm_start(
    ckpt_to_initialize_from: Any,
    vars_to_warm_start: Any = ".*",
    var_name_to_vocab_info: Mapping[str, VocabInfo] | None = None,
    var_name_to_prev_var_name: Mapping[str, str] | None = None,
) -> None:
    """Have the initialisers of some variables read a checkpoint.

    They are a list, or those whose names start with a pattern: the trainable ones for one pattern, and any for a list
    of patterns. `None` chooses those that have a `VocabInfo`, whose rows or columns are matched by their words.
    """
    vocabularies, former, chosen = var_name_to_vocab_info or {}, var_name_to_prev_var_name or {}, vars_to_warm_start
    if isinstance(chosen, str | None):
        named = _by_name(trainable_variables(chosen))
    elif isinstance(chosen, list):
        named = _by_name(x for each in chosen for x in (global_variables(each) if isinstance(each, str) else [each]))
    else:
        raise ValueError(f"`vars_to_warm_start` must be a pattern, or a list of patterns or variables: {chosen!r}.")
    if unused := sorted({*vocabularies, *former} - named.keys()):
        raise ValueError(f"These names are not those of variables that are warm-started: {unused}.")
    reader = folder.load_checkpoint(ckpt_to_initialize_from)
    for name, parts in named.items():
        for variable in parts:
            if name in vocabularies:
                _start_from_words(variable, reader, former.get(name, name), vocabularies[name])
            elif chosen is not None:
                _start_from_stored(variable, reader, former.get(name, name))


def _words(path: Any, count: int) -> list[bytes]:
    with tf.io.gfile.GFile(path, "rb") as file:
        words = file.read().splitlines()
    if len(words) < count:
        raise ValueError(f"{path} should have {count} words, but has {len(words)}.")
    return words if count < 0 else words[:count]


def _start_from_words(variable: Any, reader: CheckpointReader, name: str, vocabulary: VocabInfo) -> None:
    old = {word: place for place, word in enumerate(_words(vocabulary.old_vocab, vocabulary.old_vocab_size))}
    places = [old.get(word, -1) for word in _words(vocabulary.new_vocab, vocabulary.new_vocab_size)]
    places += [-1] * vocabulary.num_oov_buckets
    shape, stored, axis = _whole_shape(variable).as_list(), _stored_shape(reader, name), vocabulary.axis
    if axis not in (0, 1) or len(shape) != 2 or len(stored) != 2:
        raise ValueError(f"A vocabulary names axis 0 or 1 of a matrix, but {variable.name} has the shape {shape}.")
    if shape[axis] != len(places) or stored[axis] <= max(places) or stored[1 - axis] != shape[1 - axis]:
        raise ValueError(f"The vocabularies do not fit {variable.name} of shape {shape}, and {name} of {stored}.")

    def matched() -> Any:
        known = tf.gather(_stored(reader, (name, ""), variable.dtype), tf.maximum(places, 0), axis=axis)
        others = tf.cast((vocabulary.backup_initializer or tf.zeros)(shape), variable.dtype)
        whole = tf.where(tf.expand_dims(tf.constant(places) >= 0, 1 - axis), known, others)
        return place.taken_from(whole) if (place := slice_of(variable)) else whole

    _start_from(variable, matched)
