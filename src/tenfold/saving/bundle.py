"""Named tensors on disk: `PREFIX.index` says where each lies in the files `PREFIX.data-*`."""

from __future__ import annotations

import collections
import contextlib
import io
import math
import os
import struct
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tenfold.core import dtypes, errors
from tenfold.core.dtypes import DType
from tenfold.ops.io.checksums import masked_crc32c, masked_crc32c_of_parts
from tenfold.ops.io.paths import file_errors, force_folder, link_or_copy, local_path, replacing, start_writing_out
from tenfold.ops.rules import Array
from tenfold.saving import slices, sorted_table
from tenfold.saving.messages import BundleEntry, BundleHeader

MAX_INDEX_BYTES = 1 << 28
MAX_RANK = 64
MAX_SHARDS = 99_999

_VERSION = 1
_STORED = {dtype.as_datatype_enum: dtype for dtype in dtypes.BY_NUMPY.values()}
# Small enough to be still in the processor's cache when its checksum is taken.
_CHUNK = 1 << 20
# After each so many bytes, the disk is set to work on them.
_BURST = 1 << 23


def damaged(path: str, reason: object) -> errors.OpError:
    """The error for a file that is truncated or altered."""
    return errors.DataLossError(
        None, None, f"{path} is damaged: {reason}.\n\nUse another copy or an earlier checkpoint."
    )


def exists(prefix: str) -> bool:
    """Whether a save to `prefix` has finished. The index is written last."""
    return os.path.isfile(f"{prefix}.index")


def remove(prefix: str) -> None:
    """Delete the files of a checkpoint, and no others."""
    with file_errors(), contextlib.suppress(FileNotFoundError):
        count = _shard_count(prefix) or 1
        os.remove(f"{prefix}.index")
        _remove_shards(prefix, count)


def write(prefix: str, tensors: Iterable[tuple[str, Array | list[Array]]]) -> None:
    """Write `tensors`, one at a time. At every moment `prefix` is either the old checkpoint or the new one.

    A list holds blocks of a tensor's rows, which are stored as its slices.
    """
    with file_errors():
        os.makedirs(os.path.dirname(prefix) or ".", exist_ok=True)
        old_count = _shard_count(prefix)
        # Two files cannot be replaced in one step. But a data file's name holds the number of shards, so the new
        # data can lie beside the old, as the first of two, until the index has switched over.
        count = 2 if old_count == 1 else 1
        entries: dict[bytes, bytes] = {}
        with replacing(_shard_path(prefix, 0, count)) as file:
            for name, array in tensors:
                written = _write_blocks(file, name, array if isinstance(array, list) else [array])
                entries |= {key: entry.SerializeToString() for key, entry in written.items()}
        _write_index(prefix, entries, count)
        _remove_shards(prefix, old_count)
        if count != 1:
            link_or_copy(_shard_path(prefix, 0, count), _shard_path(prefix, 0, 1))
            force_folder(os.path.dirname(prefix))
            _write_index(prefix, entries, 1)
            _remove_shards(prefix, count)


def _shard_path(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05}-of-{count:05}"


def _shard_count(prefix: str) -> int:
    """The number of data files of the checkpoint at `prefix`, or 0 if no readable one is there."""
    try:
        return _read_index(prefix)[0]
    except (errors.NotFoundError, errors.DataLossError, errors.UnimplementedError):
        return 0


def _remove_shards(prefix: str, count: int) -> None:
    for shard in range(count):
        with contextlib.suppress(FileNotFoundError):
            os.remove(_shard_path(prefix, shard, count))


def _write_index(prefix: str, entries: dict[bytes, bytes], count: int) -> None:
    header = BundleHeader(num_shards=count, version={"producer": _VERSION})
    with replacing(f"{prefix}.index") as file:
        file.write(sorted_table.encode({b"": header.SerializeToString(), **entries}))


