"""Saving and restoring tensors by name, as the savers in TensorFlow's graphs do."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold._src.checkpoint import bundle, bundle_format, slices
from tenfold._src.checkpoint.bundle_reader import CheckpointReader
from tenfold._src.core import errors
from tenfold._src.core.dtypes import DType
from tenfold._src.core.tensor import Tensor
from tenfold._src.ops.array.rows import blank
from tenfold._src.tf_ops.table import entry


def _texts(tensor: Any) -> list[str]:
    return [os.fsdecode(each) for each in tensor.array.ravel().tolist()]


def _whole(name: str, parts: list[tuple[str, Any]]) -> Any:
    if len(parts) == 1 and not parts[0][0]:
        return parts[0][1]
    places = [slices.described_by(spec or "?") for spec, _ in parts]
    try:
        slices.check_cover([place for _, place in places], places[0][0])
    except ValueError as error:
        raise errors.UnimplementedError(None, None, f"All of {name!r} must be saved at once, but {error}.") from None
    whole = blank(np, places[0][0], parts[0][1].dtype)
    for (_, place), (_, array) in zip(places, parts, strict=True):
        whole[place] = array
    return whole


def _save(prefix: Tensor, names: Tensor, specs: Tensor, *tensors: Any) -> None:
    parts: dict[str, list[tuple[str, Any]]] = {}
    for name, spec, tensor in zip(_texts(names), _texts(specs), tensors, strict=True):
        parts.setdefault(name, []).append((spec, tensor.array))
    bundle.write(_texts(prefix)[0], [(name, _whole(name, each)) for name, each in parts.items()])


@entry("SaveV2")
def save(prefix: Tensor, names: Tensor, specs: Tensor, tensors: Sequence[Tensor]) -> None:
    tf.py_function(_save, [prefix, names, specs, *tensors], [])


def _restore(dtypes: Sequence[DType], prefix: Tensor, names: Tensor, specs: Tensor) -> list[Any]:
    reader, found = CheckpointReader(_texts(prefix)[0]), []
    for name, spec, dtype in zip(_texts(names), _texts(specs), dtypes, strict=True):
        if reader.dtype_of(name) is not dtype:
            raise errors.invalid(f"{name!r} is {reader.dtype_of(name).name} in the checkpoint, and not {dtype.name}.")
        shape, place = slices.described_by(spec) if spec else (reader.shape_of(name), ())
        if shape != reader.shape_of(name):
            raise errors.invalid(f"{name!r} has the shape {reader.shape_of(name)} in the checkpoint, and not {shape}.")
        found.append(reader.read(name)[(*place, ...)])
    return found


@entry("RestoreV2")
def restore(prefix: Tensor, names: Tensor, specs: Tensor, *, dtypes: Sequence[DType]) -> Any:
    return tf.py_function(functools.partial(_restore, dtypes), [prefix, names, specs], list(dtypes))


def _merge(delete_old_dirs: bool, allow_missing_files: bool, prefixes: Tensor, destination: Tensor) -> None:
    (target,) = _texts(destination)
    sources = [each for each in _texts(prefixes) if bundle_format.exists(each) or not allow_missing_files]
    readers = list(map(CheckpointReader, sources))
    bundle.write(target, ((name, each.read(name)) for each in readers for name in each.get_variable_to_shape_map()))
    for source in set(sources) - {target}:
        bundle.remove(source)
        if delete_old_dirs and os.path.dirname(source) != os.path.dirname(target):
            with contextlib.suppress(OSError):  # It goes only once it is empty.
                os.rmdir(os.path.dirname(source))


@entry("MergeV2Checkpoints")
def merge(prefixes: Tensor, destination: Tensor, *, delete_old_dirs: bool, allow_missing_files: bool) -> None:
    tf.py_function(functools.partial(_merge, delete_old_dirs, allow_missing_files), [prefixes, destination], [])