def _write_blocks(file: Any, name: str, blocks: list[Array]) -> dict[bytes, Any]:
    blocks = [block for block in blocks if block.shape[:1] != (0,)] or blocks[:1]
    if len(blocks) == 1:
        return {name.encode(): _write_tensor(file, blocks[0])}
    entries, listed, start = {}, [], 0
    for block in blocks:
        extents = [(start, len(block)), *((0, size) for size in block.shape[1:])]
        entry = entries[slices.key_of(name, extents)] = _write_tensor(file, block)
        listed.append({"extent": [{"start": first, "length": length} for first, length in extents]})
        start += len(block)
    whole = BundleEntry(dtype=entry.dtype, shape=entry.shape, slices=listed)
    whole.shape.dim[0].size = start
    return entries | {name.encode(): whole}


def _write_tensor(file: Any, array: Array) -> Any:
    offset = file.tell()
    if array.dtype == object:
        strings = array.ravel().tolist()
        lengths = [len(string) for string in strings]
        text = b"".join(strings)
        length_check, checksum = _string_checksums(lengths, text)
        file.writelines([b"".join(map(sorted_table.varint, lengths)), length_check, text])
    else:
        checksum = masked_crc32c_of_parts(_written(file, offset, _bytes_of(np.ascontiguousarray(array))))
    return BundleEntry(
        dtype=dtypes.BY_NUMPY[array.dtype].as_datatype_enum,
        shape={"dim": [{"size": size} for size in array.shape]},
        offset=offset,
        size=file.tell() - offset,
        crc32c=checksum,
    )


def _written(file: Any, offset: int, data: Array) -> Iterator[Array]:
    """The chunks of `data`, each as soon as it has been written."""
    for start in range(0, len(data), _CHUNK):
        chunk = data[start : start + _CHUNK]
        file.write(chunk)
        end = offset + start + len(chunk)
        if end % _BURST < len(chunk):
            start_writing_out(file, end - end % _BURST - _BURST)
        yield chunk


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _string_checksums(lengths: list[int], text: bytes) -> tuple[bytes, int]:
    """That of the lengths, which is stored after them, and that of the tensor. Both see lengths at a fixed width."""
    fixed = b"".join(length.to_bytes(8 if length >> 32 else 4, "little") for length in lengths)
    length_check = struct.pack("<I", masked_crc32c(fixed))
    return length_check, masked_crc32c_of_parts([fixed, length_check, text])


def _read_index(prefix: str) -> tuple[int, dict[str, Any]]:
    """The number of shards, and the entry of each tensor."""
    path = f"{prefix}.index"
    if not exists(prefix):
        raise errors.NotFoundError(
            None,
            None,
            f"There is no checkpoint at {prefix}, since {path} does not exist.\n\n"
            "Give the prefix that `save` returned, with no suffix, or `tf.train.latest_checkpoint(folder)`.",
        )
    try:
        with file_errors(), open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_INDEX_BYTES:
                raise ValueError(f"it is larger than the limit of {MAX_INDEX_BYTES} bytes")
            pairs = sorted_table.decode(file.read())
        header = BundleHeader.FromString(pairs.pop(b"", b""))
        if not 0 < header.num_shards <= MAX_SHARDS:
            raise ValueError(f"it claims {header.num_shards} data files")
        entries = {_name_of(key): BundleEntry.FromString(value) for key, value in pairs.items()}
    except (ValueError, DecodeError) as error:
        raise damaged(path, error) from None
    if header.version.min_consumer > _VERSION or header.endianness:
        raise errors.UnimplementedError(None, None, f"{path} is big-endian, or in a newer version of the format.")
    return header.num_shards, entries


def _name_of(key: bytes) -> str:
    """The key of a slice is binary, and starts with a zero."""
    return key.decode("utf-8" if key[0] else "latin-1")


class CheckpointReader:
    """The tensors of a checkpoint, by name. It holds the data files open, so a later save does not disturb it."""

    def __init__(self, filepattern: Any) -> None:
        prefix = local_path(filepattern)
        self.index_path = f"{prefix}.index"
        count, self._entries = _read_index(prefix)
        self._names = [name for name in self._entries if name[0] != "\0"]
        self._lock = threading.Lock()
        self._shards: dict[int, io.FileIO] = {}
        taken: collections.Counter[int] = collections.Counter()
        for name, entry in self._entries.items():
            if not 0 <= entry.shard_id < count or not self._is_plausible(name):
                raise damaged(self.index_path, f"the shape, size and place of {name!r} do not agree")
            if entry.shard_id not in self._shards:
                with file_errors():
                    self._shards[entry.shard_id] = io.FileIO(_shard_path(prefix, entry.shard_id, count))
                weakref.finalize(self, self._shards[entry.shard_id].close)
            file = self._shards[entry.shard_id]
            length = os.fstat(file.fileno()).st_size
            if entry.offset + entry.size > length:
                raise damaged(str(file.name), f"it ends before {name!r} does")
            taken[entry.shard_id] += entry.size
            if taken[entry.shard_id] > length:
                raise damaged(self.index_path, f"its tensors take more room than {file.name} has")

    def _is_plausible(self, name: str) -> bool:
        """Whether the tensor takes the room that its shape needs, which bounds what reading it allocates."""
        entry, shape = self._entries[name], self.shape_of(name)
        if len(shape) > MAX_RANK or min((*shape, entry.offset, entry.size)) < 0:
            return False
        if math.prod(filter(None, shape)) >> 58:  # NumPy refuses these even where another dimension is 0.
            return False
        dtype, count = _STORED.get(entry.dtype), math.prod(shape)
        if dtype is None or entry.slices:
            return True
        return bool(entry.size >= count + 4 if dtype is dtypes.string else entry.size == count * dtype.numpy.itemsize)

    def _entry(self, name: str) -> Any:
        if name not in self._entries:
            message = f"Key {name} not found in checkpoint {self.index_path}.\n\n`tf.train.list_variables` lists them."
            raise errors.NotFoundError(None, None, message)
        return self._entries[name]

    def shape_of(self, name: str) -> tuple[int, ...]:
        return tuple(dim.size for dim in self._entry(name).shape.dim)

    def size_of(self, name: str) -> int:
        """The bytes that the tensor takes on disk."""
        entry = self._entry(name)
        return sum(self._entries[part].size for part, _ in self._slices(name)) if entry.slices else int(entry.size)

    def dtype_of(self, name: str) -> DType:
        number = self._entry(name).dtype
        try:
            return dtypes.as_dtype(number)
        except TypeError:
            message = f"{name!r} in {self.index_path} has TensorFlow's dtype number {number}, which tenfold lacks."
            raise errors.UnimplementedError(None, None, message) from None

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        """Whether there is a tensor of this name."""
        return os.fsdecode(tensor_str) in self._entries

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """The shape of each tensor."""
        return {name: list(self.shape_of(name)) for name in self._names}

    def get_variable_to_dtype_map(self) -> dict[str, DType]:
        """The dtype of each tensor."""
        return {name: self.dtype_of(name) for name in self._names}

    def debug_string(self) -> bytes:
        """A line for each tensor, with its dtype and shape."""
        shapes = self.get_variable_to_shape_map()
        return "".join(f"{name} ({self.dtype_of(name).name}) {shape}\n" for name, shape in shapes.items()).encode()

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """The value of a tensor, as a NumPy array or, at rank 0, a scalar."""
        array = self.read(os.fsdecode(tensor_str))
        return array if array.ndim else array[()]

    def read(self, name: str, into: Array | None = None) -> Array:
        """The value of a tensor, once it has matched its checksum. It may be put `into` a contiguous array like it."""
        entry, dtype = self._readable(name)
        if entry.slices:
            parts = self._slices(name)
            whole: Array = np.empty(self.shape_of(name), dtype.numpy)
            for part, place in parts:
                whole[(*place, ...)] = self.read(part)
            return whole
        if dtype is dtypes.string:
            return self._read_strings(name)
        array = np.empty(self.shape_of(name), dtype.numpy) if into is None else into
        self._check(name, masked_crc32c_of_parts(self._chunks(entry, _bytes_of(array))))
        return array

    def verify(self, name: str) -> None:
        """Raise what `read` would, without room for the whole tensor."""
        entry, dtype = self._readable(name)
        if entry.slices:
            for part, _ in self._slices(name):
                self.verify(part)
        elif dtype is dtypes.string:
            self._read_strings(name)
        else:
            self._check(name, masked_crc32c_of_parts(self._chunks(entry)))

    def _readable(self, name: str) -> tuple[Any, DType]:
        entry = self._entry(name)
        if entry.dtype not in _STORED:
            kind = f"has the dtype {self.dtype_of(name).name}"
            raise errors.UnimplementedError(None, None, f"{name!r} in {self.index_path} {kind}, and cannot be read.")
        return entry, _STORED[entry.dtype]

    def _slices(self, name: str) -> list[tuple[str, tuple[slice, ...]]]:
        """The name and place of each slice of a tensor, once they are known to make up all of it."""
        entry, shape, parts = self._entries[name], self.shape_of(name), []
        try:
            for extents in map(slices.extents_of, entry.slices):
                place, part = slices.subscript(extents, shape), _name_of(slices.key_of(name, extents))
                found = self._entries.get(part)
                if found is None or found.slices or found.dtype != entry.dtype:
                    raise ValueError("a slice is missing")
                if self.shape_of(part) != slices.sizes_of(place):
                    raise ValueError("a slice has another shape than its place")
                parts.append((part, place))
            room = sum(os.fstat(file.fileno()).st_size for file in self._shards.values())
            if entry.dtype not in _STORED or sum(self._entries[part].size for part, _ in parts) > room:
                raise ValueError("the data files cannot hold its slices")
            slices.check_cover([place for _, place in parts], shape)
        except ValueError as error:
            raise damaged(self.index_path, f"{name!r} is stored in slices, and {error}") from None
        return parts

    def _chunks(self, entry: Any, into: Array | None = None) -> Iterator[Array]:
        """The bytes of a tensor, in turn. Without `into`, each chunk overwrites the last."""
        file, scratch = self._shards[entry.shard_id], np.empty(_CHUNK if into is None else 0, np.uint8)
        done = 0
        while done < entry.size:
            chunk = scratch[: entry.size - done] if into is None else into[done : done + _CHUNK]
            with self._lock, file_errors():
                file.seek(entry.offset + done)
                count = file.readinto(chunk.data)
            if not count:
                raise damaged(str(file.name), "it has become shorter")
            done += count
            yield chunk[:count]

    def _read_strings(self, name: str) -> Array:
        entry, shape = self._entries[name], self.shape_of(name)
        data = b"".join(chunk.tobytes() for chunk in self._chunks(entry))
        try:
            lengths, position = sorted_table.read_varints(data, 0, math.prod(shape))
        except ValueError:
            raise self._altered(name) from None
        text = data[position + 4 :]
        if sum(lengths) != len(text):
            raise self._altered(name)
        length_check, checksum = _string_checksums(lengths, text)
        if length_check != data[position : position + 4]:
            raise self._altered(name)
        self._check(name, checksum)
        return np.fromiter(map(io.BytesIO(text).read, lengths), object, len(lengths)).reshape(shape)

    def _check(self, name: str, checksum: int) -> None:
        if checksum != self._entries[name].crc32c:
            raise self._altered(name)

    def _altered(self, name: str) -> errors.OpError:
        return damaged(str(self._shards[self._entries[name].shard_id].name), f"{name!r} does not match its checksum")
